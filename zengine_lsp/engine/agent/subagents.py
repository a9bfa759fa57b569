"""What a subagent may do. It has no steps of its own, but the turn's vetoes bind it."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.routing import route_subagent
from zengine_lsp.engine.agent.model import stream_reply
from zengine_lsp.engine.agent.stopping import StopPolicy
from zengine_lsp.engine.agent.subagent_recorder import SubagentRecorder
from zengine_lsp.engine.calls.scheduler import Crew
from zengine_lsp.engine.calls.toolset import Source
from zengine_lsp.engine.history.compactor import Compactor
from zengine_lsp.engine.mcp_tools import McpTools
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.prompt.briefing import Briefing
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.state import TurnTotals
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.model_names import model_named
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.planning.binding import Binding, Bound, Refused, objection
from zengine_lsp.planning.plan import Plan, Veto
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.planning.vetoes import veto_in_doubt
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import TextPart
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.store.records import Said
from zengine_lsp.text.wording import counted, tokens
from zengine_lsp.tools.chat.agent import AgentArguments, AgentTool
from zengine_lsp.tools.tool import ToolContext, ToolError, ToolOutput

_MAIN_AGENT_ONLY = ("Plan", "AskUserQuestion", "ExitPlanMode")
_READ_ONLY = Refused(
    "Not run: you may only read. Say in your report what should be run or changed."
)


def may_use(definition: AgentDefinition, tool: str) -> bool:
    def is_among(names: tuple[str, ...]) -> bool:
        return any(name == tool or is_of_server(tool, name.removesuffix("__*")) for name in names)

    if tool in _MAIN_AGENT_ONLY or is_among(definition.disallowed_tools):
        return False
    if definition.tools is None:
        return True
    has_server = any(name.startswith("mcp__") for name in definition.tools)
    return is_among(definition.tools) or (tool == "LoadMcpTools" and has_server)


class LentExecutor(PlanTracker):
    """Judges by the plan of whoever started the subagent, and by the vetoes of later turns."""

    def __init__(self, course: TurnState, lender: PlanTracker, launch: Access) -> None:
        super().__init__(course, lender.plan)
        self._lender = lender
        self._launch = launch

    @property
    def plan(self) -> Plan:
        plans = self._binding_plans()
        vetoes = tuple(dict.fromkeys(veto for plan in plans for veto in plan.vetoes))
        return plans[0].but(stage="running", passes=0, vetoes=vetoes)

    def update(self, plan: Plan) -> None:
        """The plan is not the subagent's to change."""

    async def bind(self, access: Access, named: int | None) -> Binding:
        return self.objection(access, Bound()) or Bound()

    def bind_as_planned(self, access: Access, named: int | None) -> Bound:
        return Bound()

    def objection(self, access: Access, steps: Bound) -> Refused | None:
        lender = self._lender
        if access.effect == "change" and self._launch.effect == "read":
            return _READ_ONLY
        if access.effect == "change" and (refused := lender.objection(self._launch, Bound())):
            return refused
        found = (objection(plan, access, self._ground) for plan in self._binding_plans()[1:])
        return lender.objection(access, Bound()) or next(filter(None, found), None)

    def veto_in_doubt(self, access: Access) -> Veto | None:
        found = (veto_in_doubt(plan, access, self._ground) for plan in self._binding_plans())
        return next(filter(None, found), None)

    def _binding_plans(self) -> list[Plan]:
        return [self._lender.plan, *self._course.desk.vetoes.after(self._course.turn_id)]


class Subagent:
    def __init__(
        self,
        definition: AgentDefinition,
        parent: TurnState,
        lender: PlanTracker,
        launch: Access,
        progress: Callable[[str], None],
        its_own: Callable[[TurnState, PlanTracker], Source],
    ) -> None:
        """`its_own` gives the tool with which it starts subagents in its turn."""
        self._name = definition.name
        self._parent = parent
        self._relay = SubagentRecorder(parent.desk.main.recorder, definition.name, progress)
        self._relay.state.turn = TurnTotals(parent.turn_id)
        self._desk = _desk_for(definition, parent.desk, self._relay)
        course = TurnState(parent.turn_id, self._desk, parent.ground, list(parent.words))
        executor = LentExecutor(course, lender, launch)
        self._course = course
        self._crew = Crew(
            course, executor, its_own(course, executor), lambda tool: may_use(definition, tool)
        )
        self._arbiter = StopPolicy(course, executor, self._crew)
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


def _desk_for(definition: AgentDefinition, parent: Desk, relay: SubagentRecorder) -> Desk:
    """It shares the chat's rules, hooks, jobs, checks and features."""
    desk = copy(parent)
    desk.recorder = relay
    desk.system = f"{prompt('subagent')}\n\n{definition.prompt}"
    desk.offered = {}
    desk.broker = parent.main.broker.labelled(f"Subagent {definition.name}")
    desk.hooks = parent.hooks.for_subagent(definition.guards)
    desk.compactor = Compactor(desk)
    desk.mcp = McpTools(desk, lambda tool: may_use(definition, tool))
    desk.shell = parent.shell.twin()
    return desk


@dataclass
class Subagents:
    course: TurnState
    executor: PlanTracker
    depth: int = 0
    """That of the agent which starts them. The main agent's is 0."""

    def tools(self) -> list[AgentTool]:
        limits = self.course.desk.configuration.settings.agents
        return [self._tool] if self.depth < limits.max_depth else []

    def definition(self, name: str) -> AgentDefinition:
        library = self.course.desk.main.library
        if (found := library.agent(name or "general")) is None:
            known = ", ".join(agent.name for agent in library.agents)
            raise ToolError(f"There is no subagent named {name}. Use: {known}.")
        return found

    async def launch(
        self, arguments: AgentArguments, access: Access, context: ToolContext
    ) -> ToolOutput:
        desk = self.course.desk
        at_work, most = desk.subagents, desk.configuration.settings.agents.max_running
        if len(at_work) >= most:
            raise ToolError(
                f"{most} subagents are at work, which is the limit (`agents.max_running`). Wait "
                "for one, or do this yourself."
            )
        definition = self.definition(arguments.subagent_type)
        progress = (lambda _: None) if arguments.run_in_background else context.progress
        subagent = Subagent(definition, self.course, self.executor, access, progress, self._nested)

        async def work() -> ToolOutput:
            try:
                model = await self._model(definition, arguments.prompt)
                return await subagent.work(arguments.prompt, model)
            finally:
                at_work.discard(subagent)

        if not arguments.run_in_background:
            at_work.add(subagent)
            return await work()

        async def report() -> str:
            return (await work()).text

        log = desk.shell.new_log(desk.folder.new_artifact)
        job = desk.jobs.start_work(self._tool.title(arguments, context), log, report)
        at_work.add(subagent)
        text = f"Started as {job.id}. You are told when it ends, and JobOutput has its report."
        return ToolOutput(text, job.id)

    @cached_property
    def _tool(self) -> AgentTool:
        return AgentTool(self)

    def _nested(self, course: TurnState, executor: PlanTracker) -> Source:
        return Subagents(course, executor, self.depth + 1).tools

    async def _model(self, definition: AgentDefinition, task: str) -> str | None:
        desk = self.course.desk
        inherited = desk.recorder.moment.turn_model or desk.state.model
        if definition.model is not None:
            return await model_named(desk, definition.model) or inherited
        return await route_subagent(self.course, task) or inherited
