"""The parts of a receipt that every screen words alike."""

from zengine_lsp.protocol.items import ReceiptItem

_MOST_FILES = 20


def changed_files(receipt: ReceiptItem) -> str:
    names = ", ".join(link.path for link in receipt.files[:_MOST_FILES])
    others = len(receipt.files) - _MOST_FILES
    return f"Changed: {names} and {others:,} more" if others > 0 else f"Changed: {names}"
