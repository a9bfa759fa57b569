"""When a new task starts, sets aside the earlier exchanges that it does not need."""

from collections.abc import Sequence

from zengine_lsp.context.exchanges import Exchange
from zengine_lsp.context.notes import QUOTED_CHARACTERS
from zengine_lsp.context.touches import file_names, is_any_named
from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.pacing import Pace
from zengine_lsp.decisions.questions import EXCHANGE_NEEDED, NEW_TASK, STANDING_RULE
from zengine_lsp.decisions.relevant_files import judged_files
from zengine_lsp.decisions.seams.turn_start import TURN_START, Narrowing, StartAdvice, TurnStart
from zengine_lsp.decisions.tasks import CACHE_SECONDS, LONGEST_REPLY
from zengine_lsp.decisions.text import closest, in_context

_FEWEST_TOKENS_WHILE_WARM = 30_000
_SMALLEST_SHARE_WHILE_WARM = 0.4
_MOST_RECALLED = 4
_REQUEST_CHARACTERS = 120
_ANSWER_CHARACTERS = 60
_FILES = 3
_TASK_CHARACTERS = 400


class TaskView(Feature):
    @at(TURN_START)
    async def narrow(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        pace, exchanges = Pace(oracle), view.past.exchanges
        if not await self._is_new_task(view, oracle):
            return None
        request = in_context(view.text, view.earlier)
        free = _free(view, request, oracle.settings.task_view.keep_recent_exchanges)
        before = {each.opening.turn_id for each in exchanges if each.is_aside}
        if not before and not _is_worth_it(free, view):
            return None

        # The same code is often worked on under quite another description.
        judged = await judged_files(view.files, oracle)
        near = [path.as_posix() for path, answer in judged if answer.guess and not answer.is_no]
        free = [each for each in free if not is_any_named(each.files(view.past.root), near)]
        aside = await _unneeded(free, request, view, pace)
        turn_ids = {each.opening.turn_id for each in aside}
        # Bringing one back costs the cache in any case.
        if before <= turn_ids and not _is_worth_it(aside, view):
            return None
        tokens = view.gauge.tokens_in(sum(each.size for each in aside))
        return StartAdvice(
            summary=f"set aside {len(aside)} of {len(exchanges)} exchanges, {tokens:,} tokens",
            narrowing=Narrowing(aside, await self._rules(aside, pace)),
        )

    async def _is_new_task(self, view: TurnStart, oracle: DecisionModel) -> bool:
        """A message is compared with the one that opened the task: a follow-up says little."""
        if len(view.text) <= LONGEST_REPLY:
            return _is_cold(view)
        previous = self.memory.get("task") or next(reversed(view.earlier), None)
        answer = Answer()
        if previous is not None:
            answer = await oracle.ask(NEW_TASK, text=view.text, previous=previous)
        if not answer.is_no:
            self.memory.keep("task", view.text[:_TASK_CHARACTERS])
        return answer.is_yes or _is_cold(view)

    async def _rules(self, aside: Sequence[Exchange], pace: Pace) -> frozenset[str]:
        """Returns the turns whose long message may set a standing rule.

        Short ones are quoted whole anyway.
        """
        plain = self.memory.get("without a rule") or []
        openings = (each.opening for each in aside if each.opening.turn_id not in plain)
        long = [each for each in openings if len(each.request) > QUOTED_CHARACTERS]
        answers = await pace.ask(STANDING_RULE, [{"text": each.request} for each in long])
        cleared = [it.turn_id for it, answer in zip(long, answers, strict=False) if answer.is_no]
        if cleared:
            self.memory.keep("without a rule", [*plain, *cleared])
        return frozenset(each.turn_id for each in long) - frozenset(cleared)


def _free(view: TurnStart, request: str, recent: int) -> list[Exchange]:
    """Returns the exchanges that may be set aside, without those that are always kept."""
    past, named = view.past, file_names(request)
    kept = set(past.failing_turns)
    if past.has_open_todos:
        writing = [
            it for it in past.exchanges if any(call.name == "TodoWrite" for call in it.calls)
        ]
        kept.update(each.opening.turn_id for each in writing[-1:])
    return [
        each
        for each in past.exchanges[: max(len(past.exchanges) - recent, 0)]
        if not each.opening.has_summary
        and each.opening.turn_id not in kept
        and not (named and is_any_named(_about(each, view), named))
    ]


def _about(exchange: Exchange, view: TurnStart) -> list[str]:
    return [*exchange.files(view.past.root), *file_names(exchange.opening.request)]


def _is_cold(view: TurnStart) -> bool:
    """Whether the provider's prompt cache is gone, so that rewriting the history costs nothing."""
    return view.past.follows_summary or (view.idle_seconds or 0) > CACHE_SECONDS


def _is_worth_it(aside: Sequence[Exchange], view: TurnStart) -> bool:
    leaving = sum(each.size for each in aside if not each.is_aside)
    if not leaving or _is_cold(view):
        return leaving > 0
    shown = sum(each.size for each in view.past.exchanges if not each.is_aside)
    is_long = view.gauge.tokens_in(shown) >= _FEWEST_TOKENS_WHILE_WARM
    return is_long and leaving >= shown * _SMALLEST_SHARE_WHILE_WARM


async def _unneeded(
    free: Sequence[Exchange], request: str, view: TurnStart, pace: Pace
) -> tuple[Exchange, ...]:
    """Returns the exchanges to set aside.

    Only a confident answer moves one out of view or back in.
    """
    digests = {each.opening.turn_id: _digest(each, view) for each in free}
    away = (each for each in free if each.is_aside)
    recalled = closest(request, away, lambda it: digests[it.opening.turn_id], _MOST_RECALLED)
    shown = sorted((each for each in free if not each.is_aside), key=lambda each: -each.size)
    asked = [each.opening.turn_id for each in (*recalled, *shown)]
    states = [{"request": request, "exchange": digests[turn_id]} for turn_id in asked]
    answers = dict(zip(asked, await pace.ask(EXCHANGE_NEEDED, states), strict=False))

    def is_unneeded(exchange: Exchange) -> bool:
        answer = answers.get(exchange.opening.turn_id)
        if answer is None or answer.label is None:
            return exchange.is_aside
        return answer.is_no

    return tuple(filter(is_unneeded, free))


def _digest(exchange: Exchange, view: TurnStart) -> str:
    files = ", ".join(exchange.files(view.past.root)[:_FILES])
    parts = [
        f"User: {exchange.opening.request[:_REQUEST_CHARACTERS]}",
        f"Files: {files}" if files else "",
        f"Agent: {exchange.answer[:_ANSWER_CHARACTERS]}",
    ]
    return " ".join(" ".join(parts).split())
