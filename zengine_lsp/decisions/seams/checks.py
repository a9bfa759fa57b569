"""Around verification: a turn that stops unverified, and the checks that are about to run."""

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint


class FinalAnswer(Struct, frozen=True):
    """The agent has stopped, with changes that no check backs."""

    text: str
    """Its last message."""
    commands: tuple[str, ...]
    """The shell lines that ended well after the last change, but count as no check."""


class UnprovenClaim(Advice, frozen=True, kw_only=True):
    """It can have checks run, or put a chip on the receipt. It never moves the badge."""

    why: str
    """A sentence for the user."""


class CheckCandidate(Struct, frozen=True):
    id: str
    description: str


class CheckChoice(Struct, frozen=True):
    """Only the candidates can be left out. The engine runs all other checks whatever is said."""

    candidates: tuple[CheckCandidate, ...]
    files: tuple[str, ...]
    """Those that the turn changed."""


class Unaffected(Advice, frozen=True, kw_only=True):
    checks: frozenset[str]


COMPLETION = DecisionPoint[FinalAnswer, UnprovenClaim]("completion")
CHECK_SELECT = DecisionPoint[CheckChoice, Unaffected]("check select")
