"""One turn: tell the model what is new, stream its reply, run its calls, and go round again."""

import logging
import time
from collections.abc import Callable, Sequence

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.turn_end import advise_stop, advise_turn_end
from zengine_lsp.engine.advice.turn_start import advise_turn_start
from zengine_lsp.engine.agent.model import stream_reply
from zengine_lsp.engine.agent.openings import TurnOpening
from zengine_lsp.engine.agent.receipt import close_turn
from zengine_lsp.engine.agent.stopping import StopPolicy
from zengine_lsp.engine.agent.subagents import Subagents
from zengine_lsp.engine.calls.scheduler import Crew
from zengine_lsp.engine.calls.toolset import ground_of
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.prompt.briefing import Briefing
from zengine_lsp.engine.prompt.messages import MessageBuilder
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.queue import MessageQueue
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.model_names import model_named
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning import progress
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import TurnStarted
from zengine_lsp.protocol.messages import Content
from zengine_lsp.providers.port import Connection, ProviderError
from zengine_lsp.store.records import Carried

_ROUNDS_BEFORE_TODO_REMINDER = 10

logger = logging.getLogger(__name__)


class Turn:
    def __init__(
        self,
        desk: Desk,
        steering: MessageQueue,
        opening: TurnOpening,
        on_accepted: Callable[[], None],
    ) -> None:
        """The turn is on record once this returns. Its owner then calls `run` and `close`."""
        self._on_accepted = on_accepted
        self._desk = desk
        self._opening = opening
        self._started = time.monotonic()
        self._scope = anyio.CancelScope()
        self._stopped_by: Ending | None = None
        course = self.course = TurnState(
            new_id("turn"), desk, ground_of(desk.workspace, desk.tool_names)
        )
        course.hear(*opening.earlier_words)
        course.ask_for(opening.request.text)
        course.notes += opening.notes
        if (command := opening.command) is not None:
            course.hear(command.words)
            desk.lend(command.rules)
            course.is_command = True
        executor = self.executor = PlanTracker(course, opening.plan)
        self._crew = Crew(course, executor, Subagents(course, executor).tools)
        self.review = self._crew.review
        self._telling = MessageBuilder(course, executor, steering, self._crew.errand)
        self._is_withheld = desk.hooks.checks_prompts
        """A message that its hooks have not passed is never sent, not even with a later one."""
        self._briefing = Briefing(course)
        self._arbiter = StopPolicy(course, executor, self._crew)
        desk.recorder.moment.activity = "Thinking"
        item = self._telling.item_of(opening.request, steering=False)
        desk.recorder.record(TurnStarted(turn_id=course.turn_id, item=item))
        executor.update(opening.plan)

    async def run(self) -> Ending:
        ending = await self._work()
        with anyio.CancelScope(shield=True):
            try:
                await self._crew.verifier.settle()
                await advise_stop(self.course, ending)
            except Exception:
                logger.exception("A turn could not be wound up")
        return self._stopped_by or ending

    async def _work(self) -> Ending:
        with self._scope:
            try:
                ending = await self._go_round()
                return self._stopped_by or ending
            except (ProviderError, UserError) as error:
                return self._stopped_by or endings.failed(str(error), can_continue=True)
            except Exception as error:
                logger.exception("A turn failed")
                return endings.failed(f"Z Engine met an error of its own: {error!r}")
        return self._stopped_by or endings.CANCELLED

    @property
    def is_stopping(self) -> bool:
        return self._stopped_by is not None

    def stop(self, ending: Ending) -> None:
        """End the model's stream, every running call and any wait for the user."""
        self._stopped_by = ending
        self._scope.cancel()

    def close(self, ending: Ending) -> None:
        executor = self.executor
        executor.update(progress.settle(executor.plan, is_complete=ending.outcome == "completed"))
        # A cancel gives up the request, but not what the user removed from its plan.
        goes_on = ending.outcome != "cancelled" or bool(executor.plan.vetoes)
        if ending.outcome != "completed" and goes_on and not self._is_withheld:
            self._desk.recorder.record(Carried(words=tuple(self.course.words), plan=executor.plan))
        is_by_user = ending.outcome in ("cancelled", "interrupted")
        list_pending = not is_by_user and self._desk.mode != "plan"
        incidents = [*self.course.incidents, *executor.incidents(list_pending)]
        seconds = time.monotonic() - self._started
        moment = self._desk.recorder.moment
        moment.turn_model = moment.turn_effort = None
        self._desk.lend(())
        close_turn(self._desk, ending, incidents, seconds, self._crew.verifier.verdict)
        advise_turn_end(self.course)

    async def _go_round(self) -> Ending:
        course = self.course
        connection = await self._begin()
        if isinstance(connection, Ending):
            return connection
        while (ending := self._arbiter.before_request()) is None:
            await self._crew.catch_up()
            await self._briefing.catch_up()
            self.review.reworded.clear()
            await self._telling.deliver_steering()
            course.rounds += 1
            reply = await stream_reply(course, connection)
            if reply.stop == "refused":
                return endings.MODEL_REFUSED
            if reply.message.calls:
                await self._crew.run(reply.message.calls)
                await self._after_batch()
            elif (ending := await self._arbiter.after_answer(reply)) is not None:
                if self._opening.command is not None and ending.outcome == "completed":
                    self._opening.command.on_answer(reply.message.text)
                return ending
        return ending

    async def _begin(self) -> Connection | Ending:
        desk, course, request = self._desk, self.course, self._opening.request
        self.executor.reflect()
        brought: Sequence[Content] = ()
        body: Sequence[Content] = ()
        try:
            if (reason := await self._telling.objection_to(request.text)) is not None:
                self._is_withheld = True
                return endings.prompt_blocked(reason)
            self._is_withheld = False
            self._on_accepted()
            connection = await desk.connect()
            await desk.read_library()
            await self._crew.catch_up()
            body = await self._expand_command()
            brought = await advise_turn_start(course, request.text, self._crew.errand)
            if brought:
                self.executor.update(self.executor.plan.but(is_primed=True))
            await self._briefing.begin()
        finally:
            # The request must be on record even if a cancel comes at once.
            if not self._is_withheld:
                await self._telling.tell(request, before=brought, after=body)
        return connection

    async def _expand_command(self) -> Sequence[Content]:
        if (command := self._opening.command) is None:
            return ()
        if command.model is not None:
            self._desk.recorder.moment.turn_model = await model_named(self._desk, command.model)
        return await command.expand(self.course, self._crew.errand)

    async def _after_batch(self) -> None:
        if self.course.ending is not None:
            return
        await self.review.boundary(before_pass=False)
        self.executor.reflect()
        has_todos = any(todo.status != "completed" for todo in self._desk.state.todos)
        wrote_todos = any(access.tool == "TodoWrite" for access in self.course.done)
        if self.course.rounds == _ROUNDS_BEFORE_TODO_REMINDER and not (has_todos or wrote_todos):
            self.course.notes.append(notes.TODO_REMINDER)
