"""One open chat, as an adapter sees it: commands go in, and queries read it.

Each view and review is imported when it is first asked for, as a turn needs none of them.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.engine.record.item_actions import UNDO
from zengine_lsp.planning.plan import Plan
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.commands import Command
from zengine_lsp.protocol.items import Item, UserItem
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.plan import Step
from zengine_lsp.protocol.status import QueuedMessage, Snapshot, Status
from zengine_lsp.store.card_records import Suggestion

if TYPE_CHECKING:
    from zengine_lsp.protocol.queries import CardDiff, CardDiffParams, Choices, ChoicesParams, View
    from zengine_lsp.protocol.review import ChangeReview, DecideReview, LiveFile, SendComments


class Chat(Struct, frozen=True):
    _actor: ChatActor

    @property
    def id(self) -> str:
        return self._actor.id

    async def send(self, command: Command) -> None:
        """It never waits for a model, a tool or a person. A refusal raises `UserError`."""
        await self._actor.handle(command)

    def cancel(self) -> None:
        """As the `Cancel` command, for a caller that cannot await, such as a signal handler."""
        self._actor.cancel()

    async def idle(self) -> None:
        """Wait until no turn and no summary is running."""
        await self._actor.idle()

    async def decisions_traced(self) -> None:
        """Wait for the decision features that only record what they would have done."""
        await self._actor.chat.advisers.settled()

    async def prepare_run(
        self, mode: Mode | None, plan_file: Path | None = None, allowed: tuple[str, ...] = ()
    ) -> None:
        """Set the chat up for a run that nobody steers. Raises `UserError` for a faulty set-up.

        The mode holds only while the chat is open here, so Bypass never carries over unseen.
        """
        await self._actor.prepare_run(mode, plan_file, allowed)

    def snapshot(self) -> Snapshot:
        return self._actor.chat.recorder.snapshot()

    @property
    def status(self) -> Status:
        return self._actor.chat.recorder.status

    @property
    def turn_id(self) -> str | None:
        """That of the running turn."""
        return self._actor.turn.state.turn_id if self._actor.turn else None

    @property
    def items(self) -> Mapping[str, Item]:
        """The transcript, in order."""
        return self._actor.chat.state.items

    @property
    def last_item(self) -> Item | None:
        return next(reversed(self._actor.chat.state.items.values()), None)

    @property
    def cards(self) -> Mapping[str, Card]:
        return self._actor.chat.state.cards

    @property
    def steps(self) -> tuple[Step, ...]:
        return self._actor.chat.state.steps

    @property
    def queue(self) -> tuple[QueuedMessage, ...]:
        return self._actor.chat.state.queue

    @property
    def messages(self) -> list[UserItem]:
        """Those that began a turn, the oldest first."""
        from zengine_lsp.engine.rewind.rewind import messages_of

        return messages_of(self._actor.chat)

    @property
    def has_changes(self) -> bool:
        history = self._actor.chat.state.file_history
        return bool(history.rows(history.turns_from(None)))

    @property
    def has_worktree(self) -> bool:
        """Whether it has one that is not applied or discarded yet."""
        worktree = self._actor.chat.project.worktree
        return worktree is not None and worktree.exists

    @property
    def can_undo(self) -> bool:
        """Whether there is a rewind or a revert to undo."""
        return any(UNDO in item.actions for item in self.items.values())

    @property
    def plan_document(self) -> Path | None:
        """The file that a paused turn waits on, or the user's draft."""
        chat = self._actor.chat
        return chat.recorder.live.paused_on or chat.state.draft

    @property
    def paused_plan(self) -> Plan | None:
        turn = self._actor.turn
        return turn.tracker.plan if turn and self._actor.chat.recorder.live.paused_on else None

    @property
    def folder(self) -> Path:
        """Where the chat is stored."""
        return self._actor.chat.folder.path

    def without_keys(self, text: str) -> str:
        """The text with placeholders for the API keys, for a file that the adapter writes."""
        return self._actor.chat.recorder.keys.redact(text)

    def new_document(self, name: str, text: str) -> Path:
        """Write a page for the user to read, outside the project and with no API key in it."""
        return self._actor.chat.folder.new_document(name, self.without_keys(text))

    def has_suggestion_for(self, path: Path) -> bool:
        """Whether an open card was prompted by this file."""
        purposes = map(self._actor.chat.cards.purpose_of, self.cards)
        return any(isinstance(it, Suggestion) and str(path) in it.files for it in purposes)

    def context(self) -> View:
        from zengine_lsp.engine.views.context import context_view

        return context_view(self._actor.agent)

    async def choices(self, params: ChoicesParams) -> Choices:
        from zengine_lsp.engine.views import pickers

        return await pickers.choices(self._actor.chat, params)

    async def card_diff(self, params: CardDiffParams) -> CardDiff:
        from zengine_lsp.engine.views import pickers

        return await pickers.card_diff(self._actor.chat, params)

    async def review(self, turn_id: str | None) -> ChangeReview:
        """What one turn changed, or the whole chat."""
        from zengine_lsp.engine.rewind.review import review_of

        return await review_of(self._actor.chat, turn_id)

    async def live_file(self, uri: str) -> LiveFile:
        """The hunks to mark in one file's own buffer."""
        from zengine_lsp.engine.rewind.live_review import live_file

        return await live_file(self._actor.chat, uri)

    async def decide(self, decision: DecideReview) -> ChangeReview:
        from zengine_lsp.engine.rewind.review_decisions import decide

        self._actor.require_writable()
        return await decide(self._actor, decision)

    async def send_comments(self, comments: SendComments) -> None:
        from zengine_lsp.engine.rewind.review_decisions import comments_as_message

        await self.send(await comments_as_message(self._actor.chat, comments))
