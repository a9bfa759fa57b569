"""Rewinds the files, the conversation or both, and undoes that. It runs in the chat's order."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from anyio import to_thread

from zengine_lsp.context.notes import tagged
from zengine_lsp.engine.changes.restore import limits_of, plan_restore, take_back
from zengine_lsp.engine.record.file_history import Restoration, real_path
from zengine_lsp.engine.record.item_actions import EARLIER, UNDO
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.replay import replay
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.rewind.conflicts import ask_about_conflicts, withdraw_rewind_cards
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.trust import refresh_settings
from zengine_lsp.protocol import events
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import EditMessage, RewindScope, Submit
from zengine_lsp.protocol.events import ItemUpdated, Noted
from zengine_lsp.protocol.items import NoteItem, UserItem
from zengine_lsp.store.checkpoint_records import ChatCut, CutUndone
from zengine_lsp.store.records import Said
from zengine_lsp.text.wording import counted, listed, shortened

_WHAT = {"code": "the files", "chat": "the chat", "both": "the files and the chat"}


class Rewindable(Protocol):
    desk: Desk

    async def idle(self) -> None: ...


class Editable(Rewindable, Protocol):
    async def say(self, command: Submit) -> None: ...


def messages_of(desk: Desk) -> list[UserItem]:
    """Those that began a turn, oldest first."""
    items = desk.state.items.values()
    return [it for it in items if isinstance(it, UserItem) and it.turn_id and not it.steering]


def message_of(desk: Desk, turn_id: str) -> UserItem:
    message = next((each for each in messages_of(desk) if each.turn_id == turn_id), None)
    if message is None:
        raise UserError(f"This chat has no turn {turn_id!r}. /rewind lists its turns.")
    return message


async def require_idle(chat: Rewindable) -> None:
    if chat.desk.state.turn is None:
        # A summary may be under way.
        await chat.idle()
    if chat.desk.state.turn is not None:
        raise UserError("A rewind waits for an idle session. Stop the turn, or let it end.")
    if chat.desk.subagents:
        raise UserError("A subagent is still at work. Let it end, or end it with /jobs kill.")
    require_journal(chat.desk)


async def rewind(chat: Rewindable, turn_id: str, scope: RewindScope) -> None:
    desk = chat.desk
    await require_idle(chat)
    message = message_of(desk, turn_id)
    if scope != "chat":
        await _require_copies(desk, turn_id)
    await ask_about_conflicts(desk, await _rewind(desk, message, turn_id, scope))


async def edit_message(chat: Editable, command: EditMessage) -> None:
    desk, text = chat.desk, command.text.strip()
    await require_idle(chat)
    message = message_of(desk, command.turn_id)
    if not text and not command.attachments:
        raise UserError("The message is empty. Type what you want done in its place.")
    # Whatever would keep the turn from starting must do so before anything is rewound.
    refresh_settings(desk)
    await _rewind(desk, message, command.turn_id, command.scope)
    await chat.say(Submit(chat_id=command.chat_id, text=text, attachments=command.attachments))


async def undo(chat: Rewindable, item_id: str | None) -> None:
    """Undo the rewind or revert that this notice tells of. With None, the latest."""
    desk = chat.desk
    await require_idle(chat)
    items = list(desk.state.items.values())
    undoable = (each for each in reversed(items) if UNDO in each.actions)
    notice = next((each for each in undoable if item_id in (None, each.id)), None)
    if notice is None:
        raise UserError("There is no rewind to undo.")
    is_cut = notice.id in desk.state.ledger.cuts
    if is_cut and any(isinstance(each, UserItem) for each in items[items.index(notice) :]):
        raise UserError(
            "Turns have run since that rewind, and undoing it would drop them. Rewind them "
            f"first, or choose {EARLIER.label}."
        )
    withdraw_rewind_cards(desk)
    undoing = Restoration(new_id("undo"), undoes=notice.id)
    files: list[str] = []
    warnings: list[str] = []
    if notice.id in desk.state.ledger.restorations:
        files, warnings = await take_back(desk, undoing)
    if is_cut:
        await recut(desk, CutUndone(id=notice.id))
    else:
        desk.recorder.record(ItemUpdated(item=notice.model_copy(update={"actions": ()})))
        tell_model(desk, "The user undid their rewind or revert of", files)
    text = " ".join(["Undone.", *_restored(files), *warnings])
    desk.recorder.notice(text, "warning" if warnings else "good")
    await ask_about_conflicts(desk, undoing.id)


def tell_model(desk: Desk, what: str, paths: Sequence[str]) -> None:
    """For an idle chat. It is sent with the next message."""
    if paths:
        desk.recorder.record(Said(content=(tagged(note_for_model(desk, what, paths)),)))


def note_for_model(desk: Desk, what: str, paths: Sequence[str]) -> str:
    names = listed(paths, desk.workspace.display)
    return f"{what} {names}. Read such a file again before relying on it."


def tell_of_remains(desk: Desk, turn_ids: Sequence[str]) -> None:
    """The model must not take the files for what they were where its conversation now ends."""
    paths = sorted({real_path(row[0]) for row in desk.state.ledger.rows(turn_ids)})
    tell_model(desk, "The user removed later turns from this chat. Their changes remain in", paths)


async def _require_copies(desk: Desk, turn_id: str) -> None:
    """Where nothing can be restored, a rewind must not pass for one that worked."""
    ledger = desk.state.ledger
    turn_ids = ledger.turns_from(turn_id)
    prospect = await plan_restore(desk, ledger.rows(turn_ids))
    reasons = [*ledger.gaps(turn_ids), *limits_of(desk, prospect)]
    if reasons and not prospect.clean and not prospect.conflicts:
        raise UserError(f"No file can be rewound. {' '.join(reasons)} The chat alone can be.")


async def _rewind(desk: Desk, message: UserItem, turn_id: str, scope: RewindScope) -> str:
    ledger = desk.state.ledger
    restoration = Restoration(new_id("rewind"), ledger.turns_from(turn_id))
    withdraw_rewind_cards(desk)
    quoted = shortened(message.text, 60).removesuffix(".")
    sentences = [f'Rewound {_WHAT[scope]} to before "{quoted}".']
    files: list[str] = []
    warnings: list[str] = []
    if scope != "chat":
        files, warnings = await take_back(desk, restoration)
        warnings += ledger.gaps(restoration.turn_ids)
        sentences = sentences if files or scope == "both" else []
        sentences += _restored(files) or ["No file was changed."]
    if scope == "code":
        words = shortened(message.text, 200)
        since = "" if turn_id in desk.state.unsent else f', from "{words}" on,'
        tell_model(desk, f"The user took back your changes{since} in", files)
    else:
        await recut(desk, ChatCut(id=restoration.id, turn_id=turn_id))
        tell_of_remains(desk, restoration.turn_ids)
    if warnings or files or scope != "code":
        announce(desk, restoration.id, sentences, warnings)
    else:
        desk.recorder.notice("The files are as they were before that turn already.", keep=False)
    return restoration.id


def announce(desk: Desk, item_id: str, sentences: Sequence[str], warnings: Sequence[str]) -> None:
    """The notice has the id of what it tells of, which is how its buttons find that."""
    text = " ".join([*sentences, *warnings])
    can_fork = item_id in desk.state.ledger.cuts and desk.host.front is not None
    item = NoteItem(
        id=item_id,
        kind="notice",
        text=text,
        tone="warning" if warnings else "neutral",
        actions=(UNDO, EARLIER) if can_fork else (UNDO,),
    )
    desk.recorder.record(Noted(type="notice", text=text, item=item))


def _restored(files: Sequence[str]) -> list[str]:
    return [f"Restored {counted(len(files), 'file')}."] if files else []


def require_journal(desk: Desk) -> None:
    journal = desk.recorder.journal
    if journal is None:
        raise UserError("The chat was closed. Open it, and try again.")
    if journal.failure is not None:
        raise UserError(
            f"The chat cannot be rewound while it cannot be stored: {journal.failure.strerror}. "
            f"Make room in {desk.folder.path}."
        )


async def recut(desk: Desk, fact: ChatCut | CutUndone) -> None:
    """For an idle chat."""
    recorder, path = desk.recorder, desk.folder.journal
    try:
        # A job's end or a title can be recorded while the journal is being read.
        while True:
            size = path.stat().st_size
            new, _ = await to_thread.run_sync(replay, path, fact)
            if size == path.stat().st_size:
                break
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from error
    require_journal(desk)
    old = recorder.state
    # These can hold for this window alone, and are then not in the journal.
    new.mode, new.model, new.effort, new.review = old.mode, old.model, old.effort, old.review
    new.cards |= {card.id: card for card in old.cards.values() if card.kind == "trust"}
    recorder.record(fact)
    for event in list(_differences(old, new)):
        recorder.show(event)
    recorder.state = new
    recorder.refresh()


def _differences(old: ChatState, new: ChatState) -> Iterator[events.Event]:
    """Clients add a new item at the end, so all that follows the first new one is sent again."""
    staying = set()
    shown = (item_id for item_id in old.items if item_id in new.items)
    for was, now in zip(shown, new.items, strict=False):
        if was != now:
            break
        staying.add(now)
    for item_id in old.items:
        if item_id not in staying:
            yield events.ItemRemoved(item_id=item_id)
    for item in new.items.values():
        if item.id not in staying or item != old.items[item.id]:
            yield events.ItemUpdated(item=item)
    for card_id in old.cards.keys() - new.cards.keys():
        yield events.CardClosed(card_id=card_id)
    for card in new.cards.values():
        if card.id not in old.cards:
            yield events.CardOpened(card=card)
    yield events.PlanUpdated(steps=new.steps, version=new.plan_version)
    yield events.TodosUpdated(todos=new.todos)
