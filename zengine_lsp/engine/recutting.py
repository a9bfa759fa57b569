"""Cuts a chat's conversation, or undoes a cut: folds the journal anew, and has clients follow."""

from collections.abc import Iterator

from anyio import to_thread

from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.replay import replay
from zengine_lsp.engine.state import ChatState
from zengine_lsp.protocol import events
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.checkpoint_records import ChatCut, CutUndone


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
