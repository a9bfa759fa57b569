"""Offers Plan mode for a large change."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import LARGE_CHANGE
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart
from zengine_lsp.decisions.text import word_count

_FEWEST_WORDS = 8
_OFFER = Offer(
    "This looks like a large change. Plan first?",
    (("planMode", "Plan first"), ("dismiss", "Not now")),
)


class PlanSuggest(Feature):
    @at(TURN_START)
    async def size_up(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        is_fit = view.mode == "default" and word_count(view.text) >= _FEWEST_WORDS
        if not (is_fit and view.can_offer) or view.is_command or self.memory.get("dismissed"):
            return None
        if not (await oracle.ask(LARGE_CHANGE, text=view.text)).is_yes:
            return None
        return StartAdvice(summary="offer Plan mode", offers=(_OFFER,))

    def clicked(self, action: str) -> None:
        if action == "dismiss":
            self.memory.keep("dismissed", True)
