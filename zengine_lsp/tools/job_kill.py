"""The JobKill tool: ends a background job and all that it started."""

from zengine_lsp.tools.job_output import report
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput


class JobKillArguments(Arguments):
    job_id: str


class JobKill(Tool[JobKillArguments]):
    """It counts as a read: it only ends what the agent was allowed to start."""

    name = "JobKill"
    arguments = JobKillArguments
    runs_alone = True

    def title(self, arguments: JobKillArguments, context: ToolContext) -> str:
        return arguments.job_id

    async def run(self, arguments: JobKillArguments, context: ToolContext) -> ToolOutput:
        job = context.chat.jobs.find(arguments.job_id)
        await context.chat.jobs.kill(job)
        return await report(job, context)
