"""`zengine run`: one turn in the current folder."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import anyio

from zengine_lsp.cli.chats import environment_with, open_chat, use_model
from zengine_lsp.cli.exiting import CANCELLED, FAILED, STOPPED, discard_output
from zengine_lsp.cli.lasting import lasting
from zengine_lsp.cli.piped_text import PipedText
from zengine_lsp.cli.terminal.screens import JsonScreen, PlainScreen, Screen
from zengine_lsp.engine import Chat, RunOptions, run_engine
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import ResumePlan, Submit
from zengine_lsp.protocol.events import CardClosed, Event, Noted, TurnFinished
from zengine_lsp.system.terminal import on_ending_signal
from zengine_lsp.workspace.workspace import Workspace

_UNASKED = ("trust", "suggestion")
"""Cards that are no reason to hold a terminal, or to keep a finished run from ending."""
_SIGNS_OF_A_REPLY = ("textDelta", "reasoningDelta", "toolStarted")
_SECONDS_FOR_SHADOW = 1
"""After the turn, so that the trace has its last decisions."""


async def run_command(options: Namespace) -> int:
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    prompt = await PipedText().text() if options.prompt == "-" else options.prompt
    pipe = PipedText() if is_piped and options.prompt != "-" else None
    screen = choose_screen(options.json)
    # One word, such as "hi" or "continue", gives nothing to rank files by.
    is_one_word = prompt.isascii() and prompt.strip().isalpha() and options.plan is None
    run_options = RunOptions(
        attended=screen.can_ask,
        ends_with_turn=True,
        loads_on_demand=True,
        allow_late_steps=options.allow_late_steps,
        max_iterations=options.max_iterations,
    )
    runner, workspace = Runner(screen), Workspace((Path.cwd().resolve(),))
    environment, plan_file = (
        environment_with(options.model),
        options.plan and options.plan.resolve(),
    )
    async with run_engine(workspace, environment, runner.publish, run_options) as engine:
        with lasting():
            if plan_file is not None:
                await engine.check_plan_file(plan_file)
            chat = await open_chat(engine, options.latest, options.resume, options.worktree)
            await chat.prepare_run(options.mode, plan_file)
            await use_model(chat, options.model)
            if is_one_word:
                runner.at_first_reply(engine.start_indexing)
            else:
                engine.start_indexing()
            await engine.ready()
        if (unknown := await engine.unknown_command(prompt.strip())) is not None:
            raise UserError(unknown)
        return await runner.run(chat, prompt, pipe)


class Runner:
    """The terminal's adapter over a chat's commands and events."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._finished: TurnFinished | None = None
        self._news = anyio.Event()
        self._is_cancelled = False
        self._has_error = False
        self._failure: str | None = None
        self._asking = anyio.CancelScope()
        self._asked_id: str | None = None
        self._chat: Chat | None = None
        self._awaiting_reply: list[Callable[[], None]] = []

    def at_first_reply(self, start: Callable[[], None]) -> None:
        self._awaiting_reply.append(start)

    def publish(self, chat_id: str, seq: int, event: Event) -> None:
        if isinstance(event, TurnFinished):
            self._finished = event
        elif isinstance(event, Noted) and event.item.tone == "error" and self._chat is not None:
            self._has_error = True
        elif isinstance(event, CardClosed) and event.card_id == self._asked_id and not event.action:
            # It needs no answer any more, as when a sign-in has finished in the browser.
            self._asking.cancel()
        while self._awaiting_reply and event.type in _SIGNS_OF_A_REPLY:
            self._awaiting_reply.pop()()
        self._news.set()
        try:
            self._screen.show(chat_id, seq, event)
        except OSError as error:
            discard_output()
            # A broken pipe is no fault: whoever read the output has had enough, as `head` does.
            if not isinstance(error, BrokenPipeError):
                self._failure = f"The output cannot be written: {error.strerror}. Make room for it."
            self._cancel()

    async def run(self, chat: Chat, prompt: str, pipe: PipedText | None = None) -> int:
        """Returns the exit code."""
        piped = await pipe.in_time() if pipe else ()
        late: asyncio.Task[None] | None = None
        self._chat = chat
        on_ending_signal(self._cancel)
        try:
            await chat.send(Submit(chat_id=chat.id, text=prompt, attachments=piped))
            if pipe is not None and pipe.is_late:
                late = asyncio.create_task(self._pass_on_late_text(chat, pipe))
            while await self._attend(chat):
                pass
            with anyio.CancelScope() as self._asking:
                await chat.idle()
                with anyio.move_on_after(_SECONDS_FOR_SHADOW):
                    await chat.decisions_traced()
        finally:
            if late is not None:
                late.cancel()
            self._screen.close()
        if self._failure is not None:
            raise UserError(self._failure)
        if self._finished is None:
            # A command such as /compact starts no turn.
            if self._asking.cancelled_caught:
                return CANCELLED
            return FAILED if self._has_error else 0
        return _exit_code(self._finished)

    async def _pass_on_late_text(self, chat: Chat, pipe: PipedText) -> None:
        try:
            if (piped := await pipe.whole()) and chat.turn_id and not self._is_cancelled:
                text = "Here is the text that goes with my request."
                await chat.send(Submit(chat_id=chat.id, text=text, attachments=piped))
        except UserError as error:
            self._failure = str(error)
            self._cancel()

    async def _attend(self, chat: Chat) -> bool:
        """Do the one thing that the chat needs now. False once it is over."""
        cards = [card for card in chat.cards.values() if card.kind not in _UNASKED]
        if cards and self._screen.can_ask and not self._is_cancelled:
            self._asked_id = cards[0].id
            with anyio.CancelScope() as self._asking:
                await chat.send(await self._screen.ask(chat.id, cards[0]))
        elif chat.turn_id is None:
            return False
        elif chat.status.phase == "paused" and not self._is_cancelled:
            # The chat has plan review on, and there is no editor here to review in.
            await chat.send(ResumePlan(chat_id=chat.id))
        else:
            self._news = anyio.Event()
            await self._news.wait()
        return True

    def _cancel(self) -> None:
        self._is_cancelled = True
        self._asking.cancel()
        if self._chat is not None:
            self._chat.cancel()


def _exit_code(finished: TurnFinished) -> int:
    match finished.outcome:
        case "completed" if finished.badge == "failed":
            return FAILED
        case "completed":
            kinds = {incident.kind for incident in finished.incidents}
            return STOPPED if kinds & {"refused", "unfinished"} else 0
        case "failed":
            return FAILED
        case "stopped":
            return STOPPED
        case "cancelled" | "interrupted":
            return CANCELLED


def choose_screen(as_json: bool) -> Screen:
    if as_json:
        return JsonScreen()
    if not sys.stdout.isatty():
        return PlainScreen()
    from zengine_lsp.cli.terminal.live import TerminalScreen

    return TerminalScreen(can_ask=sys.stdin is not None and sys.stdin.isatty())
