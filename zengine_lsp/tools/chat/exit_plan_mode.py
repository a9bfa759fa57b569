"""ExitPlanMode: the model's proposal, which ends Plan mode once the user approves it."""

from pydantic import Field

from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput


class ProposalArguments(Arguments):
    plan: str = Field(min_length=1, description="Markdown: what changes where, and how to check it")


class ExitPlanMode(Tool[ProposalArguments]):
    name = "ExitPlanMode"
    arguments = ProposalArguments

    def title(self, arguments: ProposalArguments, context: ToolContext) -> str:
        return arguments.plan.strip().partition("\n")[0].lstrip("# ")

    async def run(self, arguments: ProposalArguments, context: ToolContext) -> ToolOutput:
        return await context.chat.propose(arguments.plan)
