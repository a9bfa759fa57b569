"""One turn of the main agent, from the user's message to its receipt."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.turn_end import advise_stop, advise_turn_end
from zengine_lsp.engine.advice.turn_start import advise_turn_start
from zengine_lsp.engine.agent.loop import run_agent
from zengine_lsp.engine.agent.lost_hooks import confirm_lost_hooks
from zengine_lsp.engine.agent.openings import TurnOpening
from zengine_lsp.engine.agent.receipt import close_turn
from zengine_lsp.engine.agent.stopping import StopPolicy
from zengine_lsp.engine.agent.subagents import SubagentLauncher
from zengine_lsp.engine.agent.verification import Verifier
from zengine_lsp.engine.calls.scheduler import scheduler_for
from zengine_lsp.engine.calls.steps import Steps
from zengine_lsp.engine.calls.toolset import lookups_of
from zengine_lsp.engine.plan.editing import PlanEditor
from zengine_lsp.engine.plan.enforcing import guard_running, release_jobs
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.prompt.briefing import Briefing
from zengine_lsp.engine.prompt.messages import MessageBuilder
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.queue import MessageQueue
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.engine.scopes.model_names import model_named
from zengine_lsp.engine.scopes.trust import refresh_library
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
    """It is the main agent's `AgentPolicy`."""

    def __init__(
        self,
        agent: Agent,
        queue: MessageQueue,
        opening: TurnOpening,
        on_accepted: Callable[[], None],
        prepare_workspace: Callable[[], Awaitable[None]],
    ) -> None:
        """The turn is on record once this returns. Its owner then calls `run` and `close`."""
        self._agent = agent
        self._opening = opening
        self._on_accepted = on_accepted
        self._prepare_workspace = prepare_workspace
        self._started = time.monotonic()
        self._scope = anyio.CancelScope()
        self._winding_up = anyio.CancelScope()
        self._stopped_by: Ending | None = None
        self._is_withheld = agent.hooks.checks_prompts or opening.recheck is not None
        """A message that its hooks have not passed is never sent, not even with a later one."""
        turn = self.state = _first_state(agent, opening)
        tracker = self.tracker = PlanTracker(turn, opening.plan)
        editor = self.editor = PlanEditor(turn, tracker)
        self._scheduler = scheduler_for(
            turn, tracker, Steps(turn, tracker, editor), SubagentLauncher(turn, tracker).tools
        )
        call_tool = self._scheduler.call_tool
        self._verifier = Verifier(turn, call_tool)
        self._messages = MessageBuilder(turn, tracker, queue, call_tool)
        self._briefing = Briefing(turn)
        self._stopping = StopPolicy(turn, tracker, editor, self._verifier)
        agent.chat.permissions.lend(opening.command.rules if opening.command else ())
        agent.recorder.live.activity = "Thinking"
        item = self._messages.item_of(opening.request, steering=False)
        agent.recorder.record(TurnStarted(turn_id=turn.turn_id, item=item))
        tracker.update(opening.plan)

    @property
    def is_stopping(self) -> bool:
        return self._stopped_by is not None

    async def run(self) -> Ending:
        try:
            ending = await self._work()
        finally:
            with self._winding_up:
                await release_jobs(self.state)
        with anyio.CancelScope(shield=True):
            try:
                await self.editor.end_pause()
                await self._verifier.settle()
                await advise_stop(self.state, ending)
            except Exception:
                logger.exception("A turn could not be wound up")
        return self._stopped_by or ending

    def stop(self, ending: Ending) -> None:
        """End the model's stream, every running call and any wait for the user."""
        self._stopped_by = ending
        self._scope.cancel()
        self._winding_up.cancel()

    def close(self, ending: Ending) -> None:
        chat, tracker = self._agent.chat, self.tracker
        tracker.update(progress.settle(tracker.plan, is_complete=ending.outcome == "completed"))
        # A cancel gives up the request, but not what the user removed from its plan.
        goes_on = ending.outcome != "cancelled" or bool(tracker.plan.vetoes)
        if ending.outcome != "completed" and goes_on and not self._is_withheld:
            chat.recorder.record(Carried(words=tuple(self.state.words), plan=tracker.plan))
        is_by_user = ending.outcome in ("cancelled", "interrupted")
        list_pending = not is_by_user and chat.mode != "plan"
        incidents = [*self.state.incidents, *tracker.incidents(list_pending)]
        live = chat.recorder.live
        live.turn_model = live.turn_effort = None
        chat.permissions.lend(())
        seconds = time.monotonic() - self._started
        close_turn(chat, ending, incidents, seconds, self._verifier.settlement)
        advise_turn_end(self.state)

    async def before_request(self) -> None:
        self.editor.reworded.clear()
        await guard_running(self.state, lambda: self.tracker.plan)
        await self._messages.deliver_steering()

    async def after_calls(self) -> None:
        turn = self.state
        if turn.ending is not None:
            return
        await self.editor.boundary(before_pass=False)
        self.tracker.reflect()
        has_todos = any(todo.status != "completed" for todo in self._agent.state.todos)
        wrote_todos = any(access.tool == "TodoWrite" for access in turn.done)
        if turn.rounds == _ROUNDS_BEFORE_TODO_REMINDER and not (has_todos or wrote_todos):
            turn.notes.append(notes.TODO_REMINDER)

    async def after_answer(self, answer: str) -> Ending | None:
        ending = await self._stopping.after_answer(answer)
        if self._opening.command is not None and ending is endings.COMPLETED:
            self._opening.command.on_answer(answer)
        return ending

    async def _work(self) -> Ending:
        with self._scope:
            try:
                if self._opening.recheck is not None:
                    await self._verifier.recheck(self._opening.recheck)
                    return self.state.ending or endings.COMPLETED
                connection = await self._begin()
                if isinstance(connection, Ending):
                    return connection
                return await run_agent(
                    self.state, connection, self._scheduler, self._briefing, self
                )
            except (ProviderError, UserError) as error:
                return endings.failed(str(error), can_continue=True)
            except Exception as error:
                logger.exception("A turn failed")
                return endings.failed(f"Z Engine met an error of its own: {error!r}")
        return self._stopped_by or endings.CANCELLED

    async def _begin(self) -> Connection | Ending:
        agent, request = self._agent, self._opening.request
        self.tracker.reflect()
        prefetched: Sequence[Content] = ()
        body: Sequence[Content] = ()
        try:
            await self._prepare_workspace()
            if (reason := await self._messages.objection_to(request.text)) is not None:
                self._is_withheld = True
                return endings.prompt_blocked(reason)
            self._is_withheld = False
            self._on_accepted()
            connection = await agent.connect(lambda: self.state.holds_up_steering)
            await refresh_library(agent.chat)
            await confirm_lost_hooks(agent)
            await self._scheduler.refresh_tools()
            body = await self._expand_command()
            git = self._briefing.ask_git()
            prefetched = await advise_turn_start(
                self.state, request.text, self._scheduler.call_tool
            )
            if prefetched:
                self.tracker.update(self.tracker.plan.but(is_primed=True))
            await self._briefing.begin(git)
        finally:
            # The request must be on record even if a cancel comes at once.
            if not self._is_withheld:
                await self._messages.tell(request, before=prefetched, after=body)
        return connection

    async def _expand_command(self) -> Sequence[Content]:
        if (command := self._opening.command) is None:
            return ()
        if command.model is not None:
            chat = self._agent.chat
            chat.recorder.live.turn_model = await model_named(chat, command.model)
        return await command.expand(self.state, self._scheduler.call_tool)


def _first_state(agent: Agent, opening: TurnOpening) -> TurnState:
    lookups = lookups_of(agent.workspace, agent.tool_names)
    turn = TurnState(new_id("turn"), agent, lookups, is_command=opening.command is not None)
    turn.hear(*opening.earlier_words)
    turn.ask_for(opening.request.text)
    turn.notes += opening.notes
    if opening.command is not None:
        turn.hear(opening.command.words)
    return turn
