"""Stands in for the panel: keeps the current chat, and offers its controls as code actions."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio
from lsprotocol import types

from zengine_lsp.engine import Chat
from zengine_lsp.protocol import commands
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.editor import Compose
from zengine_lsp.protocol.events import Event, TurnStarted
from zengine_lsp.server.documents import OpenDocument
from zengine_lsp.server.plain.menus import Menus
from zengine_lsp.server.plain.modes import ModePicker
from zengine_lsp.server.plain.reviews import Reviews
from zengine_lsp.server.plain.view import ChatView
from zengine_lsp.server.plain.window import Window, command_action
from zengine_lsp.server.session import Session
from zengine_lsp.workspace.git.ignoring import repository_of


class PlainClient:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._window = Window(session.rpc)
        self.menus = Menus(session, self._window)
        self.reviews = Reviews(session, self._window)
        self._views: dict[str, ChatView] = {}
        self._current_id: str | None = None
        self._opening = anyio.Lock(fast_acquire=True)
        self._modes = ModePicker(session, self._window, self.menus)

    @property
    def is_in_use(self) -> bool:
        return not self._session.editor.options.panel

    @property
    def current(self) -> Chat | None:
        """Where a message goes: the chat that was last started, or that last began a turn."""
        return self._chat(self._current_id)

    @property
    def has_conversation(self) -> bool:
        return self.current is not None and bool(self.current.items)

    def is_transcript(self, path: Path) -> bool:
        """Or a review. Neither is a source file."""
        transcripts = (view.transcript.path for view in self._views.values())
        return path in transcripts or self.reviews.is_page(path)

    def switch_to(self, chat: Chat) -> None:
        self._current_id = chat.id
        self._window.tell(f"Your next message goes to: {chat.status.title}")

    def register(self) -> None:
        session = self._session
        handlers: dict[str, Callable[..., Awaitable[None]]] = {
            "send": self._send,
            "sendToNewChat": self._send_to_new_chat,
            "pick": self.menus.pick,
            "stop": partial(self._control, commands.Cancel),
            "pause": self._pause,
            "resume": partial(self._control, commands.ResumePlan),
            "showTranscript": self._show_transcript,
            "chooseMode": self._choose_mode,
            "newChat": self._new_chat,
            "newWorktreeChat": self._new_worktree_chat,
            "forkChat": self._fork,
            "replaceMessage": self._replace_message,
            "decide": self.reviews.decide,
            "sendComments": self.reviews.send_comments,
        }
        for name, handler in handlers.items():
            session.command(name, partial(self._window.telling_errors, handler))
        session.rpc.handle(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, self._cancel_progress)
        session.rpc.handle(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._window.configure)
        session.listeners.append(self._on_event)
        session.documents.listeners.append(self._on_document)

    def controls(self, context: types.CodeActionContext) -> list[types.CodeAction]:
        """What is offered in every file. An idle agent lights no bulb that nobody asked for."""
        if not self.is_in_use:
            return []
        current = self.current
        running = [chat for chat in self._session.engine.chats if chat.turn_id is not None]
        if context.trigger_kind == types.CodeActionTriggerKind.Automatic and not running:
            return []
        found = []
        if current is not None:
            found.append(command_action("Show the transcript", "showTranscript", current.id))
        for chat in running:
            status = chat.status
            which = "" if chat is current else f" ({status.title})"
            if status.phase == "paused":
                found.append(command_action(f"Resume{which}", "resume", chat.id))
            else:
                found.append(command_action(f"Pause and edit the plan{which}", "pause", chat.id))
            found.append(command_action(f"Stop{which}", "stop", chat.id))
        found.append(command_action("Change the mode", "chooseMode"))
        if current is not None and self.has_conversation:
            found += (command_action("New chat", "newChat"), *_ways_back(current))
        if repository_of(self._session.engine.workspace.root) is not None:
            found.append(command_action("New chat in a worktree", "newWorktreeChat"))
        return found

    def _chat(self, chat_id: str | None) -> Chat | None:
        return next((chat for chat in self._session.engine.chats if chat.id == chat_id), None)

    def _view(self, chat: Chat) -> ChatView:
        for view in list(self._views.values()):
            if view.chat.turn_id is None and view.chat not in self._session.engine.chats:
                self._views.pop(view.chat.id).close()
        if chat.id not in self._views:
            self._views[chat.id] = ChatView(self._session, self._window, self.menus, chat)
        return self._views[chat.id]

    def _on_event(self, chat_id: str, event: Event) -> None:
        if not self.is_in_use:
            return
        if isinstance(event, TurnStarted):
            self._current_id = chat_id
        if self._chat(chat_id) is not None:
            self._deliver(chat_id, event)
            return

        # The engine lists a chat only after its first events, and no longer during its last.
        async def deliver_later() -> None:
            self._deliver(chat_id, event)

        self._session.in_background(deliver_later)

    def _deliver(self, chat_id: str, event: Event) -> None:
        chat = self._chat(chat_id)
        view = self._views.get(chat_id) if chat is None else self._view(chat)
        # The transcript of a chat that is read-only here belongs to the window that has it.
        if view is not None and not view.chat.status.read_only:
            view.on_event(event)

    def _on_document(self, document: OpenDocument) -> None:
        for view in self._views.values():
            if not view.chat.status.read_only:
                view.transcript.on_document(document)

    def _cancel_progress(self, params: types.WorkDoneProgressCancelParams) -> None:
        for view in self._views.values():
            if view.progress is not None and view.progress.token == params.token:
                view.chat.cancel()

    async def _current_or_new(self) -> Chat:
        async with self._opening:
            chat = self.current or await self._session.engine.open()
            self._current_id = chat.id
        return chat

    async def _send(self, raw: object) -> None:
        message = Compose.model_validate(raw)
        chat = await self._current_or_new()
        if await self._modes.intercept(chat, message.text):
            return
        queued = len(chat.queue)
        await chat.send(
            commands.Submit(chat_id=chat.id, text=message.text, attachments=message.attachments)
        )
        if len(chat.queue) > queued:
            self._window.tell("Queued. The agent reads it after its current step.")

    async def _send_to_new_chat(self, raw: object) -> None:
        self._current_id = None
        await self._send(raw)

    async def _new_chat(self) -> None:
        self._current_id = None
        await self._current_or_new()
        self._window.tell("Your next message starts a new chat.")

    async def _new_worktree_chat(self) -> None:
        async with self._opening:
            chat = await self._session.engine.open(in_worktree=True)
            self._current_id = chat.id
        self._window.tell(f"Your next message starts a chat on the branch {chat.status.branch}.")

    async def _fork(self, chat_id: str) -> None:
        self.switch_to(await self._session.engine.fork(chat_id))

    async def _replace_message(self, raw: object) -> None:
        message, chat = Compose.model_validate(raw), await self._current_or_new()
        if not (earlier := chat.messages):
            raise UserError("This chat has no message to replace. Send it as a new one.")
        await chat.send(
            commands.EditMessage(
                chat_id=chat.id,
                turn_id=earlier[-1].turn_id or "",
                text=message.text,
                attachments=message.attachments,
            )
        )

    async def _control(
        self, kind: type[commands.Cancel | commands.ResumePlan], chat_id: str
    ) -> None:
        await self._session.engine.chat(chat_id).send(kind(chat_id=chat_id))

    async def _pause(self, chat_id: str) -> None:
        chat = self._session.engine.chat(chat_id)
        await chat.send(commands.PausePlan(chat_id=chat_id))
        if chat.status.phase != "paused":
            self._window.tell("The plan opens after the current step.")

    async def _show_transcript(self, chat_id: str) -> None:
        self._session.in_background(self._view(self._session.engine.chat(chat_id)).show_transcript)

    async def _choose_mode(self) -> None:
        self._modes.offer(await self._current_or_new())


def _ways_back(chat: Chat) -> list[types.CodeAction]:
    offers = {}
    if chat.has_changes:
        offers["Review the changes"] = "/changes"
    if chat.turn_id is None and chat.messages:
        offers["Rewind"] = "/rewind"
    if chat.turn_id is None and chat.can_undo:
        offers["Undo the last rewind or revert"] = "/rewind undo"
    if chat.turn_id is None and chat.has_worktree:
        offers["Apply the worktree to the checkout"] = "/apply"
        offers["Discard the worktree"] = "/discard"
    found = [
        command_action(title, "send", Compose(text=text, send=True).to_wire())
        for title, text in offers.items()
    ]
    if chat.status.branch is None:
        found.append(command_action("Fork the chat", "forkChat", chat.id))
    return found
