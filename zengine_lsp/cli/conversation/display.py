"""The terminal itself: finished text goes to its scrollback, above a live part that is redrawn."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
from msgspec import Struct, field
from prompt_toolkit.application import get_app, in_terminal
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import (
    ConditionalKeyBindings,
    KeyBindings,
    KeyBindingsBase,
    KeyPressEvent,
    merge_key_bindings,
)
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, Dimension, FormattedTextControl, HSplit, Layout
from prompt_toolkit.layout import Window as Pane
from prompt_toolkit.layout.processors import (
    AfterInput,
    ConditionalProcessor,
    PasswordProcessor,
    TabsProcessor,
)
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.widgets import SearchToolbar
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.text import Text

from zengine_lsp.cli.conversation.composer import Composer
from zengine_lsp.cli.conversation.dialog import Dialog
from zengine_lsp.cli.conversation.dialogs import Dialogs
from zengine_lsp.cli.conversation.resizing import LendingApplication, Resizing, rewraps
from zengine_lsp.cli.terminal import drawing
from zengine_lsp.cli.terminal.transcript import PrintedTranscript
from zengine_lsp.protocol.cards import Card
from zengine_lsp.system.terminal import suspend
from zengine_lsp.text.display import without_escapes

CONTROL_ENTER = Keys.ControlF24
"""prompt-toolkit has no name for it, so it borrows that of a key that no keyboard has."""
ANSI_SEQUENCES.update(dict.fromkeys(("\x1b[13;5u", "\x1b[27;5;13~"), CONTROL_ENTER))
ANSI_SEQUENCES.update(dict.fromkeys(("\x1b[13;2u", "\x1b[27;2;13~"), Keys.ControlJ))

_MOST_DIFF_LINES = 40
_ESCAPE_SECONDS = 0.05
_MOST_CHOICES = 12
_TAB_COLUMNS = 4


class Surroundings(Struct, frozen=True):
    """What a chat adds to the line and the cards. Before there is one, nothing."""

    progress: Callable[[int], RenderableType] = lambda _rows: Group()
    """What goes above the cards, in at most so many rows."""
    footer: Callable[[], RenderableType] = Group
    placeholder: Callable[[], str] = str
    enter: Callable[[], None] = lambda: None
    keys: KeyBindingsBase = field(default_factory=KeyBindings)
    first_keys: KeyBindingsBase = field(default_factory=KeyBindings)
    """These come before those of the cards."""


class Scrollback:
    """What is to be printed waits for the next frame, and so also for an editor to close."""

    def __init__(self) -> None:
        self.console = drawing.new_console()
        self._waiting: list[RenderableType] = []

    def new_transcript(self) -> PrintedTranscript:
        return PrintedTranscript(self.print, _MOST_DIFF_LINES)

    def print(self, content: RenderableType) -> None:
        self._waiting.append(content)
        get_app().invalidate()

    def take(self, columns: int) -> list[str]:
        waiting, self._waiting = self._waiting, []
        return self.lines_of(Group(*waiting), columns) if waiting else []

    def lines_of(self, content: RenderableType, columns: int) -> list[str]:
        self.console.width = columns
        with self.console.capture() as captured:
            self.console.print(drawing.Safe(content), crop=False)
        return captured.get().split("\n")[:-1]


class Display:
    def __init__(
        self,
        scrollback: Scrollback,
        transcript: PrintedTranscript,
        composer: Composer,
        dialogs: Dialogs,
        surroundings: Surroundings,
    ) -> None:
        self.is_lent = False
        """An editor or the shell has the terminal."""
        self._scrollback = scrollback
        self._transcript = transcript
        self._composer = composer
        self._dialogs = dialogs
        self._around = surroundings
        self._above: list[str] = []
        self._below: list[str] = []
        self._body: tuple[Card, int, list[str]] | None = None
        self._printed: Card | None = None
        self._last_key_at = time.monotonic()
        self._app = LendingApplication(
            self._layout(),
            key_bindings=self._keys(),
            erase_when_done=True,
            min_redraw_interval=0.03,
            before_render=lambda _: self._prepare_frame(),
            after_render=lambda _: None if self._resizing.is_going_on else dialogs.drawn(),
        )
        self._resizing = Resizing(self._app, rewraps(os.environ))
        self._app.ttimeoutlen = self._app.timeoutlen = _ESCAPE_SECONDS
        # Asking where the cursor is, after each line that is printed, would gain nothing.
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
        self._app.key_processor.before_key_press += lambda _: self._key_coming()

    @property
    def seconds_without_key(self) -> float:
        return time.monotonic() - self._last_key_at

    async def run(self) -> None:
        """Until `close` is called, the task is cancelled, or the terminal is gone (`EOFError`)."""
        await self._app.run_async(set_exception_handler=False, handle_sigint=False)

    def close(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit()

    def redraw(self) -> None:
        self._app.invalidate()

    def ring(self) -> None:
        if not self.is_lent:
            self._app.output.bell()

    async def typing_paused(self, seconds: float) -> None:
        while (left := seconds - self.seconds_without_key) > 0:
            await anyio.sleep(left)

    @asynccontextmanager
    async def lent(self) -> AsyncIterator[None]:
        """Another program may use the terminal meanwhile."""
        async with in_terminal():
            self.is_lent, self._above = True, []
            try:
                yield
            finally:
                self.is_lent = False
                self._dialogs.look_again()

    def _layout(self) -> Layout:
        buffer, search = self._composer.buffer, SearchToolbar(backward_search_prompt="  Search: ")
        is_secret = Condition(lambda: bool(self._dialogs.front and self._dialogs.front.is_secret))
        placeholder = AfterInput(
            lambda: [("dim", self._dialogs.placeholder or self._around.placeholder())]
        )
        processors = [
            ConditionalProcessor(PasswordProcessor(), is_secret),
            TabsProcessor(_TAB_COLUMNS, char1=" ", char2=" "),
            ConditionalProcessor(placeholder, Condition(lambda: not buffer.text) & ~is_searching),
        ]
        line = Pane(
            BufferControl(
                buffer, [*processors], search_buffer_control=search.control, preview_search=True
            ),
            height=lambda: Dimension(min=1, max=self._most_line_rows()),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=lambda number, wraps: (
                "  " if number or wraps else [("bold ansicyan", f"{drawing.POINTER} ")]
            ),
        )
        whole = HSplit([_pane(lambda: self._above), line, search, _pane(lambda: self._below)])
        return Layout(whole, focused_element=line)

    def _keys(self) -> KeyBindingsBase:
        keys, buffer = KeyBindings(), self._composer.buffer

        @keys.add("enter")
        def _(event: KeyPressEvent) -> None:
            if buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
                buffer.delete_before_cursor()
                buffer.insert_text("\n")
            elif any(key.data.isprintable() for key in event.key_processor.input_queue if key.data):
                # More text came in the same instant: a paste that the terminal did not mark.
                buffer.insert_text("\n")
            elif not self._dialogs.enter():
                self._around.enter()

        @keys.add(Keys.BracketedPaste)
        def _(event: KeyPressEvent) -> None:
            self._composer.paste(event.data)

        @keys.add("backspace", filter=Condition(lambda: bool(self._composer.label_before_cursor)))
        def _(_event: KeyPressEvent) -> None:
            buffer.delete_before_cursor(len(self._composer.label_before_cursor))

        @keys.add("c-z")
        async def _(_event: KeyPressEvent) -> None:
            async with self.lent():
                suspend()

        keys.add("c-j")(lambda _: buffer.insert_text("\n"))
        keys.add("escape", "enter")(lambda _: buffer.insert_text("\n"))
        # An unknown key's code starts as Esc does, and must not pause or cancel the turn.
        keys.add("escape", "[")(lambda _: None)
        every = [keys, self._around.keys, self._dialogs.keys(), self._around.first_keys]
        return ConditionalKeyBindings(merge_key_bindings(every), ~is_searching)

    def _key_coming(self) -> None:
        self._last_key_at = time.monotonic()
        self._dialogs.key_coming()

    def _most_line_rows(self) -> int:
        return max(self._app.output.get_size().rows // 3, 1)

    def _prepare_frame(self) -> None:
        rows, columns = size = self._app.output.get_size()
        self._resizing.follow(size, self._above)
        if self._resizing.is_going_on and not self._app.is_done:
            self._above, self._below = [], []
            return
        lines_of, dialog = self._scrollback.lines_of, self._dialogs.front
        self._below = lines_of(self._around.footer(), columns)[: rows // 2]
        message = self._composer.buffer.text.expandtabs(_TAB_COLUMNS).split("\n")
        typed = sum(cell_len(it) // max(columns - 2, 1) + 1 for it in message)
        room = max(rows - len(self._below) - min(typed, self._most_line_rows()) - 2, 1)
        card = self._card_lines(dialog, room, columns) if dialog and not self._app.is_done else []
        left = room - len(card)
        progress = lines_of(self._around.progress(left), columns)[-left:] if left > 0 else []
        drawn, self._above = self._above, [*progress, *card, ""]
        # tmux wraps a row that was written over as if it still held its longest text.
        has_card_moved = bool(card) and len(drawn) != len(self._above)
        if (finished := self._scrollback.take(columns)) or has_card_moved:
            self._app.renderer.erase()
            self._app.output.write_raw("".join(f"{line}\r\n" for line in finished))

    def _card_lines(self, dialog: Dialog, room: int, columns: int) -> list[str]:
        """A card that is too tall or too wide is printed whole, and only its rows stay live."""
        lines_of, card, dialogs = self._scrollback.lines_of, dialog.card, self._dialogs
        if self._body is None or self._body[0] is not card or self._body[1] != columns:
            self._body = (card, columns, lines_of(drawing.card(card), columns))
        body, hint = self._body[2], drawing.one_line((f"  {dialogs.hint}", "dim"))
        for most in range(_MOST_CHOICES, 0, -1):
            drawn = dialog.draw(dialogs.is_armed, dialogs.pressed, most)
            choices = lines_of(Group(drawn, hint), columns)
            if len(choices) + 3 <= room:
                break
        is_wide = any(cell_len(without_escapes(line)) > columns for line in body)
        if card is self._printed or is_wide or len(body) + len(choices) + 2 > room:
            if card is not self._printed:
                self._printed = card
                self._transcript.block(drawing.card(card))
                self._transcript.skip_preview(card.preview)
            title = drawing.one_line((card.title, "bold yellow"), ("  (shown above)", "dim"))
            body = lines_of(title, columns)
        gap = [""] if len(body) > 1 else []
        return ["", *body, *gap, *choices][-room:]


def _pane(lines: Callable[[], list[str]]) -> Pane:
    control = FormattedTextControl(lambda: ANSI("\n".join(lines())))
    return Pane(control, height=lambda: Dimension.exact(len(lines())))


@asynccontextmanager
async def asking(scrollback: Scrollback, composer: Composer) -> AsyncIterator[Dialogs]:
    """For the questions that come before there is a chat. Ctrl+C raises `Left`."""
    dialogs, keys, scope = Dialogs(composer), KeyBindings(), anyio.CancelScope()
    keys.add("c-c")(lambda _: scope.cancel())
    keys.add("c-d", filter=Condition(lambda: not composer.text))(lambda _: scope.cancel())
    around = Surroundings(keys=keys, footer=Text)
    display = Display(scrollback, scrollback.new_transcript(), composer, dialogs, around)
    running = asyncio.create_task(display.run())
    running.add_done_callback(lambda _: scope.cancel())
    try:
        with scope:
            await anyio.lowlevel.checkpoint()
            yield dialogs
    finally:
        display.close()
        await running
    if scope.cancelled_caught:
        raise Left


class Left(Exception):
    """The user left before a chat was opened."""
