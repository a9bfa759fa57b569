"""Plan: the model drafts or redrafts the steps of its turn."""

from pydantic import Field

from zengine_lsp.planning.document import MOST_STEPS
from zengine_lsp.planning.plan import Sketch
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput


class StepArguments(Arguments):
    label: str
    tool: str = Field(description="A tool's name, or Answer")
    target: str | None = Field(default=None, description="A path, glob or command prefix")


class PlanArguments(Arguments):
    steps: list[StepArguments] = Field(max_length=MOST_STEPS)
    reason: str | None = Field(default=None, description="Why pending steps are left out")


class PlanTool(Tool[PlanArguments]):
    name = "Plan"
    arguments = PlanArguments
    runs_alone = True

    def title(self, arguments: PlanArguments, context: ToolContext) -> str:
        return ", ".join(step.label for step in arguments.steps)

    async def run(self, arguments: PlanArguments, context: ToolContext) -> ToolOutput:
        sketches = [Sketch(step.label, step.tool, step.target) for step in arguments.steps]
        return context.chat.redraft(sketches, (arguments.reason or "").strip() or None)
