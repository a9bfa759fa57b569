"""The ways into a rewind and a review: `/rewind`, `/changes`, their cards, and items' buttons."""

from collections.abc import Sequence
from typing import Protocol, get_args

from zengine_lsp.engine.changes.restore import Probable, limits_of, plan_restore
from zengine_lsp.engine.record import item_actions
from zengine_lsp.engine.record.file_history import path_from_stored
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind import conflicts
from zengine_lsp.engine.rewind.probable import WHY_PROBABLE, list_of, take_rest
from zengine_lsp.engine.rewind.review import review_markdown, review_of
from zengine_lsp.engine.rewind.rewind import (
    Rewindable,
    edit_message,
    message_of,
    messages_of,
    note_for_model,
    require_idle,
    rewind,
    undo,
)
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card, CardKind, CodePreview
from zengine_lsp.protocol.commands import EditMessage, ResolveCard, RewindScope
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import TextItem
from zengine_lsp.store.card_records import (
    CardPurpose,
    PickRewindScope,
    PickRewindTurn,
    SettleConflict,
    SettleProbable,
)
from zengine_lsp.text.wording import counted, listed, shortened
from zengine_lsp.workspace.checkpoints.skipping import as_listed

_SCOPES: dict[str, RewindScope] = {scope: scope for scope in get_args(RewindScope)}
_SPARING: dict[str, RewindScope] = {"codeSparing": "code", "bothSparing": "both"}
"""The card's actions that leave what only probably was a command's doing."""
_CANCEL = Action(id="dismiss", label="Cancel", key="n")
_MOST_TURNS = 9


async def rewind_command(actor: Rewindable, argument: str) -> None:
    """`/rewind [N] [code|chat|both] [all]`, where N counts from the latest turn, or `undo`."""
    chat, words = actor.chat, argument.lower().split()
    if words == ["undo"]:
        await undo(actor, None)
        return
    if words == ["all"]:
        await _take_rest_of_latest(actor)
        return
    probable: Probable = "take" if "all" in words else "ask"
    words = [word for word in words if word != "all"]
    scope = _SCOPES[words.pop()] if words and words[-1] in _SCOPES else None
    if len(words) > 1 or (words and not (words[0].isdecimal() and len(words[0]) < 10)):
        raise UserError(
            f"/rewind does not understand {argument!r}. It takes how many turns to go back, and "
            "code, chat or both, as in: /rewind 2 code. Or: /rewind undo."
        )
    await require_idle(actor)
    messages = messages_of(chat)[::-1]
    count = int(words[0]) if words else 1
    if not messages:
        raise UserError("This chat has no turn yet, so there is nothing to rewind.")
    if not 1 <= count <= len(messages):
        has = counted(len(messages), "turn")
        raise UserError(f"This chat has {has}, so it cannot go back {count:,}.")
    turn_id = messages[count - 1].turn_id or ""
    if scope is not None:
        await _rewind_and_offer_text(actor, turn_id, scope, probable)
    elif not chat.options.attended:
        raise UserError("Say what to rewind: /rewind code, /rewind chat or /rewind both.")
    elif words or len(messages) == 1:
        await _ask_for_scope(chat, turn_id)
    else:
        _ask_for_turn(chat)


async def _take_rest_of_latest(actor: Rewindable) -> None:
    await require_idle(actor)
    chat = actor.chat
    latest = next(reversed(chat.state.file_history.restorations.values()), None)
    if latest is None or not latest.left:
        raise UserError(
            "The last rewind left nothing to take back. Say what to rewind, as in: "
            "/rewind 2 code all."
        )
    conflicts.withdraw_rewind_cards(chat)
    _tell_of_more(actor, await take_rest(chat, latest))


def _tell_of_more(actor: Rewindable, files: Sequence[str]) -> None:
    if files:
        actor.tell_model(note_for_model(actor.chat, "The user also restored", files))


async def changes_command(chat: ChatContext, argument: str) -> None:
    """`/changes` for the whole chat, and `/changes last` for its latest turn."""
    messages = messages_of(chat)
    await _show_review(chat, messages[-1].turn_id if argument and messages else None)


async def answer_rewind_card(
    actor: Rewindable,
    purpose: PickRewindTurn | PickRewindScope | SettleConflict | SettleProbable,
    answer: ResolveCard,
) -> None:
    chat = actor.chat
    chat.cards.resolve(answer)
    match purpose:
        case SettleConflict():
            _tell_of_more(actor, await conflicts.answer_conflict(chat, purpose, answer.action))
        case SettleProbable() if answer.action == "restore":
            restoration = chat.state.file_history.restorations[purpose.restoration_id]
            _tell_of_more(actor, await take_rest(chat, restoration))
        case SettleProbable():
            await conflicts.ask_about_conflicts(chat, purpose.restoration_id)
        case _ if answer.action == _CANCEL.id:
            pass
        case PickRewindTurn():
            await _ask_for_scope(chat, answer.action)
        case PickRewindScope() if answer.action in _SPARING:
            await _rewind_and_offer_text(actor, purpose.turn_id, _SPARING[answer.action], "leave")
        case PickRewindScope():
            await _rewind_and_offer_text(actor, purpose.turn_id, _SCOPES[answer.action], "take")


class Forkable(Rewindable, Protocol):
    async def show_fork(self, turn_id: str | None, cut_id: str | None) -> None:
        """Open a copy of the chat, which ends before that turn, or is as it was before that cut."""


async def press_item_button(actor: Forkable, answer: ResolveCard) -> None:
    chat = actor.chat
    item = chat.state.items[answer.card_id]
    if all(action.id != answer.action for action in item.actions):
        raise UserError(f"This item has no action {answer.action!r}, or no longer has.")
    turn_id = item.turn_id or ""
    match answer.action:
        case item_actions.REWIND.id:
            await require_idle(actor)
            await _ask_for_scope(chat, turn_id)
        case item_actions.EDIT.id:
            await _edit(actor, answer, turn_id)
        case item_actions.REVIEW.id:
            await _show_review(chat, turn_id)
        case item_actions.UNDO.id:
            await undo(actor, item.id)
        case item_actions.FORK.id:
            await actor.show_fork(turn_id, None)
        case _:
            await actor.show_fork(None, item.id)


async def _edit(actor: Rewindable, answer: ResolveCard, turn_id: str) -> None:
    """The new message has the attachments of the old one."""
    old = message_of(actor.chat, turn_id)
    kept, text = actor.chat.state.attachments.get(old.id, ()), answer.text or ""
    await edit_message(
        actor, EditMessage(chat_id=answer.chat_id, turn_id=turn_id, text=text, attachments=kept)
    )
    if len(kept) < len(old.attachments):
        text = "The images of that message were not stored with it. Attach them again."
        actor.chat.recorder.notice(text, "warning")


async def _rewind_and_offer_text(
    actor: Rewindable, turn_id: str, scope: RewindScope, probable: Probable
) -> None:
    text = message_of(actor.chat, turn_id).text
    await rewind(actor, turn_id, scope, probable)
    if scope != "code" and actor.chat.project.ui is not None:
        actor.chat.project.ui.offer_text(text)


def _ask_for_turn(chat: ChatContext) -> None:
    messages = messages_of(chat)[::-1]
    actions = [
        Action(id=it.turn_id or "", label=f"{place}. {shortened(it.text, 60)}", key=str(place))
        for place, it in enumerate(messages[:_MOST_TURNS], 1)
    ]
    further = f" To go further back: /rewind {_MOST_TURNS + 1}." if messages[_MOST_TURNS:] else ""
    title, text = "Rewind to before which message?", f"The latest comes first.{further}"
    _offer(chat, PickRewindTurn(), "rewindTurn", title, text, actions)


async def _ask_for_scope(chat: ChatContext, turn_id: str) -> None:
    """The files are offered only where there is something to restore, and a copy to do it from."""
    message, file_history = message_of(chat, turn_id), chat.state.file_history
    turn_ids = file_history.turns_from(turn_id)
    restore_plan = await plan_restore(chat.files, file_history.rows(turn_ids))
    possible = [*restore_plan.clean, *restore_plan.conflicts]
    lines = []
    doubted = restore_plan.resting_on(set(map(path_from_stored, file_history.probable(turn_ids))))
    shown = [each for each in restore_plan.clean if each.is_shown]
    sure = (each for each in restore_plan.clean if each.path not in doubted)
    if files := as_listed(each.path for each in sure if not each.is_of_folder):
        lines.append(f"Files to restore: {listed(files, chat.workspace.display)}.")
    if probable := [each for each in shown if each.path in doubted]:
        names = listed((each.path for each in probable), chat.workspace.display)
        lines.append(f"{WHY_PROBABLE}, and also taken back: {names}.")
    for why, is_copy in (("Changed again since", False), ("Perhaps the only copy of a file", True)):
        if paths := [it.path for it in restore_plan.conflicts if bool(it.last_copy_of) == is_copy]:
            lines.append(f"{why}, so you will be asked: {listed(paths, chat.workspace.display)}.")
    lines += (*file_history.gaps(turn_ids), *limits_of(chat.files, restore_plan))
    actions = [Action(id="chat", label="Chat only", key="c")]
    if possible:
        both = Action(id="both", label="Files and chat", key="b", style="primary")
        actions = [both, Action(id="code", label="Files only", key="f"), *actions]
    if probable:
        actions += (
            Action(id="bothSparing", label="Files and chat, but leave those listed", key="s"),
            Action(id="codeSparing", label="Files only, but leave those listed", key="o"),
        )
    preview = list_of(probable, chat.workspace.display) if probable else None
    title = f'Rewind to before "{shortened(message.text, 60)}"?'
    text = "\n".join(lines) or "There is no file to restore."
    _offer(chat, PickRewindScope(turn_id=turn_id), "rewindScope", title, text, actions, preview)


def _offer(
    chat: ChatContext,
    purpose: CardPurpose,
    kind: CardKind,
    title: str,
    text: str,
    actions: list[Action],
    preview: CodePreview | None = None,
) -> None:
    conflicts.withdraw_rewind_cards(chat)
    card = Card(
        id=new_id("card"),
        kind=kind,
        title=title,
        text=text,
        preview=preview,
        actions=(*actions, _CANCEL),
        waiting=False,
    )
    chat.cards.offer(card, purpose, keep=False)


async def _show_review(chat: ChatContext, turn_id: str | None) -> None:
    review = await review_of(chat, turn_id)
    if not review.files:
        text = " ".join(["There are no changes to review.", *review.notes])
        chat.recorder.notice(text, keep=False)
    elif chat.project.ui is not None:
        chat.project.ui.show_review(chat.recorder.chat_id, turn_id)
    else:
        item = TextItem(id=new_id("output"), kind="output", text=review_markdown(review))
        chat.recorder.show(ItemUpdated(item=item))
