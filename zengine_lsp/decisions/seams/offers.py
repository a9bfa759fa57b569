"""A card that a feature offers. It does nothing until the user clicks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Effect = Literal["planMode", "saveRule", "saveLocalRule", "review", "dismiss"]


@dataclass(frozen=True)
class Offer:
    title: str
    choices: tuple[tuple[Effect, str], ...]
    """Each with its label. The last declines."""
    text: str | None = None
    rule: str | None = None
    """What the two saving effects append."""
    files: tuple[Path, ...] = ()
    """The files that prompted it. Each gets it as a code action."""
