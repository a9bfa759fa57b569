"""A chat's open cards. A turn waits here for a person, so that the chat never has to."""

from collections.abc import Callable
from pathlib import Path

import anyio
from msgspec import Struct, field

from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.protocol.base import UserError, Value
from zengine_lsp.protocol.cards import Card, MarkdownPreview
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.events import CardClosed, CardOpened
from zengine_lsp.store.card_records import CardMeant, CardPurpose
from zengine_lsp.system.paths import path_from_uri, real_path
from zengine_lsp.workspace.changes import FileChange

_GONE = "That card is no longer open: it was answered, or the turn has moved on."


class _Wait(Struct):
    change: FileChange | None
    is_moot: Callable[[], bool]
    over: anyio.Event = field(default_factory=anyio.Event)
    answer: ResolveCard | None = None


class PendingCards(Struct, frozen=True):
    _recorder: Recorder
    attended: bool
    """Someone is there to answer."""
    _heading: str = ""
    _waits: dict[str, _Wait] = field(default_factory=dict)
    _unrecorded: dict[str, CardPurpose] = field(default_factory=dict)

    def labelled(self, label: str) -> "PendingCards":
        """The same cards, for a subagent whose questions say who is asking."""
        return replace(self, _heading=f"{label}: ")

    def is_awaited(self, card_id: str) -> bool:
        return card_id in self._waits

    def purpose_of(self, card_id: str) -> CardPurpose | None:
        """None for a card that a turn waits on."""
        return self._unrecorded.get(card_id) or self._recorder.state.purposes.get(card_id)

    async def ask(
        self,
        card: Card,
        change: FileChange | None = None,
        is_moot: Callable[[], bool] = lambda: False,
    ) -> ResolveCard | None:
        """Wait for the answer. None when nobody is there, or the question became moot."""
        if not self.attended or is_moot():
            return None
        wait = self._waits[card.id] = _Wait(change, is_moot)
        try:
            card = card.model_copy(update={"title": self._heading + card.title})
            self._recorder.record(CardOpened(card=card))
            await wait.over.wait()
        finally:
            self._close(card.id, None)
        return wait.answer

    def offer(self, card: Card, purpose: CardPurpose, keep: bool = True) -> None:
        """Open a card that nothing waits on. Without `keep`, it is gone when the chat closes."""
        if keep:
            self._recorder.record(CardMeant(card_id=card.id, purpose=purpose))
            self._recorder.record(CardOpened(card=card))
        else:
            self._unrecorded[card.id] = purpose
            self._recorder.show(CardOpened(card=card))

    def unrecorded(self) -> list[Card]:
        """The open cards that a new fold of the journal would not hold."""
        return [it for it in self._recorder.state.cards.values() if it.id in self._unrecorded]

    def check(self, answer: ResolveCard) -> None:
        """Raises `UserError` unless this answers an open card."""
        card = self._recorder.state.cards.get(answer.card_id)
        if card is None:
            raise UserError(_GONE)
        actions = [action.id for action in card.actions]
        if answer.action not in actions:
            raise UserError(
                f"This card has no action {answer.action!r}. Use one of: {', '.join(actions)}."
            )
        if answer.hunks is not None:
            count = len(self.change_of(card.id).hunks())
            if not set(answer.hunks) <= set(range(count)):
                raise UserError(f"This edit has {count} hunks. Count them from 0.")

    def resolve(self, answer: ResolveCard) -> None:
        """Close a card with its answer, and wake the turn if it waits for that."""
        self.check(answer)
        self._close(answer.card_id, answer)

    def change_of(self, card_id: str) -> FileChange:
        wait = self._waits.get(card_id)
        if wait is None:
            raise UserError(_GONE)
        if wait.change is None:
            raise UserError("This card proposes no edit, so it has no hunks.")
        return wait.change

    def follow_document(self, path: Path, text: str) -> None:
        """A card that comes with a document shows what the document holds now."""
        for card in list(self._recorder.state.cards.values()):
            document = path_from_uri(card.document_uri) if card.document_uri else None
            if document is None or real_path(document) != path or not text.strip():
                continue
            preview = MarkdownPreview(text=self._recorder.keys.redact(text.strip()))
            if preview != card.preview:
                self._recorder.revise(CardOpened(card=card.model_copy(update={"preview": preview})))

    def withdraw_moot(self) -> None:
        """Call it when the mode, the plan or the queue changes."""
        for card_id, wait in list(self._waits.items()):
            if wait.is_moot():
                self._close(card_id, None)

    def withdraw_offers(self, *purposes: type[Value]) -> None:
        """Close the cards that nothing waits on: all of them, or those with these purposes."""
        for card in list(self._recorder.state.cards.values()):
            is_meant = not purposes or isinstance(self.purpose_of(card.id), purposes)
            if not card.waiting and is_meant:
                self._close(card.id, None)

    def _close(self, card_id: str, answer: ResolveCard | None) -> None:
        if card_id in self._recorder.state.cards:
            closed = CardClosed(card_id=card_id, action=answer.action if answer else None)
            if self._unrecorded.pop(card_id, None) is None:
                self._recorder.record(closed)
            else:
                self._recorder.show(closed)
        if (wait := self._waits.pop(card_id, None)) is not None:
            wait.answer = answer
            wait.over.set()
