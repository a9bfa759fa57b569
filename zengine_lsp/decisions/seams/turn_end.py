"""A turn has stopped: before its receipt is written, and in the background after that."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.protocol.items import Badge, Outcome


class ChangedFile(Struct, frozen=True):
    path: Path
    name: str
    """For display: relative to the workspace where it can be."""
    is_deleted: bool


class TurnStop(Struct, frozen=True):
    files: tuple[ChangedFile, ...]
    unused_offers: frozenset[str] = frozenset()
    """The kinds of file whose review was lately offered in this project, and not run."""


class StopOffer(Advice, frozen=True, kw_only=True):
    offer: Offer
    kinds: tuple[str, ...]
    """The kinds of file that it is about."""


class TurnEnd(Struct, frozen=True):
    turn_id: str
    outcome: Outcome
    badge: Badge
    text: str
    """The agent's last message in it."""
    calls: int
    failed: int
    refused: int
    files: int
    rounds_before_edit: int | None


class Mood(Advice, frozen=True, kw_only=True):
    mood: Literal["proud", "happy", "content", "relieved", "confused", "worried"]


STOP = DecisionPoint[TurnStop, StopOffer]("stop")
TURN_END = DecisionPoint[TurnEnd, Mood]("turn end")
