"""Routes the actions of items, rows and offers, for which no turn waits."""

from typing import TYPE_CHECKING

from zengine_lsp.engine.advice.offers import take_offer
from zengine_lsp.engine.history.set_aside import INCLUDE, include_full_history
from zengine_lsp.engine.views.decisions import SWITCH, switch_feature
from zengine_lsp.protocol.commands import ResolveCard

if TYPE_CHECKING:
    from zengine_lsp.engine.chat.actor import ChatActor


async def take_click(chat: "ChatActor", command: ResolveCard) -> bool:
    """Whether it was one of these."""
    desk, card_id = chat.desk, command.card_id
    if card_id in desk.state.offers:
        await take_offer(chat, desk.state.offers[card_id], command)
    elif card_id.startswith(SWITCH):
        switch_feature(desk, card_id, command.action)
    elif command.action == INCLUDE.id:
        include_full_history(desk, card_id)
    elif card_id in desk.attention.notices:
        del desk.attention.notices[card_id]
    else:
        return False
    return True
