"""Starts an agent's subagents, within the limits on depth and number."""

from dataclasses import dataclass
from functools import cached_property

from zengine_lsp.engine.advice.routing import route_subagent
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.model_names import model_named
from zengine_lsp.engine.subagents.subagent import Subagent
from zengine_lsp.engine.toolbox import Source
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.agent import Agent, AgentArguments
from zengine_lsp.tools.tool import ToolContext, ToolError, ToolOutput


@dataclass
class Subagents:
    course: Course
    executor: Executor
    depth: int = 0
    """That of the agent which starts them. The main agent's is 0."""

    def tools(self) -> list[Agent]:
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
    def _tool(self) -> Agent:
        return Agent(self)

    def _nested(self, course: Course, executor: Executor) -> Source:
        return Subagents(course, executor, self.depth + 1).tools

    async def _model(self, definition: AgentDefinition, task: str) -> str | None:
        desk = self.course.desk
        inherited = desk.recorder.moment.turn_model or desk.state.model
        if definition.model is not None:
            return await model_named(desk, definition.model) or inherited
        return await route_subagent(self.course, task) or inherited
