"""Tells the agent which skills and subagents fit a request."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import CAPABILITY_FITS
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart
from zengine_lsp.decisions.text import closest_first, word_count

_FEWEST_WORDS = 5
_MOST_ASKED = 6
_MOST_NAMED = 2
_KINDS = {"skill": "the skill", "agent": "the subagent"}


class Hints(Feature):
    @at(TURN_START)
    async def match(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        if word_count(view.text) < _FEWEST_WORDS or view.is_command:
            return None
        named = self.memory.get("named") or []
        unnamed = {
            title: each
            for each in view.capabilities
            if each.kind in _KINDS and (title := f"{_KINDS[each.kind]} {each.name}") not in named
        }
        titles = closest_first(
            view.text,
            list(unnamed),
            lambda it: f"{unnamed[it].name} {unnamed[it].description}",
            _MOST_ASKED,
        )
        states = [
            {"request": view.text, "name": unnamed[it].name, "description": unnamed[it].description}
            for it in titles
        ]
        answers = dict(zip(titles, await oracle.ask_each(CAPABILITY_FITS, states), strict=True))
        fitting = [title for title in titles if answers[title].is_yes]
        best = sorted(fitting, key=lambda title: -answers[title].confidence)[:_MOST_NAMED]
        if not best:
            return None
        self.memory.keep("named", [*named, *best])
        listed = " and ".join(best)
        note = f"This request may be a fit for {listed}. Whether to use that is up to you."
        return StartAdvice(summary=f"name {listed}", notes=(note,))
