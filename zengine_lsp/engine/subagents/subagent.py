"""One subagent, from its task to its report."""

from collections.abc import Callable
from copy import copy

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine import endings
from zengine_lsp.engine.arbiter import Arbiter
from zengine_lsp.engine.briefing import Briefing
from zengine_lsp.engine.compactor import Compactor
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.crew import Crew
from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.endings import Ending
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.mcp_access import McpAccess
from zengine_lsp.engine.state import Tally
from zengine_lsp.engine.streaming import stream_reply
from zengine_lsp.engine.subagents.bounds import LentExecutor, may_use
from zengine_lsp.engine.subagents.relay import Relay
from zengine_lsp.engine.toolbox import Source
from zengine_lsp.engine.wording import tokens
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import TextPart
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.store.records import Said
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.tools.wording import counted


class Subagent:
    def __init__(
        self,
        definition: AgentDefinition,
        parent: Course,
        lender: Executor,
        launch: Access,
        progress: Callable[[str], None],
        its_own: Callable[[Course, Executor], Source],
    ) -> None:
        """`its_own` gives the tool with which it starts subagents in its turn."""
        self._name = definition.name
        self._parent = parent
        self._relay = Relay(parent.desk.main.recorder, definition.name, progress)
        self._relay.state.turn = Tally(parent.turn_id)
        self._desk = _desk_for(definition, parent.desk, self._relay)
        course = Course(parent.turn_id, self._desk, parent.ground, list(parent.words))
        executor = LentExecutor(course, lender, launch)
        self._course = course
        self._crew = Crew(
            course, executor, its_own(course, executor), lambda tool: may_use(definition, tool)
        )
        self._arbiter = Arbiter(course, executor, self._crew)
        self._last_words = ""

    async def work(self, task: str, model: str | None) -> ToolOutput:
        self._relay.moment.turn_model = model
        self._relay.state.effort = self._parent.desk.state.effort
        try:
            ending = await self._go_round(task)
        except ProviderError as error:
            ending = endings.failed(str(error))
        finally:
            self._hand_over()
            with anyio.CancelScope(shield=True):
                await self._desk.shell.aclose()
        if ending.is_halt:
            self._parent.end(ending)
        usage = self._relay.state.usage
        spent = tokens(usage.prompt_tokens + usage.output_tokens)
        summary = f"{counted(self._relay.calls, 'call')}, {spent} tokens"
        if ending.incident is None:
            return ToolOutput(self._last_words or "The subagent made no report.", summary)
        text = f"The subagent did not finish. {ending.incident.text}\n\n{self._last_words}"
        return ToolOutput(text.rstrip(), f"not finished, {summary}", went_badly=True)

    async def _go_round(self, task: str) -> Ending:
        course, relay = self._course, self._relay
        course.requests.append(task)
        connection = await self._desk.connect()
        briefing = Briefing(course)
        await briefing.begin()
        relay.record(Said(content=(TextPart(text=task),)))
        # So that a summary repeats it word for word.
        relay.state.briefings["task"] = notes.subagent_task(task)
        while (ending := self._arbiter.before_request()) is None:
            await self._crew.catch_up()
            await briefing.catch_up()
            if course.notes:
                relay.record(Said(content=(notes.tagged("\n\n".join(course.notes)),)))
                course.notes.clear()
            course.rounds += 1
            reply = await stream_reply(course, connection)
            self._last_words = reply.message.text.strip() or self._last_words
            if reply.stop == "refused":
                return endings.MODEL_REFUSED
            if reply.message.calls:
                await self._crew.run(reply.message.calls)
            elif reply.stop == "cut":
                return endings.REPLY_CUT
            elif reply.stop == "paused":
                course.notes.append(notes.GO_ON)
            elif self._arbiter.asks_for_a_real_call(reply.message.text):
                continue
            elif not await self._arbiter.hooks_object(reply.message.text, self._name):
                return endings.COMPLETED
        return ending

    def _hand_over(self) -> None:
        """Its incidents go on the turn's receipt, or, if that is written already, after it."""
        parent, course = self._parent, self._course
        turn = parent.desk.main.state.turn
        parent.done += course.done
        for incident in course.incidents:
            text = f"{incident.text} ({self._name} subagent)"
            if turn is not None and turn.turn_id == parent.turn_id:
                parent.incidents.append(incident.model_copy(update={"text": text}))
            else:
                self._relay.notice(incident.text, "warning")


def _desk_for(definition: AgentDefinition, parent: Desk, relay: Relay) -> Desk:
    """It shares the chat's rules, hooks, jobs, checks and features."""
    desk = copy(parent)
    desk.recorder = relay
    desk.system = f"{prompt('subagent')}\n\n{definition.prompt}"
    desk.offered = {}
    desk.broker = parent.main.broker.labelled(f"Subagent {definition.name}")
    desk.hooks = parent.hooks.for_subagent(definition.guards)
    desk.compactor = Compactor(desk)
    desk.mcp = McpAccess(desk, lambda tool: may_use(definition, tool))
    desk.shell = parent.shell.twin()
    return desk
