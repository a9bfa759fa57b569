"""The Bash tool: one shell line, run to its end or in the background."""

from pydantic import Field

from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.shell_access import shell_access
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput
from zengine_lsp.tools.wording import counted
from zengine_lsp.workspace.shell import CommandResult
from zengine_lsp.workspace.workspace import printable

_DEFAULT_MILLISECONDS = 120_000
_MOST_MILLISECONDS = 600_000


class BashArguments(Arguments):
    command: str = Field(min_length=1)
    timeout: float | None = Field(
        default=None, ge=0, description="Milliseconds. Default 120000, most 600000"
    )
    run_in_background: bool = Field(default=False, description="For servers and watchers")


class Bash(Tool[BashArguments]):
    name = "Bash"
    arguments = BashArguments

    def title(self, arguments: BashArguments, context: ToolContext) -> str:
        return arguments.command

    def access(self, arguments: BashArguments, context: ToolContext) -> Access:
        return shell_access(arguments.command, context.shell.cwd)

    async def run(self, arguments: BashArguments, context: ToolContext) -> ToolOutput:
        shell, workspace = context.shell, context.workspace
        if arguments.run_in_background:
            job = context.chat.jobs.start(arguments.command, shell, context.chat.new_artifact)
            return ToolOutput(f"Started {job.id}. Read it with JobOutput.", f"started {job.id}")
        milliseconds = min(arguments.timeout or _DEFAULT_MILLISECONDS, _MOST_MILLISECONDS)
        notes = []
        folder = shell.cwd
        if shell.lost_folder:
            notes.append(f"{shell.lost_folder} is gone, so the command ran in {folder}.")
        result = await shell.run(
            arguments.command, milliseconds / 1000, context.progress, context.chat.new_artifact
        )

        summary, ending = _ending(result, milliseconds)
        if ending:
            notes.append(ending)
        if result.survivors:
            left = counted(result.survivors, "process", "processes")
            notes.append(f"Ended {left} that the command left running.")
        if shell.cwd != folder:
            notes.append(f"The next command starts in {shell.cwd}.")
        modified = filter(workspace.contains, workspace.buffers.modified())
        if unsaved := sorted(map(workspace.display, modified)):
            notes.append(f"Commands do not see the unsaved text of {', '.join(unsaved[:5])}.")
        output = result.output.rstrip("\n") or "[No output.]"
        return ToolOutput(
            printable("\n".join([output, *(f"[{note}]" for note in notes)])),
            summary,
            went_badly=result.exit_code != 0,
            link=workspace.link(result.saved) if result.saved else None,
        )


def _ending(result: CommandResult, milliseconds: float) -> tuple[str, str | None]:
    """The summary for the user, and what the model must be told."""
    if result.timed_out:
        return "timed out", (
            f"Timed out after {milliseconds:g} ms, and was stopped. If it needs longer, raise "
            f"timeout (most {_MOST_MILLISECONDS}). Start a server with run_in_background."
        )
    if result.exit_code is None:
        return "stopped", "The command was stopped from outside before it ended."
    if result.exit_code == 0:
        return "exit 0", None
    return f"exit {result.exit_code}", f"Exit code {result.exit_code}."
