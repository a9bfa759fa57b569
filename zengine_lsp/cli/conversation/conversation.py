"""The adapter itself: a chat's events go to the screen, and what the user does becomes commands."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup
from rich.console import RenderableType

from zengine_lsp.cli.conversation import help, pickers
from zengine_lsp.cli.conversation.cards import ConversationCards
from zengine_lsp.cli.conversation.completions import CompletionMenu
from zengine_lsp.cli.conversation.composer import Composer
from zengine_lsp.cli.conversation.dialogs import Dialogs
from zengine_lsp.cli.conversation.display import Display, Scrollback, Surroundings
from zengine_lsp.cli.conversation.editor import edit_file
from zengine_lsp.cli.conversation.keys import ChatKeys
from zengine_lsp.cli.conversation.plan_editing import edit_draft, edit_paused_plan
from zengine_lsp.cli.conversation.review import review_changes
from zengine_lsp.cli.conversation.status import status_line
from zengine_lsp.cli.conversation.view import ConversationView
from zengine_lsp.cli.terminal import drawing
from zengine_lsp.engine import Chat, Engine
from zengine_lsp.protocol import commands, events
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.queries import Choice, ChoicesParams, Completion, Completions, Picker
from zengine_lsp.system.paths import path_from_uri, real_path

_log = logging.getLogger(__name__)
_FRAME_SECONDS = 0.1
_MODE_SECONDS = 0.6
"""A mode that is only passed on the way to another must not let a waiting call through."""
_QUIET_BEFORE_EDITOR = 0.5
"""What is still being typed, such as a second Esc, is not meant for the editor."""
_AWAY_SECONDS = 30
_PICKERS: dict[str, Picker] = {"/mode": "mode", "/model": "model", "/effort": "effort"}


class Conversation:
    def __init__(
        self,
        engine: Engine,
        chat: Chat,
        scrollback: Scrollback,
        composer: Composer,
        tasks: TaskGroup,
    ) -> None:
        self.chat = chat
        self._engine = engine
        self._composer = composer
        self._tasks = tasks
        self._transcript = scrollback.new_transcript()
        self._view = ConversationView(chat, self._transcript)
        self._dialogs = Dialogs(composer)
        self._cards = self._cards_of(chat)
        self._menu = CompletionMenu(composer.buffer, self._complete, self._start)
        self._keys = ChatKeys(self, composer)
        around = Surroundings(
            progress=lambda rows: self._view.progress(rows, self._dialogs.front is not None),
            footer=self._footer,
            placeholder=self._placeholder,
            enter=self._enter,
            keys=self._keys.bindings(),
            first_keys=self._menu.keys(on_idle_tab=self.show_buttons),
        )
        self.display = Display(scrollback, self._transcript, composer, self._dialogs, around)
        self._in_order = anyio.Lock(fast_acquire=True)
        self._attachments: tuple[commands.Attachment, ...] = ()
        self._next_mode: Choice | None = None
        self._pause = anyio.CancelScope()

    async def run(self, prompt: str) -> None:
        self._show_chat()
        self._tasks.start_soon(self._animate)
        if prompt:
            self._start(self._await_engine)
            self._send_text(prompt)
        try:
            await self.display.run()
        finally:
            self._cards.close_all()

    # What the engine tells.

    def publish(self, chat_id: str, event: events.Event) -> None:
        if chat_id != self.chat.id:
            return
        self._view.show(event)
        match event:
            case events.CardOpened():
                self._cards.open(event.card)
            case events.CardClosed():
                self._dialogs.remove(event.card_id)
            case events.PlanPaused() if path := path_from_uri(event.uri):
                self._pause = anyio.CancelScope()
                self._start(partial(self._edit_plan, path, self._pause))
            case events.PlanResumed() if not self.display.is_lent:
                self._pause.cancel()
            case _:
                pass
        is_for_user = isinstance(event, events.CardOpened | events.TurnFinished)
        if is_for_user and self.display.seconds_without_key > _AWAY_SECONDS:
            self.display.ring()
        self.display.redraw()

    def show_chat(self, chat_id: str) -> None:
        self._switch_to(self._engine.chat(chat_id))

    def show_review(self, turn_id: str | None) -> None:
        self._start(
            partial(
                review_changes, self.chat, turn_id, self._dialogs, self._transcript, self._composer
            )
        )

    def offer_text(self, text: str) -> None:
        self._composer.put_back(text)

    def offer_attachments(self, attachments: tuple[commands.Attachment, ...]) -> None:
        self._attachments += attachments

    def tell(self, text: str, style: str = "dim") -> None:
        self._transcript.line(drawing.words(text, style))

    # What the keys do.

    @property
    def is_running(self) -> bool:
        return self.chat.turn_id is not None

    @property
    def has_queued(self) -> bool:
        return bool(self.chat.queue)

    def send_line(self, interrupt: bool = False) -> None:
        if self._composer.text.strip():
            self._send_text(self._composer.take(), interrupt)

    def escape(self, is_second: bool) -> None:
        front = self._dialogs.front
        if self.is_running and self._composer.text.strip():
            self.send_line()
        elif front is not None and front.card.document_uri and self._dialogs.is_armed:
            self._start(partial(self._edit_document, front.card))
        elif self.is_running and (self._view.is_pausing or self.chat.status.phase == "paused"):
            self.chat.cancel()
        elif self.is_running:
            self._view.is_pausing = True
            self._send(commands.PausePlan(chat_id=self.chat.id))
        elif front is not None and self._dialogs.is_armed:
            front.decline()
        elif is_second and front is None and self.chat.messages:
            self._send(commands.Submit(chat_id=self.chat.id, text="/rewind"))

    def stop(self) -> bool:
        """A message that is cleared away stays in the history."""
        if self.is_running:
            self.chat.cancel()
        elif self._composer.text:
            self._remember(self._composer.take())
        elif self._dialogs.is_own_in_front:
            self._dialogs.decline()
        else:
            return False
        return True

    def leave(self) -> None:
        self.display.close()

    def next_mode(self) -> None:
        self._start(self._cycle_mode)

    def show_buttons(self) -> None:
        if not self.is_running and self._dialogs.front is None:
            self._start(self._cards.press_button)

    def show_details(self) -> None:
        self._view.print_details()

    def edit_message(self) -> None:
        async def edit() -> None:
            path = self.chat.new_document("message.md", self._composer.text)
            if (text := await edit_file(self.display, path)) is not None:
                self._composer.take()
                self._composer.put_back(text.strip())

        self._start(edit)

    def take_back_queued(self) -> None:
        chat_id = self.chat.id

        async def take_back() -> None:
            if queue := self.chat.queue:
                # The hold is refused if the model has the message by now.
                await self.chat.send(commands.HoldQueued(chat_id=chat_id, message_id=queue[-1].id))
                await self.chat.send(commands.EditQueue(chat_id=chat_id, queue=queue[:-1]))
                self._composer.put_back(queue[-1].text)

        self._start(take_back)

    def _enter(self) -> None:
        chosen = self._menu.accept_if_meant()
        if chosen is None or chosen.insert.startswith("/"):
            self.send_line()

    # Messages and commands.

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await work()
            except UserError as error:
                self.tell(str(error), "red")
            except Exception:
                _log.exception("That failed, through a fault in Z Engine. The chat goes on.")
            self.display.redraw()

        self._tasks.start_soon(run)

    def _send(self, command: commands.Command) -> None:
        self._start(partial(self.chat.send, command))

    def _remember(self, text: str) -> None:
        self._composer.remember(self.chat.without_keys(text))

    def _send_text(self, text: str, interrupt: bool = False) -> None:
        """Text that is refused goes back on the line."""

        async def send() -> None:
            try:
                if not await self._run_own_command(text.strip()):
                    await self._submit(text, interrupt)
            except BaseException:
                self._composer.put_back(text)
                raise

        self._remember(text)
        self._start(send)

    async def _await_engine(self) -> None:
        """A request from the command line comes too soon for the MCP servers otherwise."""
        async with self._in_order:
            await self._engine.ready()

    async def _submit(self, text: str, interrupt: bool) -> None:
        async with self._in_order:
            if (unknown := await self._engine.unknown_command(text.strip())) is not None:
                raise UserError(unknown)
            await self._apply_next_mode()
            if await self._is_command(text.split()[0]):
                self._view.echo(text.strip())
            kind = commands.Interrupt if interrupt else commands.Submit
            attachments, self._attachments = self._attachments, ()
            try:
                await self.chat.send(kind(chat_id=self.chat.id, text=text, attachments=attachments))
            except UserError:
                self._attachments = attachments
                raise
        if text.strip().lower() == "/help":
            self._transcript.block(help.command_help())

    async def _is_command(self, word: str) -> bool:
        """A message may also start with a path."""
        if not word.startswith("/"):
            return False
        found = await self._engine.complete_message(word)
        return any(each.label.lower() == word.lower() for each in found.completions)

    async def _run_own_command(self, text: str) -> bool:
        """Whether the text is a command that the terminal answers itself."""
        name, _, words = text.partition(" ")
        match name.lower(), words:
            case "/exit" | "/quit", "":
                self.leave()
            case "/keys" | "?", "":
                self._transcript.block(help.key_help())
            case command, "" if command in _PICKERS:
                chosen = await pickers.pick_setting(self._dialogs, self.chat, _PICKERS[command])
                if chosen is not None:
                    await self._submit(f"{command} {chosen}", interrupt=False)
            case "/resume" | "/fork" | "/worktree" as command, _:
                if (chat := await self._other_chat(command, words)) is not None:
                    self._switch_to(chat)
            case _:
                return False
        return True

    async def _other_chat(self, command: str, words: str) -> Chat | None:
        if self.is_running:
            raise UserError(f"{command} waits until the turn has ended. Ctrl+C cancels it.")
        if command != "/resume" and words:
            raise UserError(f"{command} takes nothing after it. Type your request once it is open.")
        if command == "/fork":
            return await self._engine.fork(self.chat.id)
        if command == "/worktree":
            return await self._engine.open(in_worktree=True)
        others = [it for it in await self._engine.summaries(words) if it.chat_id != self.chat.id]
        if not others:
            raise UserError(f"This folder has no other chat{' with those words' if words else ''}.")
        chosen = await pickers.pick_chat(self._dialogs, others)
        return await self._engine.open(chosen) if chosen else None

    async def _complete(self, text: str) -> Completions:
        if self._dialogs.takes_text:
            return Completions(replace="", completions=())
        found = await self._engine.complete_message(text)
        own = [
            Completion(label=name, detail=summary, insert=f"{name} ")
            for name, summary in help.COMMANDS.items()
            if name.startswith(text.lower())
        ]
        rows = sorted([*found.completions, *own], key=lambda row: not row.label.startswith(text))
        return found.model_copy(update={"completions": tuple(rows)})

    async def _cycle_mode(self) -> None:
        """A mode that must be confirmed is left to `/mode`."""
        listed = await self.chat.choices(ChoicesParams(chat_id=self.chat.id, picker="mode"))
        modes = [each for each in listed.choices if each.confirm is None]
        now = self._next_mode.id if self._next_mode else self.chat.status.mode
        place = next((at for at, each in enumerate(modes) if each.id == now), -1)
        chosen = self._next_mode = modes[(place + 1) % len(modes)]
        self.display.redraw()
        await anyio.sleep(_MODE_SECONDS)
        if self._next_mode is chosen:
            await self._apply_next_mode()

    async def _apply_next_mode(self) -> None:
        chosen, self._next_mode = self._next_mode, None
        if chosen is not None:
            wanted = {"chat_id": self.chat.id, "mode": chosen.id}
            await self.chat.send(commands.SetMode.model_validate(wanted))

    # Cards and documents.

    def _cards_of(self, chat: Chat) -> ConversationCards:
        return ConversationCards(
            chat, self._dialogs, self._composer, self._start, self._edit_document
        )

    async def _edit_document(self, card: Card) -> None:
        path = path_from_uri(card.document_uri or "")
        if path is not None and (text := await edit_file(self.display, path)) is not None:
            self._engine.text_changed(real_path(path), text)

    async def _edit_plan(self, path: Path, pause: anyio.CancelScope) -> None:
        with pause:
            await self.display.typing_paused(_QUIET_BEFORE_EDITOR)
            if self.chat.paused_plan is None:
                await edit_draft(self.chat, self.display, path)
            else:
                lookups = self._engine.plan_environment(self.chat)
                await edit_paused_plan(self.chat, self.display, self._dialogs, path, lookups)

    # The screen.

    def _switch_to(self, chat: Chat) -> None:
        left, self.chat = self.chat, chat
        self._cards.close_all()
        self._cards = self._cards_of(chat)
        for line in help.farewell(left, self._engine.jobs().jobs):
            self.tell(line)
        self._start(partial(self._engine.close, left.id))
        self._transcript.forget()
        self._view = ConversationView(chat, self._transcript)
        self._transcript.block(drawing.divider(chat.status.title))
        self._show_chat()

    def _show_chat(self) -> None:
        self._view.replay()
        for card in self.chat.cards.values():
            self._cards.open(card)

    async def _animate(self) -> None:
        had_hint = False
        while True:
            await anyio.sleep(_FRAME_SECONDS)
            if had_hint or self.chat.status.phase == "working":
                self.display.redraw()
            had_hint = self._keys.hint is not None

    def _footer(self) -> RenderableType:
        if self._menu.is_open:
            return self._menu.draw()
        if self._keys.hint:
            return drawing.one_line((f"  {self._keys.hint}", "yellow"))
        status = self.chat.status
        if (mode := self._next_mode) is not None:
            status = status.model_copy(update={"mode": mode.id, "mode_label": mode.label})
        return status_line(status, len(self._engine.jobs().jobs))

    def _placeholder(self) -> str:
        if self._in_order.locked() and not self.is_running:
            return "One moment"
        if self._attachments:
            return "Say what to do with the text that you piped in"
        if self._dialogs.front is not None:
            return ""
        if self.chat.status.read_only:
            return "/fork goes on in a copy, and /resume in another chat"
        return "Type to steer" if self.is_running else "Type a request, / for commands, ? for keys"
