"""The one way that anything happens to a chat: append to the journal, fold, then publish."""

import secrets
from collections.abc import Callable, Iterator

from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import LiveStatus, mode_of, status_of
from zengine_lsp.protocol.events import (
    CardClosed,
    CardOpened,
    Delta,
    Event,
    ItemRemoved,
    ItemUpdated,
    Noted,
    Outdated,
    PlanUpdated,
    StatusChanged,
    TodosUpdated,
)
from zengine_lsp.protocol.items import NoteItem, Tone
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.status import QueuedMessage, Snapshot
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.store.journal import Journal, decode, encode
from zengine_lsp.store.records import Record, is_fact

Publish = Callable[[str, int, Event], None]
"""Takes a chat's id, the event's `seq` and the event. It must not block."""


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(5)}"


class Recorder:
    def __init__(
        self,
        chat_id: str,
        state: ChatState,
        live: LiveStatus,
        keys: ApiKeys,
        journal: Journal | None = None,
        publish: Publish = lambda *_: None,
    ) -> None:
        self.chat_id = chat_id
        self.state = state
        self.live = live
        self.keys = keys
        self.journal = journal
        self.status = status_of(state, live)
        self.held_id: str | None = None
        """The queued message that the user is editing."""
        self._publish = publish
        self._observers: list[Callable[[Event], None]] = []
        self._history_observers: list[Callable[[], None]] = []
        self._warned: set[str] = set()
        self._seq = 0

    @property
    def settings(self) -> Settings:
        return self.live.settings

    @property
    def mode(self) -> Mode:
        return mode_of(self.state, self.live)

    @property
    def steering(self) -> tuple[QueuedMessage, ...]:
        """The queued messages that may go to the model."""
        return tuple(each for each in self.state.queue if each.id != self.held_id)

    def shown_id(self, item_id: str) -> str:
        """The id that an item of this recorder has in the chat's transcript."""
        return item_id

    def observe(self, observer: Callable[[Event], None]) -> None:
        """Have each event from now on passed to another part of the engine."""
        self._observers.append(observer)

    def observe_history(self, observer: Callable[[], None]) -> None:
        """Have another part told when the chat is rewound, or some of its files are."""
        self._history_observers.append(observer)

    def record(self, record: Record) -> None:
        line = encode(record)
        if (redacted := self.keys.redact_json(line)) != line:
            record = decode(redacted.encode("utf-8", "replace"))
        if self.journal is not None:
            self.journal.append(redacted)
        if not is_fact(record):
            self.show(record)
            return
        if record.type == "chosen" and record.mode is not None:
            self.live.window_mode = None
        self.state.apply(record)
        self.refresh()
        for observer in self._history_observers if record.type == "filesRestored" else ():
            observer()
        if record.type in ("filesChanged", "filesRestored", "changesKept"):
            self.revise(Outdated(type="changesOutdated"))

    def revise(self, event: CardOpened | Outdated) -> None:
        """Bring the screen up to date with what is no news to the rest of the engine."""
        self.state.apply(event)
        self._send(event)

    def show(self, event: Event) -> None:
        """Publish what is not worth keeping: a delta, or news that holds only for this window."""
        self.state.apply(event)
        self._send(event)
        if not isinstance(event, Delta):
            self.refresh()
            for observer in self._observers:
                observer(event)

    def notice(
        self, text: str, tone: Tone = "neutral", keep: bool = True, item_id: str | None = None
    ) -> None:
        """It takes the place of an earlier notice with the same `item_id`."""
        item_id = item_id or new_id("notice")
        turn_id = self.state.turn.turn_id if self.state.turn else None
        item = NoteItem(id=item_id, kind="notice", text=text, tone=tone, turn_id=turn_id)
        event = Noted(type="notice", text=text, item=item)
        if keep:
            self.record(event)
        else:
            self.show(event)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.notice(text, "warning", keep=False)

    def set_activity(self, activity: str | None) -> None:
        if activity != self.live.activity:
            self.live.activity = activity
            self.refresh()

    def refresh(self) -> None:
        """Publish the status, if it has changed."""
        status = status_of(self.state, self.live)
        if status != self.status:
            self.status = status
            self._send(StatusChanged(status=status))

    def refold(self, state: ChatState) -> None:
        """Go on from a new fold of the journal, as after a rewind, and have clients follow."""
        for event in list(_differences(self.state, state)):
            self._send(event)
        self.state = state
        self.refresh()
        for observer in self._history_observers:
            observer()

    def close_journal(self) -> None:
        journal, self.journal = self.journal, None
        if journal is not None:
            journal.close()

    def snapshot(self) -> Snapshot:
        state = self.state
        return Snapshot(
            seq=self._seq,
            status=self.status,
            items=tuple(state.items.values()),
            cards=tuple(state.cards.values()),
            steps=state.steps,
            plan_version=state.plan_version,
            todos=state.todos,
            queue=state.queue,
        )

    def _send(self, event: Event) -> None:
        self._seq += 1
        self._publish(self.chat_id, self._seq, event)


def _differences(old: ChatState, new: ChatState) -> Iterator[Event]:
    """Clients add a new item at the end, so all that follows the first new one is sent again."""
    staying = set()
    shown = (item_id for item_id in old.items if item_id in new.items)
    for was, now in zip(shown, new.items, strict=False):
        if was != now:
            break
        staying.add(now)
    for item_id in old.items:
        if item_id not in staying:
            yield ItemRemoved(item_id=item_id)
    for item in new.items.values():
        if item.id not in staying or item != old.items[item.id]:
            yield ItemUpdated(item=item)
    for card_id in old.cards.keys() - new.cards.keys():
        yield CardClosed(card_id=card_id)
    for card in new.cards.values():
        if card.id not in old.cards:
            yield CardOpened(card=card)
    yield PlanUpdated(steps=new.steps, version=new.plan_version)
    yield TodosUpdated(todos=new.todos)
