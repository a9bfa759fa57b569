"""The record of each decision. It never holds a state, so no secret value can be in it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from zengine_lsp.decisions.answers import Abstention
from zengine_lsp.protocol.base import Value

FILE_NAME = "decisions.jsonl"
_LONG_LINE = 4096


class Asked(Value):
    question: str
    answer: str | None = None
    confidence: float = 0.0
    abstained: Abstention | None = None
    milliseconds: float = 0.0
    """From the start of the consultation."""


class Decision(Value):
    """One line of a chat's trace. Fields may be added with defaults."""

    format: int = 1
    at: float
    """Seconds since the Unix epoch."""
    feature: str
    mode: Literal["shadow", "on"]
    seam: str
    asked: tuple[Asked, ...] = ()
    advice: str | None = None
    """What the feature did, or in Shadow would have done."""
    notes: tuple[str, ...] = ()
    click: str | None = None
    """The user's answer to what the feature offered or asked."""


def append_decision(path: Path, decision: Decision) -> None:
    """A trace that cannot be written must not stop a turn."""
    line = decision.model_dump_json(by_alias=True, exclude_none=True)
    with suppress(OSError), path.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{line}\n")


def read_decisions(path: Path, last: int | None = None) -> list[Decision]:
    """The oldest comes first. Damaged lines are passed over."""
    try:
        with path.open("rb") as file:
            if last is not None:
                file.seek(max(path.stat().st_size - last * _LONG_LINE, 0))
            lines = file.read().splitlines()
    except OSError:
        return []
    found = []
    for line in lines[-last:] if last else lines:
        with suppress(ValidationError):
            found.append(Decision.model_validate_json(line))
    return found
