"""The lists to choose from: chats, modes, models, efforts, and the buttons of the transcript."""

from collections.abc import Sequence

from zengine_lsp.cli.chats import age_of
from zengine_lsp.cli.conversation.dialogs import CANCEL, Dialogs, own_card
from zengine_lsp.cli.terminal.drawing import DOT
from zengine_lsp.engine import Chat
from zengine_lsp.protocol.cards import Action
from zengine_lsp.protocol.items import UserItem
from zengine_lsp.protocol.queries import ChoicesParams, Picker
from zengine_lsp.protocol.status import ChatSummary
from zengine_lsp.text.wording import shortened


async def pick_chat(dialogs: Dialogs, summaries: Sequence[ChatSummary]) -> str | None:
    rows = [
        Action(
            id=each.chat_id,
            label=shortened(each.title, 50),
            detail=DOT.join(filter(None, [age_of(each), each.detail])),
        )
        for each in summaries
    ]
    return await dialogs.pick("Go on in which chat?", rows)


async def pick_setting(dialogs: Dialogs, chat: Chat, picker: Picker) -> str | None:
    choices = (await chat.choices(ChoicesParams(chat_id=chat.id, picker=picker))).choices
    rows = [
        Action(id=it.id, label=it.label + (" (now)" if it.current else ""), detail=it.description)
        for it in choices
    ]
    current = next((place for place, each in enumerate(choices) if each.current), 0)
    chosen = await dialogs.pick(f"Which {picker}?", rows, current)
    if warning := next((each.confirm for each in choices if each.id == chosen), None):
        card = own_card("Are you sure?", [Action(id="yes", label="Yes", key="y"), CANCEL], warning)
        return chosen if (await dialogs.ask(card)).action == "yes" else None
    return chosen


def latest_buttons(chat: Chat) -> list[tuple[str, Action]]:
    """Those of the items since the user's last message, each with its item's id."""
    found: dict[str, tuple[str, Action]] = {}
    for item in reversed(list(chat.items.values())):
        if isinstance(item, UserItem):
            break
        for action in item.actions:
            found.setdefault(action.id, (item.id, action))
    return list(found.values())
