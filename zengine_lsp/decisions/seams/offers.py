"""A card that a feature offers. It does nothing until the user clicks."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

Effect = Literal["planMode", "saveRule", "saveLocalRule", "review", "dismiss"]


class Offer(Struct, frozen=True):
    title: str
    choices: tuple[tuple[Effect, str], ...]
    """Each with its label. The last declines."""
    text: str | None = None
    rule: str | None = None
    """What the two saving effects append."""
    files: tuple[Path, ...] = ()
    """The files that prompted it. Each gets it as a code action."""
    is_important: bool = False
    """Something may be lost without it, so it can have the last card of the project's budget."""
