"""Cards that features offer, and what a click on one does."""

from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.engine.desk import Desk


def open_offer(desk: Desk, source: str, offer: Offer) -> None:
    """Show it as a card that no turn waits for."""
