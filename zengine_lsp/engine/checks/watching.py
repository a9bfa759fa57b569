"""Which checks a call runs, and whether the files held still while it ran."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.bash import BashArguments
from zengine_lsp.tools.shell.verify import Verify, VerifyArguments
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.folder import Stamp, stamp_of
from zengine_lsp.verify.recognition import CheckMatch, is_only_checks, recognise, widened
from zengine_lsp.workspace.workspace import Workspace


@dataclass(frozen=True)
class CheckLine:
    """A call that is no shell line has an empty one."""

    command: str
    folder: Path
    sightings: Sequence[CheckMatch] = ()
    only_checks: bool = False
    is_job: bool = False

    @property
    def may_be_unknown_check(self) -> bool:
        """Its exit code is its own, but it is not the whole of a known check."""
        return not any(each.flaw or each.is_exact for each in self.sightings)


async def line_of(call: PreparedCall, checks: Sequence[Check]) -> CheckLine:
    arguments, folder = call.arguments, call.context.shell.cwd
    if isinstance(call.tool, Verify) and isinstance(arguments, VerifyArguments):
        check = call.tool.check_of(arguments)
        return CheckLine(check.command, check.folder, [CheckMatch(check)], only_checks=True)
    if not isinstance(arguments, BashArguments):
        return CheckLine("", folder)
    command, is_job = arguments.command, arguments.run_in_background

    def read() -> CheckLine:
        sightings = [widened(each) for each in recognise(command, folder, checks)]
        only_checks = bool(sightings) and is_only_checks(command, folder, checks)
        return CheckLine(command, folder, sightings, only_checks, is_job)

    return await to_thread.run_sync(read)


class RunWatch:
    """Notices if the files move under a run: a pass would then prove nothing."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._saves = dict(workspace.buffers.saves)
        self._stamps: dict[Path, Stamp] = {}

    async def hold(self, edited: Collection[Path]) -> None:
        self._stamps = await to_thread.run_sync(_stamps, tuple(edited))

    async def has_held_still(self) -> bool:
        saves = self._workspace.buffers.saves
        saved = [path for path, buffer in saves.items() if self._saves.get(path) is not buffer]
        if any(map(self._workspace.contains, saved)):
            return False
        return await to_thread.run_sync(_stamps, tuple(self._stamps)) == self._stamps


def _stamps(paths: Sequence[Path]) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in paths}
