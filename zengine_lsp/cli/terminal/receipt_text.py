"""The parts of a receipt that every screen words alike."""

from zengine_lsp.engine.agent.receipt import BADGE_LABELS, CLAIMED
from zengine_lsp.protocol.items import ReceiptItem


def reasons_of(receipt: ReceiptItem) -> list[str]:
    """What an editor shows on hovering over a badge that warns. A terminal has no hover."""
    labels = (BADGE_LABELS["unverified"], BADGE_LABELS["failed"], CLAIMED)
    chips = [chip for chip in receipt.chips if chip.text in labels and chip.tooltip]
    return [f"{chip.text}: {chip.tooltip}" for chip in chips]


def changed_files(receipt: ReceiptItem) -> str:
    names = ", ".join(link.path for link in receipt.files[:_MOST_FILES])
    others = len(receipt.files) - _MOST_FILES
    return f"Changed: {names} and {others:,} more" if others > 0 else f"Changed: {names}"


_MOST_FILES = 20
