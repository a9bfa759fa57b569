"""The actor that owns a chat. It never waits for a model, a tool or a person."""

from dataclasses import replace
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from zengine_lsp.engine.agent import openings
from zengine_lsp.engine.agent.openings import CommandRun, TurnOpening
from zengine_lsp.engine.agent.turn import Turn
from zengine_lsp.engine.calls.toolset import TOOL_NAMES, ground_of
from zengine_lsp.engine.chat.actions import take_click
from zengine_lsp.engine.chat.titles import LONGEST_TITLE, first_title, improve_title
from zengine_lsp.engine.commands.dispatch import is_slash_command, run_slash_command
from zengine_lsp.engine.plan.editing import read_plan_file
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.queue import MessageQueue, UserInput, heard, joined
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.rewind.controls import is_rewind_answer, resolve_rewind
from zengine_lsp.engine.rewind.rewind import edit_message, rewind
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.trust import refresh_settings
from zengine_lsp.protocol import commands
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import PlanResumed
from zengine_lsp.store.records import Chosen, Drafted, Titled
from zengine_lsp.text.wording import counted, shortened

IN_USE = "This chat is in use in another window. You can read it here, or fork it to go on."


class ChatActor:
    def __init__(self, desk: Desk, tasks: TaskGroup) -> None:
        self.desk = desk
        self.turn: Turn | None = None
        self._recorder = desk.recorder
        self._tasks = tasks
        self._steering = MessageQueue(desk.recorder)
        self._in_order = anyio.Lock(fast_acquire=True)
        self._idle = anyio.Event()
        self._idle.set()
        self._is_prompted = False
        """A message came between a cancel and the end of its turn, and is the next prompt."""
        self._is_closed = False
        self._compacted: anyio.Event | None = None

    @property
    def id(self) -> str:
        return self._recorder.chat_id

    async def handle(self, command: commands.Command) -> None:  # noqa: C901 (one case a command)
        """Raises `UserError` for a command that was refused. Such a command changes nothing."""
        if self._recorder.moment.read_only:
            raise UserError(IN_USE)
        if isinstance(command, commands.Cancel):
            # The other commands may be waiting for the editor, and a cancel waits for nothing.
            self.cancel()
            return
        async with self._in_order:
            match command:
                case commands.Submit() | commands.Interrupt():
                    await self.say(command)
                case commands.EditQueue():
                    self._steering.replace(command.queue)
                case commands.SetMode():
                    self.desk.host.configuration().require_mode(command.mode)
                    self.choose(Chosen(mode=command.mode))
                case commands.SetModel():
                    self.choose(Chosen(model=command.model.strip()))
                case commands.SetEffort():
                    self.choose(Chosen(effort=command.effort))
                case commands.Rename():
                    self._rename(command.title)
                case commands.Rewind():
                    await rewind(self, command.turn_id, command.scope)
                case commands.EditMessage():
                    await edit_message(self, command)
                case commands.ResolveCard():
                    await self._resolve(command)
                case commands.PausePlan():
                    self.pause()
                case commands.ResumePlan():
                    await self.resume()
                case commands.EditPlan():
                    await self._running("edit").review.edit(command)

    async def idle(self) -> None:
        await self._idle.wait()
        if self._compacted is not None:
            await self._compacted.wait()

    async def aclose(self) -> None:
        self._is_closed = True
        self.cancel()
        await self._idle.wait()
        await self.desk.background.aclose()
        await self.desk.hooks.session_ended()
        await self.desk.shell.aclose()

    def cancel(self) -> None:
        self._is_prompted = False
        if self.turn is not None:
            self.turn.stop(endings.CANCELLED)

    def choose(self, chosen: Chosen) -> None:
        self._recorder.record(chosen)
        self.desk.broker.withdraw_moot()

    def pause(self) -> None:
        self._running("pause").review.request_pause()

    async def resume(self) -> None:
        draft = self.desk.state.draft
        if self.turn is not None or draft is None:
            await self._running("resume").review.resume()
            return
        _, lines = await read_plan_file(self.desk.workspace, draft, TOOL_NAMES)
        steps = counted(len(lines), "step")
        self._recorder.notice(f"Your draft has {steps}. Type your request to run it.", keep=False)

    def compact(self, focus: str) -> None:
        """A turn that starts meanwhile waits for the summary before it sends a request."""
        done = self._compacted = anyio.Event()

        async def summarise() -> None:
            try:
                await self.desk.compactor.compact(await self.desk.connect(), focus)
            except UserError as error:
                self._recorder.notice(f"The chat was not summarised. {error}", "error")
            finally:
                done.set()

        self._recorder.notice("Summarising the chat so far.", keep=False)
        self.desk.background.start(summarise)

    def use_draft(self, path: Path | None) -> None:
        """Have the next request run the plan in this file, or, with None, no longer."""
        if self.desk.state.draft is not None:
            self._recorder.show(PlanResumed(uri=self.desk.state.draft.as_uri()))
        self._recorder.record(Drafted(path=str(path) if path else None))

    async def say(self, command: commands.Submit | commands.Interrupt) -> None:
        """For a caller that already runs in the chat's order."""
        utterance = heard(command.text, command.attachments)
        if is_slash_command(utterance.text):
            await run_slash_command(self, utterance.text, utterance.attachments)
        elif self.turn is None:
            await self.begin(utterance)
        else:
            self._steering.add(utterance)
            if isinstance(command, commands.Interrupt):
                self.turn.stop(endings.INTERRUPTED)
            self._is_prompted = self.turn.is_stopping

    async def begin(
        self, utterance: UserInput, *notes: str, command: CommandRun | None = None
    ) -> None:
        """Start a turn in an idle chat. The notes are for the model alone."""
        refresh_settings(self.desk)
        state, workspace = self.desk.state, self.desk.workspace
        draft = state.draft
        lines = (await read_plan_file(workspace, draft, TOOL_NAMES))[1] if draft else ()
        if self._is_closed:
            raise UserError("The chat was closed. Open it, and send the message again.")
        request = joined([*self._steering.take(), utterance])
        if draft is not None:
            self.use_draft(None)
        if lines:
            opening = openings.from_own_plan(request, lines, ground_of(workspace))
        elif state.carried is not None and utterance.text.rstrip(".").lower() == "continue":
            opening = openings.continued(request, state.carried)
        else:
            opening = openings.fresh(request, state, ground_of(workspace))
        self._start(replace(opening, notes=(*opening.notes, *notes), command=command))

    def _start(self, opening: TurnOpening) -> None:
        desk, text = self.desk, opening.request.text
        desk.broker.withdraw_offers()
        desk.attention.notices.clear()
        is_first = desk.state.title in (None, UNTITLED)
        if is_first:
            # A message that a hook blocks must not live on as the title.
            may_be_blocked = desk.hooks.checks_prompts
            self._recorder.record(Titled(title=UNTITLED if may_be_blocked else first_title(text)))

        def on_accepted() -> None:
            if is_first and desk.state.title == UNTITLED:
                self._recorder.record(Titled(title=first_title(text)))
            if is_first and (fast := desk.configuration.settings.model.fast) and text:
                desk.background.start(lambda: improve_title(desk, fast, text))

        if self._idle.is_set():
            self._idle = anyio.Event()
        self.turn = Turn(desk, self._steering, opening, on_accepted)
        self._tasks.start_soon(self._see_through, self.turn)

    async def _see_through(self, turn: Turn) -> None:
        ending = endings.CANCELLED
        try:
            ending = await turn.run()
        finally:
            self.turn = None
            turn.close(ending)
            state = self.desk.state
            # Words that missed the turn are the next message. After a cancel they wait.
            is_next = state.queue and (ending.outcome != "cancelled" or self._is_prompted)
            if is_next and self._may_start_queued():
                request = joined(self._steering.take())
                if state.carried is not None and ending.outcome != "cancelled":
                    self._start(openings.after_interrupt(request, state.carried, ending.outcome))
                else:
                    self._start(openings.fresh(request, state, ground_of(self.desk.workspace)))
            else:
                self._idle.set()

    def _may_start_queued(self) -> bool:
        try:
            refresh_settings(self.desk)
        except UserError as error:
            self._recorder.notice(f"{error}\nYour message waits, and goes with your next.", "error")
            return False
        return True

    async def _resolve(self, command: commands.ResolveCard) -> None:
        if is_rewind_answer(self.desk, command):
            await resolve_rewind(self, command)
            return
        if await take_click(self, command):
            return
        if command.action == "continue":
            refresh_settings(self.desk)
        card = self.desk.broker.resolve(command)
        carried = self.desk.state.carried
        if (card.kind, command.action) == ("continue", "continue") and carried is not None:
            request = joined([*self._steering.take(), UserInput("Continue")])
            self._start(openings.continued(request, carried))
        elif card.kind == "trust":
            self.desk.trust_cards.answer(card.id, command.action)
            self.desk.reload_rules()

    def _rename(self, title: str) -> None:
        if not title.strip():
            raise UserError("A title cannot be empty. Type a few words.")
        self._recorder.record(Titled(title=shortened(title, LONGEST_TITLE * 2)))

    def _running(self, verb: str) -> Turn:
        if self.turn is None:
            raise UserError(f"No turn is running, so there is no plan to {verb}.")
        return self.turn
