"""One turn: tell the model what is new, stream its reply, run its calls, and go round again."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine import endings
from zengine_lsp.engine.advice.turn_end import advise_stop, advise_turn_end
from zengine_lsp.engine.advice.turn_start import advise_turn_start
from zengine_lsp.engine.arbiter import Arbiter
from zengine_lsp.engine.attachments import attached_content, label_of, mentioned_files
from zengine_lsp.engine.briefing import Briefing
from zengine_lsp.engine.closing import close_turn
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.crew import Crew
from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.endings import Ending
from zengine_lsp.engine.errands import Errand
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.model_names import model_named
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.engine.rewind_actions import MESSAGE_ACTIONS
from zengine_lsp.engine.steering import Steering, Utterance
from zengine_lsp.engine.streaming import stream_reply
from zengine_lsp.engine.subagents.launching import Subagents
from zengine_lsp.engine.toolbox import ground_of
from zengine_lsp.engine.wording import shortened
from zengine_lsp.extensions.listing import agent_reminders
from zengine_lsp.planning import progress
from zengine_lsp.planning.plan import ANSWER, Plan
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated, TurnStarted
from zengine_lsp.protocol.items import UserItem
from zengine_lsp.protocol.messages import Content, TextPart
from zengine_lsp.providers.port import Connection, ProviderError
from zengine_lsp.store.records import Carried, Said

_ROUNDS_BEFORE_TODO_REMINDER = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Invocation:
    """A slash command that starts a turn."""

    words: str
    """What of its template counts as the user's own words."""
    expand: Callable[[Course, Errand], Awaitable[Sequence[Content]]]
    """Gives its body. Raising `UserError` fails the turn."""
    model: str | None = None
    rules: tuple[str, ...] = ()
    """Allow rules, for this turn only."""
    on_answer: Callable[[str], None] = lambda _: None
    """Takes the last reply of a turn that completed."""


@dataclass(frozen=True)
class Opening:
    """What a turn starts from."""

    request: Utterance
    plan: Plan = field(default_factory=Plan)
    earlier_words: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    command: Invocation | None = None


class Turn:
    def __init__(
        self, desk: Desk, steering: Steering, opening: Opening, on_accepted: Callable[[], None]
    ) -> None:
        """The turn is on record once this returns. Its owner then calls `run` and `close`."""
        self._on_accepted = on_accepted
        self._desk = desk
        self._steering = steering
        self._opening = opening
        self._started = time.monotonic()
        self._scope = anyio.CancelScope()
        self._stopped_by: Ending | None = None
        course = self.course = Course(
            new_id("turn"), desk, ground_of(desk.workspace, desk.tool_names)
        )
        course.hear(*opening.earlier_words)
        course.ask_for(opening.request.text)
        course.notes += opening.notes
        if (command := opening.command) is not None:
            course.hear(command.words)
            desk.lend(command.rules)
            course.is_command = True
        executor = self.executor = Executor(course, opening.plan)
        self._crew = Crew(course, executor, Subagents(course, executor).tools)
        self.review = self._crew.review
        self._is_blocked = False
        self._screened: set[str] = set()
        self._briefing = Briefing(course)
        self._arbiter = Arbiter(course, executor, self._crew)
        desk.recorder.moment.activity = "Thinking"
        item = self._user_item(opening.request, steering=False)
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
        if ending.outcome not in ("completed", "cancelled") and not self._is_blocked:
            self._desk.recorder.record(Carried(words=tuple(self.course.words), plan=executor.plan))
        is_by_user = ending.outcome in ("cancelled", "interrupted")
        list_pending = not is_by_user and self._desk.mode != "plan"
        incidents = [*self.course.incidents, *executor.incidents(list_pending)]
        seconds = time.monotonic() - self._started
        moment = self._desk.recorder.moment
        moment.turn_model = moment.turn_effort = None
        self._desk.lend(())
        close_turn(self._desk, ending, incidents, seconds, self._crew.verifier.verdict)
        advise_turn_end(self.course, ending)

    async def _go_round(self) -> Ending:
        course = self.course
        # A message that its hooks have not passed is never sent, even with a later one.
        self._is_blocked = True
        if (reason := await self._blocks(self._opening.request.text)) is not None:
            return endings.prompt_blocked(reason)
        self._is_blocked = False
        connection = await self._begin()
        while (ending := self._arbiter.before_request()) is None:
            await self._crew.catch_up()
            await self._briefing.catch_up()
            await self._deliver_steering()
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

    async def _begin(self) -> Connection:
        desk, course, opening = self._desk, self.course, self._opening
        self.executor.reflect()
        self._on_accepted()
        brought: list[Content] = []
        body: Sequence[Content] = ()
        try:
            connection = await desk.connect()
            await desk.read_library()
            await self._crew.catch_up()
            if opening.command is not None:
                if opening.command.model is not None:
                    desk.recorder.moment.turn_model = await model_named(desk, opening.command.model)
                body = await opening.command.expand(course, self._crew.errand)
            brought = await advise_turn_start(course, opening.request.text, self._crew.errand)
            await self._briefing.begin()
        finally:
            # The request must be on record even if a cancel comes at once.
            await self._tell(opening.request, before=brought, after=body)
        return connection

    async def _blocks(self, text: str) -> str | None:
        """Why a `UserPromptSubmit` hook keeps a message back, if one does."""
        outcome = await self._desk.hooks.prompt_submitted(text)
        if outcome.ends_chain:
            return outcome.halt or outcome.block or "It gave no reason."
        self.course.notes += map(notes.from_hook, outcome.context)
        return None

    async def _screen_steering(self) -> None:
        """Words stay in the queue while their hooks run, so that a cancel does not lose them."""
        state = self._desk.state
        while new := [each for each in state.queue if each.id + each.text not in self._screened]:
            self._screened.add(new[0].id + new[0].text)
            if (reason := await self._blocks(new[0].text)) is not None:
                self._steering.replace([each for each in state.queue if each.id != new[0].id])
                told = f'A hook blocked your message "{shortened(new[0].text, 200)}": {reason}'
                self._desk.recorder.notice(told, "warning")

    async def _after_batch(self) -> None:
        if self.course.ending is not None:
            return
        await self.review.boundary(before_pass=False)
        self.executor.reflect()
        has_todos = any(todo.status != "completed" for todo in self._desk.state.todos)
        wrote_todos = any(access.tool == "TodoWrite" for access in self.course.done)
        if self.course.rounds == _ROUNDS_BEFORE_TODO_REMINDER and not (has_todos or wrote_todos):
            self.course.notes.append(notes.TODO_REMINDER)

    async def _deliver_steering(self) -> None:
        await self._screen_steering()
        queued = self._steering.take()
        plan = self.executor.plan
        if queued and not self.course.done and all(step.tool == ANSWER for step in plan.steps):
            # The turn has only talked so far, so a plan for these words is still up front.
            self.executor.update(plan.but(stage="drafting"))
        elif queued and plan.stage != "drafting":
            self.course.notes.append(notes.STEERED)
            self.executor.update(plan.but(stage="steered"))
        for utterance in queued:
            self.course.ask_for(utterance.text)
            item = self._user_item(utterance, steering=True)
            self._desk.recorder.record(ItemUpdated(item=item))
        await self._tell(*queued)

    async def _tell(
        self, *utterances: Utterance, before: Sequence[Content] = (), after: Sequence[Content] = ()
    ) -> None:
        """Add the engine's notes and the user's words to the message that is sent next."""
        desk, course = self._desk, self.course
        ended = (notes.job_ended(job.id, job.ending) for job in desk.jobs.take_unreported())
        named = (note for each in utterances for note in agent_reminders(each.text, desk.library))
        told = [*course.notes, *ended, *named]
        course.notes.clear()
        self.review.reworded.clear()
        content: list[Content] = [notes.tagged("\n\n".join(told))] if told else []
        content += before
        try:
            for utterance in utterances:
                files = mentioned_files(utterance.text, desk.workspace)
                content += await attached_content(
                    course, self._crew.errand, [*utterance.attachments, *files]
                )
        finally:
            # The words are on screen already, so a cancel must not keep them from the history.
            texts = [each.text for each in utterances if each.text.strip()]
            content += [TextPart(text=text) for text in texts]
            content += after
            if content:
                desk.recorder.record(Said(content=tuple(content)))

    def _user_item(self, utterance: Utterance, steering: bool) -> UserItem:
        labels = [label_of(each, self._desk.workspace) for each in utterance.attachments]
        return UserItem(
            id=new_id("user"),
            turn_id=self.course.turn_id,
            text=utterance.text,
            attachments=tuple(labels),
            steering=steering,
            actions=() if steering else MESSAGE_ACTIONS,
        )
