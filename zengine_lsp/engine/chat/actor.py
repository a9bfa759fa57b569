"""The actor that owns a chat. It never waits for a model, a tool or a person.

Rewinds, buttons and slash commands are imported on first use, as a turn needs none of them.
"""

from functools import partial
from pathlib import Path
from typing import Protocol

import anyio

from zengine_lsp.context.notes import tagged
from zengine_lsp.engine.agent import openings
from zengine_lsp.engine.agent.openings import CommandRun, Recheck, TurnOpening
from zengine_lsp.engine.agent.turn import Turn
from zengine_lsp.engine.calls.toolset import lookups_of
from zengine_lsp.engine.chat.titles import LONGEST_TITLE, first_title, improve_title
from zengine_lsp.engine.commands.form import is_slash_command
from zengine_lsp.engine.plan.editing import read_plan_file
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.queue import MessageQueue, UserInput, heard, joined
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.engine.scopes.client import ClientUi
from zengine_lsp.engine.scopes.trust import refresh_settings
from zengine_lsp.engine.worktrees.lifecycle import prepare_worktree
from zengine_lsp.protocol import commands
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.events import PlanResumed
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.tools import TOOL_NAMES
from zengine_lsp.store.records import Chosen, Drafted, Said, Titled
from zengine_lsp.text.wording import counted, shortened

IN_USE = "This chat is in use in another window. You can read it here, or fork it to go on."


class OtherChats(Protocol):
    async def open(self) -> "ChatActor": ...

    async def fork(self, chat_id: str, turn_id: str | None, cut_id: str | None) -> "ChatActor": ...


class ChatActor:
    def __init__(self, agent: Agent, others: OtherChats) -> None:
        self.agent = agent
        self.chat = agent.chat
        self.turn: Turn | None = None
        self._others = others
        self._recorder = agent.recorder
        self._queue = MessageQueue(agent.recorder)
        self._plan_file: Path | None = None
        """The plan for the next request, as the command line names it."""
        self._in_order = anyio.Lock(fast_acquire=True)
        self._idle = anyio.Event()
        self._idle.set()
        self._is_prompted = False
        """A message came between a cancel and the end of its turn, and is the next prompt."""
        self._is_closed = False
        self._inherited_mode: Mode | None = None
        self._compacted: anyio.Event | None = None

    @property
    def id(self) -> str:
        return self._recorder.chat_id

    @property
    def is_unused(self) -> bool:
        """It holds no message and no draft, and no command is on its way through it."""
        is_busy = self.turn is not None or self._in_order.locked()
        return not (is_busy or self.chat.state.items or self.chat.state.draft)

    async def handle(self, command: commands.Command) -> None:  # noqa: C901 (one case a type)
        """Raises `UserError` for a command that was refused. Such a command changes nothing."""
        self.require_writable()
        if isinstance(command, commands.Cancel):
            # The other commands may be waiting for the editor, and a cancel waits for nothing.
            self.cancel()
            return
        async with self._in_order:
            match command:
                case commands.Submit() | commands.Interrupt():
                    await self.say(command)
                case commands.EditQueue():
                    self._queue.replace(command.queue)
                    self._hold(None)
                case commands.HoldQueued():
                    self._hold(command.message_id)
                case commands.StopJob():
                    self._stop_job(command.job_id)
                case commands.SetMode():
                    self.chat.project.setup.load().require_mode(command.mode)
                    self.choose(Chosen(mode=command.mode))
                case commands.SetModel():
                    self.choose(Chosen(model=command.model.strip()))
                case commands.SetEffort():
                    self.choose(Chosen(effort=command.effort))
                case commands.Rename():
                    self._rename(command.title)
                case commands.Rewind():
                    from zengine_lsp.engine.rewind.rewind import rewind

                    await rewind(self, command.turn_id, command.scope)
                case commands.EditMessage():
                    from zengine_lsp.engine.rewind.rewind import edit_message

                    await edit_message(self, command)
                case commands.ResolveCard():
                    from zengine_lsp.engine.chat.actions import press

                    await press(self, command)
                case commands.PausePlan():
                    self.pause()
                case commands.ResumePlan():
                    await self.resume()
                case commands.EditPlan():
                    await self.edit_plan(command)

    async def idle(self) -> None:
        await self._idle.wait()
        if self._compacted is not None:
            await self._compacted.wait()

    def shut_down(self) -> None:
        """The process is ending. The user did not give up the turn, so it can be continued."""
        self._is_closed = True
        if self.turn is not None and not self.turn.is_stopping:
            self.turn.stop(endings.CRASHED)

    async def aclose(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.cancel()
        await self._idle.wait()
        await self.chat.aclose()
        await self.agent.shell.aclose()

    def require_writable(self) -> None:
        if self._recorder.live.read_only:
            raise UserError(IN_USE)

    async def prepare_run(
        self, mode: Mode | None, plan_file: Path | None, allowed: tuple[str, ...]
    ) -> None:
        chat = self.chat
        chat.setup.configuration.require_readable()
        chat.setup.configuration.require_mode(mode)
        # A missing model is a fault of the set-up, not a failed turn.
        await chat.connect()
        self._plan_file = plan_file
        self._recorder.live.window_mode = mode or chat.settings.permissions.mode
        self._recorder.refresh()
        if allowed:
            chat.permissions.grant(allowed)

    def tell_model(self, note: str) -> None:
        if self.turn is not None:
            self.turn.state.notes.append(note)
        else:
            self._recorder.record(Said(content=(tagged(note),)))

    async def show_new_chat(self) -> None:
        self._editor().show_chat((await self._others.open()).id)

    async def show_fork(self, turn_id: str | None, cut_id: str | None) -> None:
        self._editor().show_chat((await self._others.fork(self.id, turn_id, cut_id)).id)

    def continue_turn(self, answer: ResolveCard) -> None:
        """Take an answer to the Continue card."""
        carried = self.chat.state.carried if answer.action == "continue" else None
        if carried is not None:
            refresh_settings(self.chat)
        self.chat.cards.resolve(answer)
        if carried is not None:
            request = joined([*self._queue.take(), UserInput("Continue")])
            self._start(openings.continued(request, carried))

    def cancel(self) -> None:
        self._is_prompted = False
        if self.turn is not None:
            self.turn.stop(endings.CANCELLED)

    def choose(self, chosen: Chosen) -> None:
        if chosen.mode is not None:
            self.chat.choose_mode(chosen.mode)
        else:
            self._recorder.record(chosen)
        self.chat.cards.withdraw_moot()

    def start_in_last_mode(self) -> None:
        """For a new chat. The mode goes on record with the first turn."""
        if not self.chat.options.ends_with_turn and (mode := self.chat.last_mode.read()):
            self._recorder.live.window_mode = self._inherited_mode = mode
            self._recorder.refresh()

    def pause(self) -> None:
        self._running("pause").editor.request_pause()

    async def edit_plan(self, command: commands.EditPlan) -> None:
        await self._running("edit").editor.edit(command)

    async def resume(self) -> None:
        draft = self.chat.state.draft
        if self.turn is not None or draft is None:
            await self._running("resume").editor.resume()
            return
        _, lines = await read_plan_file(self.chat.workspace, draft, TOOL_NAMES)
        steps = counted(len(lines), "step")
        self._recorder.notice(f"Your draft has {steps}. Type your request to run it.", keep=False)

    def compact(self, focus: str) -> None:
        """A turn that starts meanwhile waits for the summary before it sends a request."""
        done = self._compacted = anyio.Event()

        async def summarise() -> None:
            try:
                await self.agent.compactor.compact(await self.chat.connect(), focus)
            except UserError as error:
                self._recorder.notice(f"The chat was not summarised. {error}", "error")
            finally:
                done.set()

        self._recorder.notice("Summarising the chat so far.", keep=False)
        self.chat.background.start(summarise)

    def use_draft(self, path: Path | None) -> None:
        """Have the next request run the plan in this file, or, with None, no longer."""
        if self.chat.state.draft is not None:
            self._recorder.show(PlanResumed(uri=self.chat.state.draft.as_uri()))
        self._recorder.record(Drafted(path=str(path) if path else None))

    async def say(self, command: commands.Submit | commands.Interrupt) -> None:
        """For a caller that already runs in the chat's order."""
        message = heard(command.text, command.attachments, command.editor)
        if is_slash_command(message.text):
            from zengine_lsp.engine.commands.dispatch import run_slash_command

            await run_slash_command(self, message)
        elif self.turn is None:
            await self.begin(message)
        else:
            self._queue.add(message)
            if isinstance(command, commands.Interrupt):
                self.turn.stop(endings.INTERRUPTED)
            self._is_prompted = self.turn.is_stopping
            if not self.turn.is_stopping:
                self._make_way()

    async def begin(
        self, message: UserInput, *notes: str, command: CommandRun | None = None
    ) -> None:
        """Start a turn in an idle chat. The notes are for the model alone."""
        refresh_settings(self.chat)
        state, workspace = self.chat.state, self.chat.workspace
        draft = self._plan_file or state.draft
        lines = (await read_plan_file(workspace, draft, TOOL_NAMES))[1] if draft else ()
        if self._is_closed:
            raise UserError("The chat was closed. Open it, and send the message again.")
        request = joined([*self._queue.take(), message])
        self._plan_file = None
        if state.draft is not None:
            self.use_draft(None)
        if lines:
            opening = openings.from_own_plan(request, lines, lookups_of(workspace))
        elif state.carried is not None and message.text.rstrip(".").lower() == "continue":
            opening = openings.continued(request, state.carried)
        else:
            opening = openings.fresh(request, state, lookups_of(workspace))
        self._start(replace(opening, notes=(*opening.notes, *notes), command=command))

    def recheck(self, request: Recheck) -> None:
        refresh_settings(self.chat)
        self._start(TurnOpening(UserInput(f"/{request.task}"), recheck=request))

    def _start(self, opening: TurnOpening) -> None:
        chat, text = self.chat, opening.request.text
        if self._inherited_mode is not None and chat.state.mode is None:
            self._recorder.record(Chosen(mode=self._inherited_mode))
        chat.permissions.warn_of_no_sandbox()
        chat.cards.withdraw_offers()
        chat.inbox.notices.clear()
        is_first = chat.state.title in (None, UNTITLED)
        if is_first:
            # A message that a hook blocks must not live on as the title.
            may_be_blocked = chat.hooks.checks_prompts
            self._recorder.record(Titled(title=UNTITLED if may_be_blocked else first_title(text)))

        def on_accepted() -> None:
            if is_first and chat.state.title == UNTITLED:
                self._recorder.record(Titled(title=first_title(text)))
            if is_first and (fast := chat.settings.model.fast) and text:
                chat.background.start(lambda: improve_title(chat, fast, text))

        if self._idle.is_set():
            self._idle = anyio.Event()
        self.turn = Turn(
            self.agent, self._queue, opening, on_accepted, partial(prepare_worktree, chat)
        )
        self.chat.project.services.tasks.start_soon(self._see_through, self.turn)

    async def _see_through(self, turn: Turn) -> None:
        ending = endings.CANCELLED
        try:
            ending = await turn.run()
        finally:
            self.turn = None
            turn.close(ending)
            # Words that missed the turn are the next message. After a cancel they wait.
            if not ((ending.outcome != "cancelled" or self._is_prompted) and self._start_queued()):
                self._idle.set()

    def _start_queued(self) -> bool:
        """Whether there was a message to start a turn with."""
        if self._is_closed or not self._recorder.steering or not self._may_start_queued():
            return False
        state, request = self.chat.state, joined(self._queue.take())
        outcome = state.last_outcome
        if state.carried is not None and outcome is not None and outcome != "cancelled":
            self._start(openings.after_interrupt(request, state.carried, outcome))
        else:
            self._start(openings.fresh(request, state, lookups_of(self.chat.workspace)))
        return True

    def _hold(self, message_id: str | None) -> None:
        """A message that is let go goes on as it would have, had it never been held."""
        was_held = self._recorder.held_id is not None
        self._queue.hold(message_id)
        if not was_held or message_id is not None:
            return
        if self.turn is not None:
            self._make_way()
        elif self.chat.state.last_outcome != "cancelled":
            self._start_queued()

    def _make_way(self) -> None:
        """Steering withdraws the card of a call that the turn waits on. Any other stays open."""
        self.chat.cards.withdraw_moot()
        if self._recorder.steering and self._recorder.status.phase == "waiting":
            text = "The agent reads your message once you have answered the card."
            self._recorder.notice(text, keep=False)

    def _stop_job(self, job_id: str) -> None:
        for job in self.chat.jobs.running:
            if job.id == job_id:
                job.scope.cancel()

    def _may_start_queued(self) -> bool:
        try:
            refresh_settings(self.chat)
        except UserError as error:
            self._recorder.notice(f"{error}\nYour message waits, and goes with your next.", "error")
            return False
        return True

    def _editor(self) -> ClientUi:
        if self.chat.project.ui is None:
            raise UserError("A second chat needs an editor. Open this chat in one, and fork it.")
        return self.chat.project.ui

    def _rename(self, title: str) -> None:
        if not title.strip():
            raise UserError("A title cannot be empty. Type a few words.")
        self._recorder.record(Titled(title=shortened(title, LONGEST_TITLE * 2)))

    def _running(self, verb: str) -> Turn:
        if self.turn is None:
            raise UserError(f"No turn is running, so there is no plan to {verb}.")
        return self.turn
