"""A request is about to leave for the provider."""

from collections.abc import Callable
from dataclasses import dataclass

from zengine_lsp.context.veil import Secret
from zengine_lsp.decisions.feature import Advice, Seam


@dataclass(frozen=True)
class Passage:
    source: str
    """Where it is from, for the user, as in `Read output`."""
    text: str


@dataclass(frozen=True)
class Outgoing:
    passages: tuple[Passage, ...]
    """What the provider has not been sent before."""
    is_settled: Callable[[Secret], bool]
    """Whether the user typed a value themselves, or has been asked about it."""


@dataclass(frozen=True, kw_only=True)
class Suspicion(Advice):
    found: tuple[tuple[Secret, str], ...]
    """Each with its source. The user says whether they are sent."""


BEFORE_REQUEST = Seam[Outgoing, Suspicion]("before a request")
