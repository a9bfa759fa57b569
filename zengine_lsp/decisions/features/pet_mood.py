"""Chooses the pet's face from how a turn went. It never contradicts the turn's outcome."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import TURN_TONE
from zengine_lsp.decisions.seams.turn_end import TURN_END, Mood, TurnEnd

_BADGES = {"notApplicable": "unverified", "failed": "failing"}
_LAST_CHARACTERS = 300


class PetMood(Feature):
    @at(TURN_END)
    async def sense(self, view: TurnEnd, oracle: DecisionModel) -> Mood | None:
        if view.outcome in ("cancelled", "interrupted"):
            return None
        facts = (
            f"{view.outcome}, {_BADGES.get(view.badge, view.badge)}, {view.calls} calls, "
            f"{view.failed} failed, {view.refused} refused, {view.files} files changed"
        )
        tone = (await oracle.ask(TURN_TONE, facts=facts, text=view.text[-_LAST_CHARACTERS:])).label
        if tone is None:
            return None
        if view.outcome != "completed" or view.badge == "failed":
            return Mood(summary="look worried", mood="worried")
        match tone:
            case "done_well":
                return Mood(summary="look proud", mood="proud")
            case "struggling":
                return Mood(summary="look relieved", mood="relieved")
            case "blocked":
                return Mood(summary="look confused", mood="confused")
            case _ if view.badge == "verified":
                return Mood(summary="look happy", mood="happy")
            case _:
                return Mood(summary="look content", mood="content")
