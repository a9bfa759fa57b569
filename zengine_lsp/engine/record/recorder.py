"""The one way that anything happens to a chat: append to the journal, fold, then publish."""

import secrets
from collections.abc import Callable

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import LiveStatus, status_of
from zengine_lsp.protocol.events import Delta, Event, Noted, StatusChanged
from zengine_lsp.protocol.items import NoteItem, Tone
from zengine_lsp.protocol.status import Snapshot
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.store.journal import Journal, decode, encode
from zengine_lsp.store.records import Fact, Record, is_fact

Publish = Callable[[str, int, Event], None]
"""Takes a chat's id, the event's `seq` and the event. It must not block."""


def new_id(kind: str) -> str:
    return f"{kind}-{secrets.token_hex(5)}"


class Recorder:
    def __init__(
        self,
        chat_id: str,
        state: ChatState,
        moment: LiveStatus,
        journal: Journal | None,
        publish: Publish,
    ) -> None:
        self.chat_id = chat_id
        self.state = state
        self.moment = moment
        self.journal = journal
        self.keys = ApiKeys()
        self.on_notice: Callable[[NoteItem], None] = lambda _: None
        self._publish = publish
        self._seq = 0
        self.status = status_of(state, moment)

    def record(self, record: Record) -> None:
        line = encode(record)
        if (redacted := self.keys.redact(line)) != line:
            record = decode(redacted.encode("utf-8", "replace"))
        if self.journal is not None:
            self.journal.append(redacted)
        if is_fact(record):
            self.assume(record)
        else:
            self.show(record)

    def assume(self, fact: Fact) -> None:
        """Take up a fact that holds only until the chat is closed."""
        self.state.apply(fact)
        self.refresh()

    def show(self, event: Event) -> None:
        """Publish what is not worth keeping: a delta, or news that holds only for this window."""
        self.state.apply(event)
        self._send(event)
        if not isinstance(event, Delta):
            self.refresh()

    def notice(self, text: str, tone: Tone = "neutral", keep: bool = True) -> None:
        turn_id = self.state.turn.turn_id if self.state.turn else None
        item = NoteItem(id=new_id("notice"), kind="notice", text=text, tone=tone, turn_id=turn_id)
        event = Noted(type="notice", text=text, item=item)
        if keep:
            self.record(event)
        else:
            self.show(event)
        self.on_notice(item)

    def set_activity(self, activity: str | None) -> None:
        if activity != self.moment.activity:
            self.moment.activity = activity
            self.refresh()

    def refresh(self) -> None:
        """Publish the status, if it has changed."""
        status = status_of(self.state, self.moment)
        if status != self.status:
            self.status = status
            self._send(StatusChanged(status=status))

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
