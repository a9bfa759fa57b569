"""The seam at which old results are chosen for clearing."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from zengine_lsp.context.compaction import long_arguments
from zengine_lsp.context.history import History
from zengine_lsp.context.sizes import Gauge, content_size
from zengine_lsp.context.touches import files_of, subject_of
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.pressure import PRESSURE, OldResult, Pressure
from zengine_lsp.engine.history.failures import failures_in
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.record.results import item_id_of
from zengine_lsp.engine.record.status import prompt_cache_of
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.workspace.workspace import Workspace

_NOT_PART_OF_A_CALL = ("description", "step", "timeout")
_FEWEST_TOKENS = 5_000
_REQUESTS_BETWEEN_LOOKS = 3
"""A look goes through the whole history, so not every request waits for one."""


class ClearingAdvice:
    """One for a chat."""

    def __init__(self, recorder: Recorder, advisers: Dispatcher, workspace: Workspace) -> None:
        self._recorder = recorder
        self._advisers = advisers
        self._workspace = workspace

    async def in_place_of(
        self, planned: frozenset[str], requests: Sequence[str], gauge: Gauge, folder: Path
    ) -> frozenset[str] | None:
        """The calls whose results and long arguments to clear, if there is advice."""
        state, history = self._recorder.state, self._recorder.state.history
        is_short = not planned and gauge.tokens_in(history.size) < _FEWEST_TOKENS
        if is_short or not history.last_place or not self._advisers.is_watched(PRESSURE):
            return None
        cache = await prompt_cache_of(state, self._recorder.live)
        is_free = bool(planned) or history.is_rewritten or cache.is_cold(state.idle_seconds)
        if not is_free and history.replies_in_turn % _REQUESTS_BETWEEN_LOOKS:
            return None

        def view() -> Pressure:
            failures = failures_in(state)
            failing = {item.id for item in failures.calls}
            return Pressure(
                request="\n".join(requests),
                results=tuple(_old_results(history, failing, self._workspace.root)),
                planned=planned,
                edited_since_failure=failures.edited_since,
                is_free=is_free,
                cache=cache,
                gauge=gauge,
                folder=folder,
            )

        given = await self._advisers.consult(PRESSURE, view)
        return given[0].advice.call_ids if given else None


def _old_results(history: History, failing: Collection[str], root: Path) -> Iterator[OldResult]:
    """The latest first. `failing` are the items of the checks that still fail."""
    messages, in_turn = history.messages(), history.replies_in_turn
    results = {it.call_id: it for each in messages if each.role == "user" for it in each.results}
    later: set[str] = set()
    edited: set[str] = set()
    for age, reply in enumerate(each for each in reversed(messages) if each.role == "assistant"):
        for call in reversed(reply.calls):
            result, files = results[call.id], files_of(call, root)
            if call.id not in history.cleared:
                identity = _identity(call)
                arguments = sum(len(str(call.arguments[name])) for name in long_arguments(call))
                if age:
                    yield OldResult(
                        call_id=call.id,
                        tool=call.name,
                        subject=subject_of(call.arguments),
                        files=tuple(files),
                        size=content_size(result.content) + arguments,
                        age=age,
                        is_of_this_turn=age < in_turn,
                        is_outdated=not edited.isdisjoint(files),
                        is_error=result.is_error,
                        is_repeated=identity in later,
                        is_failing_check=item_id_of(call.id) in failing,
                    )
                if not result.is_error:
                    later.add(identity)
            if call.name in FILE_WRITING_TOOLS and not result.is_error:
                edited.update(files)


def _identity(call: ToolCall) -> str:
    arguments = {key: it for key, it in call.arguments.items() if key not in _NOT_PART_OF_A_CALL}
    return json.dumps([call.name, arguments], sort_keys=True)
