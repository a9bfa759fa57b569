"""The seam at which old results are chosen for clearing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from zengine_lsp.context import compaction, notes
from zengine_lsp.context.sizes import Gauge, content_size
from zengine_lsp.context.touches import files_of, title_of
from zengine_lsp.decisions.seams.pressure import PRESSURE, OldResult, Pressure
from zengine_lsp.decisions.text import in_context
from zengine_lsp.engine.advice.conversation import earlier_messages
from zengine_lsp.engine.advice.failures import failures_in
from zengine_lsp.engine.results import item_id_of
from zengine_lsp.protocol.messages import ToolResult

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk

_START_CHARACTERS = 600


async def advised_clearing(
    desk: "Desk", planned: list[ToolResult], requests: Sequence[str], gauge: Gauge
) -> list[ToolResult]:
    """The results to clear, in place of those planned. A subagent's are left as planned."""
    if desk is not desk.main or gauge.share <= compaction.ADVISE_ABOVE:
        return planned
    given = await desk.advisers.consult(PRESSURE, lambda: _view(desk, planned, requests, gauge))
    if not given:
        return planned
    older = compaction.older_results(desk.state.history.messages())
    return [result for result in older if result.call_id in given[0].advice.call_ids]


def _view(
    desk: "Desk", planned: Sequence[ToolResult], requests: Sequence[str], gauge: Gauge
) -> Pressure:
    state, root = desk.state, desk.workspace.root
    messages, failures = state.history.messages(), failures_in(state)
    calls = {call.id: call for each in messages if each.role == "assistant" for call in each.calls}
    failing = {item.id for item in failures.calls}
    results = []
    for result in compaction.older_results(messages):
        call = calls[result.call_id]
        start = compaction.text_of(result.content[:1])[:_START_CHARACTERS]
        if not start.startswith(notes.CLEARED):
            files, size = tuple(files_of(call, root)), content_size(result.content)
            is_failing = item_id_of(call) in failing
            results.append(OldResult(call.id, title_of(call, root), files, start, size, is_failing))
    earlier = earlier_messages(state, state.turn.turn_id if state.turn else "", 3)
    return Pressure(
        request=in_context("\n".join(requests), earlier),
        todos=tuple(todo.content for todo in state.todos if todo.status != "completed"),
        results=tuple(results),
        planned=frozenset(result.call_id for result in planned),
        edited_since_failure=failures.edited_since,
        gauge=gauge,
    )
