"""The Verify tool: lists the project's checks, or runs one as the shell command that it is."""

import shlex
from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from zengine_lsp.process.shell import CommandResult, Shell
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import printable
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.shell.bash import Bash, BashArguments
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.discovery import KnownChecks
from zengine_lsp.verify.proof.proving import Experiment

_MOST_LISTED = 60
_NONE_FOUND = (
    "No check was found in this project's build files. Run its tests with Bash, and tell the user "
    "that `[[verification.checks]]` in the settings would make them count."
)


class VerifyArguments(Arguments):
    action: Literal["list", "run"]
    id: str | None = Field(default=None, description="Or a kind, such as test")
    # Only the engine gives it, for `/prove`.
    trial: SkipJsonSchema[str | None] = None


class Verify(Tool[VerifyArguments]):
    name = "Verify"
    arguments = VerifyArguments

    def __init__(self, known: KnownChecks) -> None:
        self._known = known
        self.experiments: dict[str, Experiment] = {}
        """The trials that the engine is about to ask for, by the name that it gives."""

    def title(self, arguments: VerifyArguments, context: ToolContext) -> str:
        if arguments.action == "list":
            return "list"
        if arguments.trial in self.experiments:
            return f"{_line(self.check_of(arguments), context)} (in a copy, without the change)"
        found = self._candidates(arguments.id)
        return _line(found[0], context) if len(found) == 1 else arguments.id or ""

    def access(self, arguments: VerifyArguments, context: ToolContext) -> Access:
        if arguments.action == "list":
            return Access(self.name, "read")
        check = self.check_of(arguments)
        line = BashArguments(command=_line(check, context))
        return replace(Bash().access(line, context), via=self.name, check=check.id)

    async def run(self, arguments: VerifyArguments, context: ToolContext) -> ToolOutput:
        if arguments.action == "list":
            return self._list(context)
        check = self.check_of(arguments)
        if arguments.trial is not None:
            return await _run_trial(self.experiments[arguments.trial], context)
        if not check.folder.is_dir():
            raise ToolError(
                f"{check.id} did not run, as its folder {check.folder} does not exist. Its `cwd` "
                "in the settings needs putting right."
            )
        # A shell of its own, so that the next Bash call starts where the last one ended.
        async with aclosing(context.shell.twin()) as shell:
            result = await shell.run(
                context.rewrite(_line(check, context)),
                check.timeout_seconds,
                context.progress,
                context.chat.new_artifact,
            )
        ending = _ending(result, check)
        excerpt = await context.chat.telling_excerpt(check.command, result.output, result.saved)
        output = excerpt.rstrip("\n") or "[No output.]"
        return ToolOutput(
            printable(f"{output}\n[{check.id}: {ending}.]"),
            ending,
            went_badly=result.exit_code != 0,
            link=context.workspace.link(result.saved) if result.saved else None,
            command=result,
        )

    def check_of(self, arguments: VerifyArguments) -> Check:
        """Raises `ToolError` unless the call names exactly one."""
        if arguments.trial is not None:
            if arguments.trial not in self.experiments:
                raise ToolError("Verify takes only an action and an id.")
            trial = self.experiments[arguments.trial].trial
            return replace(trial.check, command=trial.command)
        found = self._candidates(arguments.id)
        if len(found) == 1:
            return found[0]
        if not self._known.checks:
            raise ToolError(_NONE_FOUND)
        problem = f"There is no check {arguments.id}" if arguments.id else "The id is missing"
        if found and arguments.id:
            problem = f"Several checks are of the kind {arguments.id}"
        listed = _main_first(found or self._known.checks)[:_MOST_LISTED]
        raise ToolError(f"{problem}. Give one of: {', '.join(check.id for check in listed)}.")

    def _candidates(self, name: str | None) -> list[Check]:
        if name and (check := self._known.find(name)):
            return [check]
        main = [check for check in self._known.checks if not check.is_spare]
        return [check for check in main if name in (check.kind, check.command)]

    def _list(self, context: ToolContext) -> ToolOutput:
        checks, workspace = self._known.checks, context.workspace
        lines = []
        for check in _main_first(checks)[:_MOST_LISTED]:
            is_at_root = check.folder == workspace.root
            place = "" if is_at_root else f" (in {workspace.display(check.folder)})"
            lines.append(f"{check.id} [{check.kind}] {check.command}{place}")
        if len(checks) > _MOST_LISTED:
            lines.append(f"[{len(checks) - _MOST_LISTED} more. An id is `folder/name`.]")
        text = "\n".join([*(lines or [_NONE_FOUND]), *self._known.problems[:5]])
        return ToolOutput(printable(text), counted(len(checks), "check"))


def temporary_folder(shell: Shell) -> Path | None:
    """One that a sandboxed command can write to. None where any will do."""
    return shell.sandbox.limits.temporary[0] if shell.sandbox else None


async def _run_trial(experiment: Experiment, context: ToolContext) -> ToolOutput:
    async def run_line(line: str) -> CommandResult:
        async with aclosing(context.shell.twin()) as shell:
            seconds = experiment.trial.check.timeout_seconds
            return await shell.run(line, seconds, context.progress, context.chat.new_artifact)

    proof = await experiment.run(run_line, temporary_folder(context.shell))
    summary = (
        f"proven by {counted(len(proof.proven_by), 'test')}" if proof.proven_by else "not proven"
    )
    return ToolOutput(printable("\n".join(proof.sentences)), summary)


def _main_first(checks: Sequence[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: check.is_spare)


def _line(check: Check, context: ToolContext) -> str:
    """Returns the check's command line, which is what is judged, approved and run."""
    here = context.shell.cwd
    if check.folder == here:
        return check.command
    is_below = check.folder.is_relative_to(here)
    place = f"./{check.folder.relative_to(here).as_posix()}" if is_below else str(check.folder)
    return f"cd {shlex.quote(place)} && {check.command}"


def _ending(result: CommandResult, check: Check) -> str:
    if result.timed_out:
        return f"timed out after {check.timeout_seconds:g} s"
    return "stopped from outside" if result.exit_code is None else f"exit {result.exit_code}"
