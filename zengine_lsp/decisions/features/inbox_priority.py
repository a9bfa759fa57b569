"""Rates what waits for the user, for the Inbox's order and for Notification hooks."""

from typing import get_args

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import URGENCY
from zengine_lsp.decisions.seams.attention import ATTENTION, Call, Level, Urgency

_LONGEST = 400


class InboxPriority(Feature):
    @at(ATTENTION)
    async def rate(self, view: Call, oracle: DecisionModel) -> Urgency | None:
        answer = await oracle.ask(URGENCY, kind=view.kind, text=view.text[:_LONGEST])
        if answer.label != "high" and not answer.rules_out("high"):
            return None
        for level in get_args(Level):
            if level == answer.label:
                return Urgency(summary=f"rate the {view.kind} {level}", level=level)
        return None
