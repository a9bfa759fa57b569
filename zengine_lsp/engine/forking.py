"""Copies a chat: all of it, up to a turn, or as it was before a rewind. Files stay as they are."""

from zengine_lsp.engine.chat import Chat
from zengine_lsp.engine.engine import Engine
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.engine.recutting import recut
from zengine_lsp.engine.rewinding import message_of, tell_of_remains
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.store.checkpoint_records import ChatCut, CutUndone


async def fork(
    engine: Engine, chat_id: str, turn_id: str | None = None, cut_id: str | None = None
) -> Chat:
    chat = await engine.fork(chat_id)
    desk = chat.desk
    divider = next(reversed(desk.state.items.values()))
    try:
        if turn_id is not None:
            message_of(desk, turn_id)
            dropped = desk.state.ledger.turns_from(turn_id)
            await recut(desk, ChatCut(id=new_id("fork"), turn_id=turn_id))
            tell_of_remains(desk, dropped)
        elif cut_id is not None:
            await recut(desk, CutUndone(id=cut_id))
    except UserError:
        await engine.delete(chat.id)
        raise
    if divider.id not in desk.state.items:
        desk.recorder.record(ItemUpdated(item=divider))
    return chat
