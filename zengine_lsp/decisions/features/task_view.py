"""Sets earlier exchanges aside after a pause, for a new task, or when that lowers the bill.

What the user said and the agent's last words stay in view, so only the work between them goes.
"""

from collections.abc import Iterator, Sequence

from zengine_lsp.context.exchanges import Exchange
from zengine_lsp.context.touches import file_names, is_any_named
from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.seams.turn_start import TURN_START, Past, StartAdvice, TurnStart
from zengine_lsp.decisions.tasks import starts_new_task

_FEWEST_TOKENS_WHILE_COLD = 3_000
_FEWEST_TOKENS_WHILE_WARM = 30_000
_FEWEST_TOKENS_IN_ONE_TASK = 10_000
_REQUESTS_OF_A_NEW_TASK = 25
_REQUESTS_OF_THE_SAME_TASK = 12
"""How many more are expected. They have to repay a rewrite of the cache."""
_FAILURE_LASTS = 5
"""In exchanges. An older failure was mostly put right under another command."""


class TaskView(Feature):
    @at(TURN_START)
    async def narrow(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        exchanges = view.past.exchanges
        if await self._stays_included(view, oracle):
            return None
        aside = _free(view, oracle.settings.task_view.keep_recent_exchanges)
        if not await _is_time(aside, view, oracle):
            return None
        tokens = view.gauge.tokens_in(sum(each.size for each in aside))
        return StartAdvice(
            summary=f"set aside {len(aside)} of {len(exchanges)} exchanges, {tokens:,} tokens",
            aside=tuple(aside),
        )

    def clicked(self, action: str) -> None:
        self.memory.keep("included", "for the next message")

    async def _stays_included(self, view: TurnStart, oracle: DecisionModel) -> bool:
        """The full history that the user asked for outlasts pauses, until another task starts."""
        if self.memory.get("included") == "for the next message":
            self.memory.keep("included", "for this task")
        elif self.memory.get("included") and await starts_new_task(
            view.text, view.earlier, None, oracle
        ):
            self.memory.keep("included", None)
        return bool(self.memory.get("included"))


def _free(view: TurnStart, recent: int) -> list[Exchange]:
    """Returns the exchanges that may be set aside, without those that are always kept."""
    past = view.past
    kept = {each.opening.turn_id for each in past.exchanges[-_FAILURE_LASTS:]} & past.failing_turns
    kept.update(_latest_about(file_names(view.text), past))
    kept.update(_latest_with("ExitPlanMode", past.exchanges))
    if past.has_open_todos:
        kept.update(_latest_with("TodoWrite", past.exchanges))
    return [
        each
        for each in past.exchanges[: max(len(past.exchanges) - recent, 0)]
        if not each.opening.has_summary and each.opening.turn_id not in kept
    ]


def _latest_with(tool: str, exchanges: Sequence[Exchange]) -> list[str]:
    using = [each for each in exchanges if any(call.name == tool for call in each.calls)]
    return [each.opening.turn_id for each in using[-1:]]


def _latest_about(named: Sequence[str], past: Past) -> Iterator[str]:
    """The latest exchange about each of these files. Earlier ones saw an older version of it."""
    for each in reversed(past.exchanges):
        if not named:
            return
        about = [*each.files(past.root), *file_names(each.opening.request)]
        others = [name for name in named if not is_any_named(about, [name])]
        if len(others) < len(named):
            yield each.opening.turn_id
        named = others


async def _is_time(aside: Sequence[Exchange], view: TurnStart, oracle: DecisionModel) -> bool:
    """Whether to change the view now, so that these exchanges are aside and no others."""
    past, gauge = view.past, view.gauge
    turn_ids = {each.opening.turn_id for each in aside}
    back = [it for it in past.exchanges if it.is_aside and it.opening.turn_id not in turn_ids]
    leaving = sum(each.work_size for each in aside if not each.is_aside)
    if not back and gauge.tokens_in(leaving) < _FEWEST_TOKENS_WHILE_COLD:
        return False
    cache = await past.prompt_cache()
    if past.follows_summary or cache.is_cold(view.idle_seconds):
        return True
    freed = leaving - sum(each.work_size for each in back)
    is_much = past.is_cleared_for_cost and gauge.tokens_in(freed) >= _FEWEST_TOKENS_IN_ONE_TASK
    if is_much and cache.repays(freed, gauge.size, _REQUESTS_OF_THE_SAME_TASK):
        return True
    shown = sum(each.size for each in past.exchanges if not each.is_aside)
    is_long = gauge.tokens_in(shown) >= _FEWEST_TOKENS_WHILE_WARM
    if not back and not (is_long and cache.repays(freed, gauge.size, _REQUESTS_OF_A_NEW_TASK)):
        return False
    return await starts_new_task(view.text, view.earlier, None, oracle)
