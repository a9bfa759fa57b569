"""The JobOutput and JobKill tools, which read and end a background job."""

import anyio
from pydantic import Field

from zengine_lsp.process.jobs import Job
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import printable
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.bash import Bash, BashArguments
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput
from zengine_lsp.workspace.errors import WorkspaceError

_MOST_MILLISECONDS = 600_000


class JobOutputArguments(Arguments):
    job_id: str
    wait: float = Field(default=0, ge=0, description="Milliseconds to wait for it to end")


class JobOutput(Tool[JobOutputArguments]):
    name = "JobOutput"
    arguments = JobOutputArguments

    def title(self, arguments: JobOutputArguments, context: ToolContext) -> str:
        return arguments.job_id

    async def run(self, arguments: JobOutputArguments, context: ToolContext) -> ToolOutput:
        job = context.chat.jobs.find(arguments.job_id)
        with anyio.move_on_after(min(arguments.wait, _MOST_MILLISECONDS) / 1000):
            await job.over.wait()
        return await report(job, context)


async def report(job: Job, context: ToolContext) -> ToolOutput:
    job.is_reported = job.ending is not None
    state = job.ending or "is running"
    # The saved output is deleted once a hook has replaced a part of it.
    saved = job.log.saved if job.is_command and job.log.saved and job.log.saved.exists() else None
    excerpt = await context.chat.telling_excerpt(job.command, job.log.take_excerpt(), saved)
    output = excerpt.rstrip("\n") or "[No new output.]"
    link = context.workspace.link(saved) if saved else None
    return ToolOutput(printable(f"{output}\n[{job.id} {state}.]"), state, link=link)


class JobKillArguments(Arguments):
    job_id: str


class JobKill(Tool[JobKillArguments]):
    """Ends a background job.

    It counts as a read, as it only ends what the agent was allowed to start.
    """

    name = "JobKill"
    arguments = JobKillArguments

    def title(self, arguments: JobKillArguments, context: ToolContext) -> str:
        return arguments.job_id

    async def run(self, arguments: JobKillArguments, context: ToolContext) -> ToolOutput:
        job = context.chat.jobs.find(arguments.job_id)
        await context.chat.jobs.kill(job)
        return await report(job, context)


def command_behind(call: PreparedCall) -> PreparedCall | None:
    """For a call that shows a background command's output, that command as a Bash call."""
    if not isinstance(call.arguments, JobOutputArguments | JobKillArguments):
        return None
    try:
        job = call.context.chat.jobs.find(call.arguments.job_id)
    except WorkspaceError:
        return None
    arguments = BashArguments(command=job.command or " ", run_in_background=True)
    return replace(call, tool=Bash(), arguments=arguments) if job.is_command else None
