"""Finds a removed command in the files that a turn has changed, where a check could run it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.plan import Plan, Veto
from zengine_lsp.planning.vetoes import is_spelled_in, removed_commands_for
from zengine_lsp.protocol.access import Access
from zengine_lsp.verify.ownership import is_documentation
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_text


async def planted_veto(turn: TurnState, plan: Plan, access: Access) -> Veto | None:
    """The user kept their checks and steps as they were, not as the agent has rewritten them."""
    running, lookups = turn.agent.chat.recorder.state.turn, turn.lookups
    if not (vetoes := removed_commands_for(plan, access, lookups)):
        return None
    written = (use.real for each in turn.done for use in each.writes)
    paths = {*written, *map(Path, running.changed if running else ())}

    def search() -> Veto | None:
        texts = _texts(it for it in paths if not is_documentation(it, lookups.root))
        found = (it for text in texts for it in vetoes if is_spelled_in(text, it, lookups))
        return next(found, None)

    return await to_thread.run_sync(search, abandon_on_cancel=True)


def _texts(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        with suppress(WorkspaceError):
            if (read := read_text(path, path.name)) is not None:
                yield read.text
