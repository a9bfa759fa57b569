"""The Agent tool: hands a task to a subagent."""

from typing import Protocol

from pydantic import Field

from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.planning.fitting import is_change
from zengine_lsp.planning.plan import StepSpec
from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput


class AgentArguments(Arguments):
    description: str = Field(default="", description="A few words")
    prompt: str = Field(min_length=1)
    subagent_type: str = "general"
    run_in_background: bool = False


class Launcher(Protocol):
    def definition(self, name: str) -> AgentDefinition:
        """Raises `ToolError`, listing those that there are."""

    async def launch(
        self, arguments: AgentArguments, access: Access, context: ToolContext
    ) -> ToolOutput: ...


class AgentTool(Tool[AgentArguments]):
    name = "Agent"
    arguments = AgentArguments

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher

    def title(self, arguments: AgentArguments, context: ToolContext) -> str:
        name = self._launcher.definition(arguments.subagent_type).name
        task = " ".join((arguments.description or arguments.prompt).split())
        return f"{name}: {task[:100]}"

    def access(self, arguments: AgentArguments, context: ToolContext) -> Access:
        definition = self._launcher.definition(arguments.subagent_type)
        tools = ("Edit",) if definition.tools is None else definition.tools
        has_means = any(is_change(StepSpec("", tool)) for tool in tools)
        may_change = has_means and is_change(StepSpec("", self.name, definition.name))
        return Access(self.name, "change" if may_change else "read", subject=definition.name)

    async def run(self, arguments: AgentArguments, context: ToolContext) -> ToolOutput:
        return await self._launcher.launch(arguments, self.access(arguments, context), context)
