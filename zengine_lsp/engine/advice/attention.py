"""What waits for the user, and how urgently."""

from typing import TYPE_CHECKING

from zengine_lsp.protocol.cards import Card

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk


class Attention:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk

    def card_waits(self, card: Card) -> None:
        self._desk.hooks.notify(card.title)
