"""Clears old results when that lowers the bill, and not only when the window is full.

A rewrite of the history is free once the prompt cache has expired, and before that it must repay
what it costs. No question is asked: on real chats, a result's age tells more than the model does.
"""

from collections.abc import Sequence

from zengine_lsp.context.compaction import is_worth_clearing
from zengine_lsp.context.touches import file_names, is_any_named, subject_of
from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.seams.calls import AFTER_CALL, AfterCall, Remark
from zengine_lsp.decisions.seams.pressure import PRESSURE, Clearing, OldResult, Pressure
from zengine_lsp.protocol.tools import is_mcp, tool_info

_SMALLEST = 300
_RECENT_REPLIES = 2
_RECENT_FOR_A_REPORT = 6
"""A subagent's report is all conclusions, so it is drawn on for longer."""
_RECENT_BEFORE_AN_EDIT = 20
"""A file that was read in this turn is often edited later in it, from the lines that were read."""
_RECENT_IF_NAMED = 40
_MARKER = 200
_SHARE_FREED = 0.9
"""A marker keeps some names."""
_FEWEST_TOKENS = 2_000
_FEWEST_TOKENS_WHILE_WARM = 10_000
_REQUESTS_TO_REPAY = 12
"""Long chats mostly go on for more. With a higher number they are rewritten too often."""
_MOST_REMEMBERED = 200


class Compaction(Feature):
    @at(PRESSURE)
    async def choose(self, view: Pressure, oracle: DecisionModel) -> Clearing | None:
        named = file_names(view.request)
        chosen = [each for each in view.results if _goes(each, named, view)]
        if view.planned:
            chosen = _with_room(chosen, named, view)
        elif not _lowers_the_bill(_freed_by(chosen), view):
            return None
        self._remember(chosen, view)
        call_ids = frozenset(each.call_id for each in chosen)
        kept = len(view.planned - call_ids)
        return Clearing(summary=f"clear {len(chosen)} and keep {kept} more", call_ids=call_ids)

    @at(AFTER_CALL)
    async def notice_reread(self, view: AfterCall, oracle: DecisionModel) -> Remark | None:
        """Traces a second read of a cleared result, which shows that it was still needed."""
        call, cleared = view.call, self.memory.get("reads")
        if call.agent or cleared is None or not _only_looks(call.tool):
            return None
        read, folder = [call.tool, subject_of(call.arguments)], self.memory.get("folder")
        if read in cleared or any(str(use.named.parent) == folder for use in call.access.reads):
            oracle.note(f"reread: a cleared result was fetched again with {call.tool}")
            self.memory.keep("reads", [each for each in cleared if each != read])
        return None

    def _remember(self, cleared: Sequence[OldResult], view: Pressure) -> None:
        reads = list(self.memory.get("reads") or [])
        reads += ([each.tool, each.subject] for each in cleared if _only_looks(each.tool))
        self.memory.keep("reads", reads[-_MOST_REMEMBERED:])
        self.memory.keep("folder", str(view.folder))


def _goes(result: OldResult, named: Sequence[str], view: Pressure) -> bool:
    if result.size < _SMALLEST or result.is_error or not _is_work(result.tool):
        return False
    if result.is_repeated:
        return True
    if _is_at_stake(result, view):
        return False
    info = tool_info(result.tool)
    if info.delegates:
        return result.age > _RECENT_FOR_A_REPORT
    if info.kind == "read" and not result.is_outdated:
        if is_any_named(result.files, named):
            return result.age > _RECENT_IF_NAMED
        if result.is_of_this_turn:
            return result.age > _RECENT_BEFORE_AN_EDIT
    return result.age > _RECENT_REPLIES


def _with_room(chosen: list[OldResult], named: Sequence[str], view: Pressure) -> list[OldResult]:
    """Adds planned results until the window has room. Those most likely to be needed go last."""
    taken = {each.call_id for each in chosen}
    others = [each for each in view.results if each.call_id in view.planned - taken]
    spare = [
        it for it in others if not _is_at_stake(it, view) and not is_any_named(it.files, named)
    ]
    for more in ([], spare):
        if is_worth_clearing(_freed_by([*chosen, *more]), view.gauge):
            return [*chosen, *more]
    return [*chosen, *others]


def _is_at_stake(result: OldResult, view: Pressure) -> bool:
    """It is a check that still fails, or is about a file that was edited since."""
    return result.is_failing_check or not view.edited_since_failure.isdisjoint(result.files)


def _freed_by(results: Sequence[OldResult]) -> int:
    return sum(int(each.size * _SHARE_FREED) - _MARKER for each in results)


def _lowers_the_bill(characters: int, view: Pressure) -> bool:
    tokens = view.gauge.tokens_in(characters)
    if view.is_free:
        return tokens >= _FEWEST_TOKENS
    repays = view.cache.repays(characters, view.gauge.size, _REQUESTS_TO_REPAY)
    return repays and tokens >= _FEWEST_TOKENS_WHILE_WARM


def _only_looks(tool: str) -> bool:
    return tool_info(tool).explores or tool_info(tool).kind == "fetch"


def _is_work(tool: str) -> bool:
    """Other results hold the user's choices, a plan or a skill's instructions."""
    info = tool_info(tool)
    is_action = info.kind in ("edit", "execute") or info.delegates or is_mcp(tool)
    return is_action or _only_looks(tool) or info.may_repeat
