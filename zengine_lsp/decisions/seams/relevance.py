"""A tool is about to cut a long result, and asks which parts matter."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint

if TYPE_CHECKING:
    from zengine_lsp.process.logs.windows import Log


class LongOutput(Struct, frozen=True):
    request: str
    log: "Log"
    saved: Path
    budget: int
    """In bytes."""


class Excerpt(Advice, frozen=True, kw_only=True):
    text: str
    """In place of the usual cut."""


class LongSearch(Struct, frozen=True):
    request: str
    pattern: str
    """The text that was searched for. Empty for a search by name."""
    paths: tuple[Path, ...]
    """In the usual order."""
    name_of: Callable[[Path], str]
    likeliest: Callable[[str, int], Awaitable[Sequence[Path]]]
    """Up to so many of the paths, as the index ranks them for a query."""
    lines_of: Callable[[Sequence[Path]], Awaitable[Mapping[Path, Sequence[str]]]]
    """The first matching lines of each."""


class Order(Advice, frozen=True, kw_only=True):
    first: tuple[Path, ...]
    """The others follow as usual."""


LONG_OUTPUT = DecisionPoint[LongOutput, Excerpt]("relevance")
LONG_SEARCH = DecisionPoint[LongSearch, Order]("relevance")
