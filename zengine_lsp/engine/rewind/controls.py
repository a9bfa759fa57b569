"""The ways into a rewind and a review: `/rewind`, `/changes`, their cards, and items' buttons."""

from typing import get_args

from zengine_lsp.engine.changes.restore import limits_of, plan_restore
from zengine_lsp.engine.prompt.attachments import file_of
from zengine_lsp.engine.record import item_actions
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind import conflicts
from zengine_lsp.engine.rewind.review import review_markdown, review_of
from zengine_lsp.engine.rewind.rewind import (
    Editable,
    Rewindable,
    edit_message,
    message_of,
    messages_of,
    require_idle,
    rewind,
    tell_model,
    undo,
)
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.commands import EditMessage, ResolveCard, RewindScope
from zengine_lsp.protocol.events import CardOpened, ItemUpdated
from zengine_lsp.protocol.items import TextItem
from zengine_lsp.text.wording import counted, listed, shortened

_SCOPES: dict[str, RewindScope] = {scope: scope for scope in get_args(RewindScope)}
_TURN_CARD, _SCOPE_CARD = "rewindTurn", "rewindScope"
_CANCEL = Action(id="dismiss", label="Cancel", key="n")
_MOST_TURNS = 9


async def rewind_command(chat: Rewindable, argument: str) -> None:
    """`/rewind [N] [code|chat|both]`, where N counts turns from the latest, and `/rewind undo`."""
    desk, words = chat.desk, argument.lower().split()
    if words == ["undo"]:
        await undo(chat, None)
        return
    scope = _SCOPES[words.pop()] if words and words[-1] in _SCOPES else None
    if len(words) > 1 or (words and not (words[0].isdecimal() and len(words[0]) < 10)):
        raise UserError(
            f"/rewind does not understand {argument!r}. It takes how many turns to go back, and "
            "code, chat or both, as in: /rewind 2 code. Or: /rewind undo."
        )
    await require_idle(chat)
    messages = messages_of(desk)[::-1]
    count = int(words[0]) if words else 1
    if not 1 <= count <= len(messages):
        has = counted(len(messages), "turn")
        raise UserError(f"This chat has {has}, so it cannot go back {count:,}.")
    turn_id = messages[count - 1].turn_id or ""
    if scope is not None:
        await _rewind_and_offer_text(chat, turn_id, scope)
    elif not desk.host.attended:
        raise UserError("Say what to rewind: /rewind code, /rewind chat or /rewind both.")
    elif words or len(messages) == 1:
        await _ask_for_scope(desk, turn_id)
    else:
        _ask_for_turn(desk)


async def changes_command(desk: Desk, argument: str) -> None:
    """`/changes` for the whole chat, and `/changes last` for its latest turn."""
    messages = messages_of(desk)
    await _show_review(desk, messages[-1].turn_id if argument and messages else None)


def is_rewind_answer(desk: Desk, answer: ResolveCard) -> bool:
    if (card := desk.state.cards.get(answer.card_id)) is not None:
        return card.kind.startswith("rewind")
    return answer.card_id in desk.state.items and answer.action in item_actions.ITEM_ACTION_IDS


async def resolve_rewind(chat: Editable, answer: ResolveCard) -> None:
    desk = chat.desk
    if answer.card_id not in desk.state.cards:
        await _press(chat, answer)
        return
    card = desk.broker.resolve(answer)
    if card.kind == conflicts.KIND:
        files = await conflicts.answer_conflict(desk, card.id, answer.action)
        tell_model(desk, "The user also restored", files)
    elif answer.action == _CANCEL.id:
        return
    elif card.kind == _TURN_CARD:
        await _ask_for_scope(desk, answer.action)
    else:
        await _rewind_and_offer_text(chat, card.id.partition("/")[2], _SCOPES[answer.action])


async def _press(chat: Editable, answer: ResolveCard) -> None:
    desk = chat.desk
    item = desk.state.items[answer.card_id]
    if all(action.id != answer.action for action in item.actions):
        raise UserError(f"This item has no action {answer.action!r}, or no longer has.")
    turn_id = item.turn_id or ""
    match answer.action:
        case item_actions.REWIND.id:
            await require_idle(chat)
            await _ask_for_scope(desk, turn_id)
        case item_actions.EDIT.id:
            await _edit(chat, answer, turn_id)
        case item_actions.REVIEW.id:
            await _show_review(desk, turn_id)
        case item_actions.UNDO.id:
            await undo(chat, item.id)
        case _ if desk.host.front is None:
            raise UserError("A second chat needs an editor. Open this chat in one, and fork it.")
        case item_actions.FORK.id:
            await desk.host.front.show_fork(answer.chat_id, turn_id, None)
        case _:
            await desk.host.front.show_fork(answer.chat_id, None, item.id)


async def _edit(chat: Editable, answer: ResolveCard, turn_id: str) -> None:
    """The new message has the files of the old one."""
    labels = message_of(chat.desk, turn_id).attachments
    files = tuple(filter(None, (file_of(label, chat.desk.workspace) for label in labels)))
    text = answer.text or ""
    await edit_message(
        chat, EditMessage(chat_id=answer.chat_id, turn_id=turn_id, text=text, attachments=files)
    )
    if len(files) < len(labels):
        chat.desk.recorder.notice("An edited message has no images. Attach them again.", "warning")


async def _rewind_and_offer_text(chat: Rewindable, turn_id: str, scope: RewindScope) -> None:
    text = message_of(chat.desk, turn_id).text
    await rewind(chat, turn_id, scope)
    if scope != "code" and chat.desk.host.front is not None:
        chat.desk.host.front.offer_text(text)


def _ask_for_turn(desk: Desk) -> None:
    messages = messages_of(desk)[::-1]
    actions = [
        Action(id=it.turn_id or "", label=f"{place}. {shortened(it.text, 60)}", key=str(place))
        for place, it in enumerate(messages[:_MOST_TURNS], 1)
    ]
    further = f" To go further back: /rewind {_MOST_TURNS + 1}." if messages[_MOST_TURNS:] else ""
    title, text = "Rewind to before which message?", f"The latest comes first.{further}"
    _offer(desk, new_id("card"), _TURN_CARD, title, text, actions)


async def _ask_for_scope(desk: Desk, turn_id: str) -> None:
    """The files are offered only where there is something to restore, and a copy to do it from."""
    message, ledger = message_of(desk, turn_id), desk.state.ledger
    turn_ids = ledger.turns_from(turn_id)
    prospect = await plan_restore(desk, ledger.rows(turn_ids))
    possible = [*prospect.clean, *prospect.conflicts]
    lines = []
    if files := [each.path for each in prospect.clean if not each.is_of_folder]:
        lines.append(f"Files to restore: {listed(files, desk.workspace.display)}.")
    if prospect.conflicts:
        names = listed((each.path for each in prospect.conflicts), desk.workspace.display)
        lines.append(f"Changed again since, so you will be asked: {names}.")
    lines += (*ledger.gaps(turn_ids), *limits_of(desk, prospect))
    actions = [Action(id="chat", label="Chat only", key="c")]
    if possible:
        both = Action(id="both", label="Files and chat", key="b", style="primary")
        actions = [both, Action(id="code", label="Files only", key="f"), *actions]
    title = f'Rewind to before "{shortened(message.text, 60)}"?'
    text = "\n".join(lines) or "There is no file to restore."
    _offer(desk, f"{new_id('card')}/{turn_id}", _SCOPE_CARD, title, text, actions)


def _offer(
    desk: Desk, card_id: str, kind: str, title: str, text: str, actions: list[Action]
) -> None:
    conflicts.withdraw_rewind_cards(desk)
    card = Card(
        id=card_id, kind=kind, title=title, text=text, actions=(*actions, _CANCEL), waiting=False
    )
    desk.recorder.show(CardOpened(card=card))


async def _show_review(desk: Desk, turn_id: str | None) -> None:
    review = await review_of(desk, turn_id)
    if not review.files:
        text = " ".join(["There are no changes to review.", *review.notes])
        desk.recorder.notice(text, keep=False)
    elif desk.host.front is not None:
        desk.host.front.show_review(desk.recorder.chat_id, turn_id)
    else:
        item = TextItem(id=new_id("output"), kind="output", text=review_markdown(review))
        desk.recorder.show(ItemUpdated(item=item))
