"""Where a turn waits for a person, so that the chat never has to."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field

import anyio

from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.events import CardClosed, CardOpened
from zengine_lsp.workspace.changes import FileChange

_GONE = "That card is no longer open: it was answered, or the turn has moved on."


@dataclass
class _Wait:
    change: FileChange | None
    is_moot: Callable[[], bool]
    over: anyio.Event = field(default_factory=anyio.Event)
    answer: ResolveCard | None = None


class PendingCards:
    def __init__(self, recorder: Recorder, attended: bool, on_wait: Callable[[Card], None]) -> None:
        self._recorder = recorder
        self._attended = attended
        self._on_wait = on_wait
        self._waits: dict[str, _Wait] = {}
        self._label = ""

    def labelled(self, label: str) -> "PendingCards":
        """The same broker, for a subagent whose cards say who is asking."""
        twin = copy(self)
        twin._label = f"{label}: "
        return twin

    def is_awaited(self, card_id: str) -> bool:
        return card_id in self._waits

    async def ask(
        self,
        card: Card,
        change: FileChange | None = None,
        is_moot: Callable[[], bool] = lambda: False,
    ) -> ResolveCard | None:
        """Wait for the answer. None when nobody is there, or the question became moot."""
        if not self._attended:
            return None
        wait = self._waits[card.id] = _Wait(change, is_moot)
        try:
            card = card.model_copy(update={"title": self._label + card.title})
            self._recorder.record(CardOpened(card=card))
            self._on_wait(card)
            await wait.over.wait()
        finally:
            self._close(card.id, None)
        return wait.answer

    def resolve(self, answer: ResolveCard) -> Card:
        """Close a card with its answer, and wake the turn if it waits for that."""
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
        self._close(card.id, answer)
        return card

    def change_of(self, card_id: str) -> FileChange:
        wait = self._waits.get(card_id)
        if wait is None:
            raise UserError(_GONE)
        if wait.change is None:
            raise UserError("This card proposes no edit, so it has no hunks.")
        return wait.change

    def withdraw_moot(self) -> None:
        """Call it when the mode or the plan changes."""
        for card_id, wait in list(self._waits.items()):
            if wait.is_moot():
                self._close(card_id, None)

    def withdraw_offers(self) -> None:
        for card in list(self._recorder.state.cards.values()):
            if not card.waiting:
                self._close(card.id, None)

    def _close(self, card_id: str, answer: ResolveCard | None) -> None:
        if card_id in self._recorder.state.cards:
            action = answer.action if answer else None
            self._recorder.record(CardClosed(card_id=card_id, action=action))
        if (wait := self._waits.pop(card_id, None)) is not None:
            wait.answer = answer
            wait.over.set()
