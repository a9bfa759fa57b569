"""Tells the agent to slow down when the user corrects it."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import CORRECTION
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart
from zengine_lsp.decisions.text import last_sentence

_NOTE = (
    "The user seems to be correcting you, or to be frustrated. Restate your plan in a sentence "
    "before you go on, and ask with AskUserQuestion before a large edit that you are unsure of."
)


class UserSignal(Feature):
    @at(TURN_START)
    async def listen(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        if not view.earlier or view.is_command or not view.text:
            return None
        said = last_sentence(view.agent_last)
        if not (await oracle.ask(CORRECTION, text=view.text, agent_last=said)).is_yes:
            return None
        return StartAdvice(summary="tell the agent to restate its plan", notes=(_NOTE,))
