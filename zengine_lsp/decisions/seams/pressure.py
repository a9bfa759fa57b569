"""Old results may be cleared, as the history has grown or the prompt cache is lost."""

from pathlib import Path

from msgspec import Struct

from zengine_lsp.context.prompt_cache import PromptCache
from zengine_lsp.context.sizes import Gauge
from zengine_lsp.decisions.feature import Advice, DecisionPoint


class OldResult(Struct, frozen=True):
    call_id: str
    tool: str
    subject: str
    """Its command, pattern, path or address."""
    files: tuple[str, ...]
    size: int
    """With the long arguments of its call, which would go too."""
    age: int
    """How many replies have come since."""
    is_of_this_turn: bool
    is_outdated: bool
    """The agent has edited one of its files since."""
    is_error: bool
    """The call was not carried out."""
    is_repeated: bool
    """The same call was made again later, and that result is in view."""
    is_failing_check: bool


class Pressure(Struct, frozen=True):
    request: str
    results: tuple[OldResult, ...]
    """Without those that the model has not seen yet."""
    planned: frozenset[str]
    """The calls whose results are cleared now, unless advice comes."""
    edited_since_failure: frozenset[str]
    is_free: bool
    """The prompt cache is lost whether or not anything more is cleared."""
    cache: PromptCache
    gauge: Gauge
    folder: Path
    """Where cleared results are saved."""


class Clearing(Advice, frozen=True, kw_only=True):
    call_ids: frozenset[str]
    """In place of those planned. Each is saved, and the transcript keeps it."""


PRESSURE = DecisionPoint[Pressure, Clearing]("context pressure")
