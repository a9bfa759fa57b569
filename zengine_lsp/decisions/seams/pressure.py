"""Old results may be cleared: a turn begins, the prompt cache is lost, or the window fills up."""

from pathlib import Path

from msgspec import Struct

from zengine_lsp.context.sizes import Gauge
from zengine_lsp.decisions.feature import Advice, DecisionPoint


class OldResult(Struct, frozen=True):
    call_id: str
    tool: str
    subject: str
    """Its command, pattern, path or address."""
    files: tuple[str, ...]
    size: int
    age: int
    """How many replies have come since."""
    is_error: bool
    """The call was not carried out."""
    is_repeated: bool
    """The same call was made again later, and that result is in view."""
    is_failing_check: bool


class Pressure(Struct, frozen=True):
    request: str
    results: tuple[OldResult, ...]
    """Without the most recent ones, which are never cleared."""
    planned: frozenset[str]
    """The calls whose results are cleared now, unless advice comes."""
    edited_since_failure: frozenset[str]
    is_free: bool
    """The prompt cache is lost whether or not anything more is cleared."""
    gauge: Gauge
    folder: Path
    """Where cleared results are saved."""


class Clearing(Advice, frozen=True, kw_only=True):
    call_ids: frozenset[str]
    """In place of those planned. Each result is saved, and the transcript keeps it."""


PRESSURE = DecisionPoint[Pressure, Clearing]("context pressure")
