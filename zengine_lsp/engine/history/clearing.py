"""The seam at which old results are chosen for clearing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zengine_lsp.context import compaction
from zengine_lsp.context.sizes import Gauge, content_size
from zengine_lsp.context.touches import files_of, title_of
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.pressure import PRESSURE, OldResult, Pressure
from zengine_lsp.engine.history.failures import failures_in
from zengine_lsp.engine.record.conversation import earlier_messages
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.record.results import item_id_of
from zengine_lsp.protocol.messages import ToolCall, ToolResult
from zengine_lsp.workspace.workspace import Workspace

_START_CHARACTERS = 600


class ClearingAdvice:
    """One for a chat. It is asked before every request, so it describes each result only once."""

    def __init__(self, recorder: Recorder, advisers: Dispatcher, workspace: Workspace) -> None:
        self._recorder = recorder
        self._advisers = advisers
        self._workspace = workspace
        self._described: dict[str, tuple[ToolResult, OldResult]] = {}

    async def in_place_of(
        self, planned: list[ToolResult], requests: Sequence[str], gauge: Gauge
    ) -> list[ToolResult]:
        """The results to clear."""
        if gauge.share <= compaction.ADVISE_ABOVE:
            return planned
        given = await self._advisers.consult(PRESSURE, lambda: self._view(planned, requests, gauge))
        if not given:
            return planned
        older = compaction.older_results(self._recorder.state.history.messages())
        return [result for result in older if result.call_id in given[0].advice.call_ids]

    def _view(
        self, planned: Sequence[ToolResult], requests: Sequence[str], gauge: Gauge
    ) -> Pressure:
        state = self._recorder.state
        failures = failures_in(state)
        results = [each for each in self._older() if each.call_id not in state.history.cleared]
        if failing := {item.id for item in failures.calls}:
            results = [
                replace(each, is_failing_check=True)
                if item_id_of(each.call_id) in failing
                else each
                for each in results
            ]
        return Pressure(
            request="\n".join(requests),
            earlier=earlier_messages(state, state.turn.turn_id if state.turn else "", 3),
            todos=tuple(todo.content for todo in state.todos if todo.status != "completed"),
            results=tuple(results),
            planned=frozenset(result.call_id for result in planned),
            edited_since_failure=failures.edited_since,
            gauge=gauge,
        )

    def _older(self) -> list[OldResult]:
        messages, root = self._recorder.state.history.messages(), self._workspace.root
        calls = {call.id: call for it in messages if it.role == "assistant" for call in it.calls}
        before, self._described = self._described, {}
        for result in compaction.older_results(messages):
            known = before.get(result.call_id)
            if known is None or known[0] is not result:
                known = result, _describe(result, calls[result.call_id], root)
            self._described[result.call_id] = known
        return [described for _, described in self._described.values()]


def _describe(result: ToolResult, call: ToolCall, root: Path) -> OldResult:
    start = compaction.text_of(result.content[:1])[:_START_CHARACTERS]
    files, size = tuple(files_of(call, root)), content_size(result.content)
    return OldResult(call.id, title_of(call, root), files, start, size, is_failing_check=False)
