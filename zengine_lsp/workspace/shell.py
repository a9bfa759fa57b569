"""Runs a chat's shell commands, each in a fresh shell that starts where the last one ended."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import anyio

from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.keeper import Request
from zengine_lsp.workspace.keeper_link import Ending, KeeperLink
from zengine_lsp.workspace.output import OutputLog

_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "SYSTEMD_PAGER": "cat",
    "AWS_PAGER": "",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
    # With a search path, `cd` could go elsewhere than the permission rules worked out.
    "CDPATH": "",
}

# Seconds between two updates of the live view, and the most characters in each. The second pace
# takes over once a command has shown `_LIVE_BUDGET` characters.
_BRISK_PACE = (0.1, 2_000)
_SLOW_PACE = (2.0, 200)
_LIVE_BUDGET = 64_000


@dataclass(frozen=True)
class CommandResult:
    output: str
    """Both streams, cleaned and redacted, cut to head and tail."""
    exit_code: int | None
    """None when the command was stopped. 128 plus its number for a signal, as shells have it."""
    timed_out: bool
    survivors: int
    """How many processes were still running when the shell exited, and were ended."""
    saved: Path | None
    """Where output that had to be cut is kept."""


class Shell:
    def __init__(
        self,
        cwd: Path,
        environment: Mapping[str, str],
        redact: Callable[[str], str] = lambda text: text,
    ) -> None:
        self.environment = environment
        self._root = cwd
        self._cwd = cwd
        self._redact = redact
        self._idle: KeeperLink | None = None
        self._busy: set[KeeperLink] = set()
        self._closed = False

    @property
    def cwd(self) -> Path:
        """Where the next command starts: the first folder again if the last one is gone."""
        return self._root if self.lost_folder else self._cwd

    @property
    def lost_folder(self) -> Path | None:
        """The folder that the last command ended in, if it cannot be entered any more."""
        return None if os.access(f"{self._cwd}{os.sep}", os.X_OK) else self._cwd

    async def run(
        self,
        command: str,
        timeout_seconds: float,
        progress: Callable[[str], None] | None = None,
        new_artifact: Callable[[str], Path] | None = None,
    ) -> CommandResult:
        """Run a line until its shell exits. On any way out, all that it started is gone.

        Several may run at once. `new_artifact` takes a suffix and gives a path for long output.
        """
        folder = self._cwd = self.cwd
        log = OutputLog(self._redact, new_artifact)
        link = await self._take_keeper()
        reusable = False
        try:
            await link.submit(self._request(command, folder))
            ending = await _watch(link, log, timeout_seconds, progress)
            timed_out = ending is None
            if ending is None:
                await link.stop()
                ending = await _watch(link, log, 2.0, None) or Ending(None, 0, b"")
            reusable = not timed_out and ending.status is not None
        finally:
            log.close()
            await self._release(link, reusable)
        if progress is not None and (news := log.take_live(_BRISK_PACE[1])):
            progress(news)

        status = ending.status
        if status is None or timed_out:
            return CommandResult(log.excerpt(), None, timed_out, 0, log.saved)
        last_folder = Path(os.fsdecode(ending.scratch.removesuffix(b"\n")))
        if last_folder.is_absolute() and last_folder != folder.resolve():
            self._cwd = last_folder
        exit_code = status if status >= 0 else 128 - status
        return CommandResult(log.excerpt(), exit_code, False, ending.survivors, log.saved)

    async def aclose(self) -> None:
        """End every command that is running, and the keeper."""
        self._closed = True
        with anyio.CancelScope(shield=True):
            for link in tuple(self._busy):
                await link.stop()
            idle, self._idle = self._idle, None
            if idle is not None:
                await idle.aclose()

    async def _take_keeper(self) -> KeeperLink:
        link, self._idle = self._idle, None
        if link is not None and not link.is_alive:
            await link.aclose()
            link = None
        if link is None:
            link = await KeeperLink.start(self.environment)
        self._busy.add(link)
        return link

    async def _release(self, link: KeeperLink, reusable: bool) -> None:
        self._busy.discard(link)
        if reusable and self._idle is None and not self._closed:
            self._idle = link
        else:
            await link.aclose()

    def _request(self, command: str, folder: Path) -> Request:
        if "\0" in command:
            raise WorkspaceError("The command holds a null character. Write it as an escape.")
        search_path = self.environment.get("PATH", "") + os.pathsep + os.defpath
        search_path = os.pathsep.join(filter(os.path.isabs, search_path.split(os.pathsep)))
        bash = shutil.which("bash", path=search_path)
        program = bash or shutil.which("sh", path=search_path)
        if program is None:
            raise WorkspaceError("Neither bash nor sh was found. Install bash and put it on PATH.")

        # The command goes in through a file, as an argument's length is limited. The folder that
        # it ends in comes back through the same file, also after `exit` or a trap of its own.
        try:
            descriptor, scratch = tempfile.mkstemp(prefix="zengine-command-")
            with os.fdopen(descriptor, "wb") as file:
                file.write(command.encode("utf-8", "replace"))
        except OSError as error:
            raise WorkspaceError(
                f"The command could not be started: {error}. Free some temporary space."
            ) from error
        quoted = shlex.quote(scratch)
        load = f"$(<{quoted})" if bash else f"$(command -p cat {quoted})"
        report = f"{{ zengine_status=$?; set +x; command pwd -P >|{quoted} || :; }} 2>/dev/null"
        script = (
            f"zengine_command={load}; : >|{quoted}; trap {shlex.quote(report)} EXIT; "
            f'eval "$zengine_command"; {report}; exit "$zengine_status"'
        )
        environment = {**self.environment, **_UNATTENDED, "PWD": str(folder)}
        return [program, "-c", script, Path(program).name], str(folder), environment, scratch


async def _watch(
    link: KeeperLink, log: OutputLog, seconds: float, progress: Callable[[str], None] | None
) -> Ending | None:
    """Follow the command and feed the live view. None when the time runs out."""
    shown = 0
    with anyio.move_on_after(seconds):
        while True:
            interval, limit = _BRISK_PACE if shown < _LIVE_BUDGET else _SLOW_PACE
            with anyio.move_on_after(interval):
                return await link.follow(log.feed)
            if progress is not None and (news := log.take_live(limit)):
                shown += len(news)
                progress(news)
    return None
