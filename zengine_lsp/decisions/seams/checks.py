"""Around verification: a turn that stops unverified, and the checks that are about to run."""

from dataclasses import dataclass

from zengine_lsp.decisions.feature import Advice, DecisionPoint


@dataclass(frozen=True)
class FinalAnswer:
    """The agent has stopped, with changes that no check backs."""

    text: str
    """Its last message."""
    commands: tuple[str, ...]
    """The shell lines that ended well after the last change, but count as no check."""


@dataclass(frozen=True, kw_only=True)
class UnprovenClaim(Advice):
    """It can have checks run, or put a chip on the receipt. It never moves the badge."""

    why: str
    """A sentence for the user."""


@dataclass(frozen=True)
class CheckCandidate:
    id: str
    description: str


@dataclass(frozen=True)
class CheckChoice:
    """Only the candidates can be left out. The engine runs all other checks whatever is said."""

    candidates: tuple[CheckCandidate, ...]
    files: tuple[str, ...]
    """Those that the turn changed."""


@dataclass(frozen=True, kw_only=True)
class Unaffected(Advice):
    checks: frozenset[str]


COMPLETION = DecisionPoint[FinalAnswer, UnprovenClaim]("completion")
CHECK_SELECT = DecisionPoint[CheckChoice, Unaffected]("check select")
