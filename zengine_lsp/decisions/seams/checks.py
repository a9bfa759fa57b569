"""Around verification: a turn that stops unverified, and the checks that are about to run."""

from dataclasses import dataclass

from zengine_lsp.decisions.feature import Advice, Seam


@dataclass(frozen=True)
class Completion:
    """The agent has stopped, with changes that no check backs."""

    text: str
    """Its last message."""
    commands: tuple[str, ...]
    """The shell lines that ended well after the last change, but count as no check."""


@dataclass(frozen=True, kw_only=True)
class Claim(Advice):
    """It can have checks run, or put a chip on the receipt. It never moves the badge."""

    why: str
    """A sentence for the user."""


@dataclass(frozen=True)
class Candidate:
    id: str
    description: str


@dataclass(frozen=True)
class CheckChoice:
    """Only the candidates can be left out. The engine runs all other checks whatever is said."""

    candidates: tuple[Candidate, ...]
    files: tuple[str, ...]
    """Those that the turn changed."""


@dataclass(frozen=True, kw_only=True)
class Unaffected(Advice):
    checks: frozenset[str]


COMPLETION = Seam[Completion, Claim]("completion")
CHECK_SELECT = Seam[CheckChoice, Unaffected]("check select")
