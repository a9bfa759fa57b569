"""The moment at which a card or a warning needs the user's attention."""

from typing import Literal

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint

Kind = Literal["approval", "question", "proposal", "warning", "error"]
Level = Literal["low", "normal", "high"]


class Call(Struct, frozen=True):
    """A call on the user's attention."""

    kind: Kind
    text: str


class Urgency(Advice, frozen=True, kw_only=True):
    level: Level


ATTENTION = DecisionPoint[Call, Urgency]("attention")
