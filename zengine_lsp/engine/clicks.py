"""Routes the actions of items, rows and offers, for which no turn waits."""

from typing import TYPE_CHECKING

from zengine_lsp.protocol.commands import ResolveCard

if TYPE_CHECKING:
    from zengine_lsp.engine.chat import Chat


async def take_click(chat: "Chat", command: ResolveCard) -> bool:
    """Whether it was one of these."""
    return False
