"""The Bash tool: one shell line, run to its end or in the background."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from anyio import to_thread
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.process.shell import CommandResult
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import printable
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.shell.access import shell_access
from zengine_lsp.tools.shell.exposure import with_exposed_files
from zengine_lsp.tools.shell.protected_lines import ProtectedLines, runs_a_search
from zengine_lsp.tools.shell.stored_files import StoredFiles
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput
from zengine_lsp.workspace.git.programs import program_risk

_DEFAULT_MILLISECONDS = 120_000
_MOST_MILLISECONDS = 600_000
_SANDBOX_REFUSAL = Regex(
    r"read-only file system|not permitted|resource busy|EROFS|EPERM|unreachable|could not resolve"
    r"|name resolution|not known|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|connection refused|connect to"
    r"|permission denied|EACCES|failed to sign|no such host|credentials",
    re.IGNORECASE,
)
_CLEAR_REFUSAL = Regex(
    r"[Rr]ead-only file system|Could not resolve host|[Nn]etwork is unreachable|EAI_AGAIN"
    r"|the sandbox refused"
)


class BashArguments(Arguments):
    command: str = Field(min_length=1)
    timeout: float | None = Field(
        default=None, ge=0, description="Milliseconds. Default 120000, most 600000"
    )
    run_in_background: bool = Field(default=False, description="For servers and watchers")
    # Claude Code's name. The model hears of it only when the sandbox has refused something.
    dangerouslyDisableSandbox: SkipJsonSchema[bool] = False


class Bash(Tool[BashArguments]):
    name = "Bash"
    arguments = BashArguments

    def title(self, arguments: BashArguments, context: ToolContext) -> str:
        return arguments.command

    def access(self, arguments: BashArguments, context: ToolContext) -> Access:
        shell = context.shell
        access = shell_access(
            arguments.command,
            shell.cwd,
            lambda folder: program_risk(folder, context.chat.trusted_roots, shell.environment),
            StoredFiles(context.chat.may_read, context.chat.may_withhold_below, shell.environment),
        )
        access = with_exposed_files(access, partial(_is_withheld, context))
        return replace(access, leaves_sandbox=arguments.dangerouslyDisableSandbox)

    async def run(self, arguments: BashArguments, context: ToolContext) -> ToolOutput:
        shell, workspace = context.shell, context.workspace
        new_artifact = context.chat.new_artifact
        sift: Callable[[str], str] = str
        if runs_a_search(arguments.command):
            access = shell_access(arguments.command, shell.cwd)
            is_withheld = partial(_is_withheld, context)
            sift = await to_thread.run_sync(ProtectedLines, shell.cwd, access, is_withheld)
        if arguments.run_in_background:
            job = context.chat.jobs.start(arguments.command, shell.twin(sift), new_artifact)
            return ToolOutput(f"Started {job.id}. Read it with JobOutput.", f"started {job.id}")
        milliseconds = min(arguments.timeout or _DEFAULT_MILLISECONDS, _MOST_MILLISECONDS)
        notes = []
        folder = shell.cwd
        if shell.lost_folder:
            notes.append(f"{shell.lost_folder} is gone, so the command ran in {folder}.")
        result = await shell.run(
            context.rewrite(arguments.command),
            milliseconds / 1000,
            context.progress,
            new_artifact,
            sift,
        )

        summary, ending = _ending(result, milliseconds)
        if ending:
            notes.append(ending)
        if shell.sandbox and _was_refused(result):
            notes.append(_sandbox_note(shell.sandbox))
        if result.survivors:
            left = counted(result.survivors, "process", "processes")
            notes.append(f"Ended {left} that the command left running.")
        if shell.cwd != folder:
            notes.append(f"The next command starts in {shell.cwd}.")
        modified = filter(workspace.contains, workspace.buffers.modified())
        if unsaved := sorted(map(workspace.display, modified)):
            notes.append(f"Commands do not see the unsaved text of {', '.join(unsaved[:5])}.")
        excerpt = await context.chat.telling_excerpt(arguments.command, result.output, result.saved)
        output = excerpt.rstrip("\n") or "[No output.]"
        return ToolOutput(
            printable("\n".join([output, *(f"[{note}]" for note in notes)])),
            summary,
            went_badly=result.exit_code != 0,
            link=workspace.link(result.saved) if result.saved else None,
            command=result,
        )


def _is_withheld(context: ToolContext, path: Path) -> bool:
    return context.chat.is_protected(path) or not context.chat.may_read(path)


def _was_refused(result: CommandResult) -> bool:
    """A pipe to `tail` hides the exit code, so the clearest signs count without one."""
    signs = _SANDBOX_REFUSAL if result.exit_code else _CLEAR_REFUSAL
    return signs.search(result.output) is not None


def _sandbox_note(sandbox: Sandbox) -> str:
    network = "" if sandbox.limits.network else ", has no network or access to the user's servers"
    return (
        f"It ran in a sandbox that writes only to the workspace and the temporary folder{network}, "
        "and hides credentials. If it needs more, call it again with "
        '"dangerouslyDisableSandbox": true, which asks the user.'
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
