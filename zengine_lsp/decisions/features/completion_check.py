"""Notices a last message that says the work is done, or that tests pass, when no check shows it."""

import re

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import (
    ADMITS_GAP,
    CLAIMS_CHECKS,
    CLAIMS_SUCCESS,
    COMMAND_CHECKS,
)
from zengine_lsp.decisions.seams.checks import COMPLETION, FinalAnswer, UnprovenClaim

_MOST_COMMANDS = 4
_END_CHARACTERS = 600
# A message of these words alone only takes its leave, and says nothing about the work.
_SIGN_OFF = frozenset(
    re.findall(
        r"\w+",
        "that's all, that is it for now, from me; ok, okay, thanks, thank you; here you go, there "
        "you are; let me know if you need, want or would like anything else, more; nothing to add",
    )
)


class CompletionCheck(Feature):
    @at(COMPLETION)
    async def read_last_message(
        self, view: FinalAnswer, oracle: DecisionModel
    ) -> UnprovenClaim | None:
        if _SIGN_OFF.issuperset(re.findall(r"\w+", view.text.lower())):
            return None
        text = _ends_of(view.text)
        if (await oracle.ask(CLAIMS_CHECKS, text=text)).is_yes:
            claimed = "checks passed"
        elif (await oracle.ask(CLAIMS_SUCCESS, text=text)).is_yes:
            if (await oracle.ask(ADMITS_GAP, text=text)).is_yes:
                return None
            claimed = "the work is done"
        else:
            return None
        # An agent that ran tests which the engine does not know has not just claimed it.
        states = [{"command": command} for command in view.commands[-_MOST_COMMANDS:]]
        if any(answer.is_yes for answer in await oracle.ask_each(COMMAND_CHECKS, states)):
            return None
        return UnprovenClaim(
            summary=f"treat as a claim that {claimed}",
            why=f"The last message says that {claimed}, but no check on record shows it.",
        )


def _ends_of(text: str) -> str:
    """Returns the start and the end of a long report, where its verdict usually is."""
    if len(text) <= 2 * _END_CHARACTERS:
        return text
    return f"{text[:_END_CHARACTERS]}\n...\n{text[-_END_CHARACTERS:]}"
