"""What Continue takes over from a turn whose process was killed."""

from contextlib import suppress
from pathlib import Path

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.planning.document import readable_lines
from zengine_lsp.planning.plan import Lookups
from zengine_lsp.planning.revising import revise
from zengine_lsp.store.records import Carried
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.workspace import Workspace


async def recover_plan(state: ChatState, workspace: Workspace, lookups: Lookups) -> Carried | None:
    """None if the request never reached the model. Edits of a paused plan's document count."""
    turn = state.turn
    if turn is None or turn.saved_plan is None or turn.turn_id in state.unsent:
        return None
    saved = turn.saved_plan
    words, plan = saved.words, saved.plan.but(steps=state.steps, current=None)
    if saved.document is not None:
        with suppress(WorkspaceError):
            if (document := await workspace.read_if_present(Path(saved.document))) is not None:
                revision = revise(plan, readable_lines(document.text, plan, lookups.tools), lookups)
                words, plan = (*words, *revision.words), revision.plan
    for step in plan.steps:
        if step.status == "running":
            plan = plan.with_step(step.id, status="pending")
    return Carried(words=words, plan=plan)
