"""Runs a chat's shell commands, each in a fresh shell that starts where the last one ended."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, closing, nullcontext
from copy import copy
from pathlib import Path
from typing import Protocol

import anyio
from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.process.confinement.confiners import lost_a_mount
from zengine_lsp.process.confinement.publishing import publish_ports
from zengine_lsp.process.launching import shell_request
from zengine_lsp.process.output import OutputLog
from zengine_lsp.process.sandbox import Protection, Sandbox
from zengine_lsp.process.supervisor.client import STOP_SECONDS, STOPPED, CommandExit, Supervisor
from zengine_lsp.process.supervisor.program import CommandRequest

# Seconds between two updates of the live view, and the most characters in each. The second pace
# takes over once a command has shown `_LIVE_BUDGET` characters.
_BRISK_PACE = (0.1, 2_000)
_SLOW_PACE = (2.0, 200)
_LIVE_BUDGET = 64_000
_MOST_STARTS = 3


class CommandResult(Struct, frozen=True):
    output: str
    """Both streams, cleaned and redacted, cut to head and tail."""
    exit_code: int | None
    """None when the command was stopped. 128 plus its number for a signal, as shells have it."""
    timed_out: bool
    survivors: int
    """How many processes were still running when the shell exited, and were ended."""
    saved: Path | None
    """Where output that had to be cut is kept."""
    seconds: float = 0.0


class ShellSetup(Protocol):
    """Where and how commands run. A shell asks before each one, so it follows any change."""

    @property
    def root(self) -> Path: ...

    @property
    def environment(self) -> Mapping[str, str]: ...

    @property
    def sandbox(self) -> Sandbox | None: ...

    async def whole_environment(self) -> Mapping[str, str]:
        """Waits for any part of `environment` that is still on its way."""


class FixedSetup(Struct):
    root: Path
    environment: Mapping[str, str]
    sandbox: Sandbox | None = None

    async def whole_environment(self) -> Mapping[str, str]:
        return self.environment


class _State(Struct):
    """What a shell shares with those that `within` makes of it."""

    moved: tuple[Path, Path]
    """The root at the time of the last command, and the folder that the command ended in."""
    read_only: Protection | None = None
    idle: Supervisor | None = None
    busy: set[Supervisor] = field(default_factory=set)
    closed: bool = False


class Shell:
    def __init__(
        self,
        setup: ShellSetup,
        redact: Callable[[str], str] = lambda text: text,
        awaits_all: bool = False,
        cwd: Path | None = None,
    ) -> None:
        """With `awaits_all`, a run goes on until what its shell left running has exited too."""
        self._setup = setup
        self._awaits_all = awaits_all
        self._sandbox: Callable[[], Sandbox | None] = lambda: setup.sandbox
        self.redact = redact
        self._state = _State((setup.root, cwd or setup.root))

    @property
    def read_only(self) -> Protection | None:
        """It holds the commands that start while it is set."""
        return self._state.read_only

    @read_only.setter
    def read_only(self, protection: Protection | None) -> None:
        self._state.read_only = protection

    @property
    def environment(self) -> Mapping[str, str]:
        return self._setup.environment

    @property
    def sandbox(self) -> Sandbox | None:
        return self._sandbox()

    @property
    def cwd(self) -> Path:
        """Where the next command starts: the root, if that has changed or the folder is gone."""
        return self._setup.root if self.lost_folder else self._last_folder

    @property
    def _last_folder(self) -> Path:
        root, folder = self._state.moved
        return folder if root == self._setup.root else self._setup.root

    @property
    def lost_folder(self) -> Path | None:
        """The folder that the last command ended in, if it cannot be entered any more."""
        folder = self._last_folder
        return None if os.access(f"{folder}{os.sep}", os.X_OK) else folder

    async def run(
        self,
        command: str,
        timeout_seconds: float,
        progress: Callable[[str], None] | None = None,
        new_artifact: Callable[[str], Path] | None = None,
        sift: Callable[[str], str] = str,
    ) -> CommandResult:
        """Run a line until its shell exits. On any way out, all that it started is gone.

        Several may run at once. `new_artifact` takes a suffix and gives a path for long output.
        `sift` rewrites the output, whole lines at a time, before any of it is kept.
        """
        log = OutputLog(lambda text: self.redact(sift(text)), new_artifact)
        return await self.run_logged(command, timeout_seconds, log, progress)

    def new_log(self, new_artifact: Callable[[str], Path] | None) -> OutputLog:
        return OutputLog(self.redact, new_artifact)

    def move_to(self, folder: Path) -> None:
        self._state.moved = self._setup.root, folder

    def within(self, sandbox: Sandbox | None) -> "Shell":
        """This shell, for a call whose sandbox was settled when it was let in."""
        same = copy(self)
        same._sandbox = lambda: sandbox
        return same

    async def publish_ports(self, tell: Callable[[int, int], None]) -> None:
        """Until it is cancelled, lets the user reach the servers that run in the sandbox."""
        if self.sandbox is not None and (entry := await to_thread.run_sync(self.sandbox.entry)):
            await publish_ports(lambda: [it.process_id for it in self._state.busy], entry, tell)

    def twin(self, sift: Callable[[str], str] = str) -> "Shell":
        """Another shell, which starts where this one is, and in the same sandbox."""
        twin = Shell(self._setup, lambda text: self.redact(sift(text)), False, self.cwd)
        twin._sandbox = self._sandbox
        twin.read_only = self.read_only
        return twin

    async def run_logged(
        self,
        command: str,
        timeout_seconds: float,
        log: OutputLog,
        progress: Callable[[str], None] | None = None,
        is_job: bool = False,
    ) -> CommandResult:
        """As `run`, with a log that the caller can read meanwhile."""
        with closing(log):
            environment = await self._setup.whole_environment()
            root, folder = self._state.moved = self._setup.root, self.cwd
            if (sandbox := self.sandbox) is not None:
                environment = sandbox.environment(environment)
            for tries_left in reversed(range(_MOST_STARTS)):
                with shell_request(command, folder, environment, self._awaits_all) as request:
                    arguments, place, variables, scratch, awaits_all = request
                    async with self._confined(sandbox, Path(scratch), log, is_job) as prefix:
                        request = [*prefix, *arguments], place, variables, scratch, awaits_all
                        began = anyio.current_time()
                        ending, timed_out = await self._execute(
                            request, log, timeout_seconds, progress
                        )
                        seconds = anyio.current_time() - began
                if not (tries_left and ending.status == 1 and lost_a_mount(prefix, log.excerpt())):
                    break
                log.take_excerpt()
                log.take_live(0)
        if progress is not None and (news := log.take_live(_BRISK_PACE[1])):
            progress(news)

        status = ending.status
        if status is None or timed_out:
            return CommandResult(log.excerpt(), None, timed_out, 0, log.saved, seconds)
        last_folder = Path(os.fsdecode(ending.scratch.removesuffix(b"\n")))
        if last_folder.is_absolute() and last_folder != folder.resolve():
            self._state.moved = root, last_folder
        exit_code = status if status >= 0 else 128 - status
        survivors = max(ending.survivors - (sandbox.confiner.own_processes if sandbox else 0), 0)
        return CommandResult(log.excerpt(), exit_code, False, survivors, log.saved, seconds)

    async def aclose(self) -> None:
        """End every command that is running, and the supervisor."""
        self._state.closed = True
        with anyio.CancelScope(shield=True):
            for supervisor in tuple(self._state.busy):
                await supervisor.stop()
                await supervisor.wait()
            idle, self._state.idle = self._state.idle, None
            if idle is not None:
                await idle.aclose()

    def _confined(
        self, sandbox: Sandbox | None, scratch: Path, log: OutputLog, is_job: bool
    ) -> AbstractAsyncContextManager[list[str]]:
        """The arguments that go before a command's."""
        held = self.read_only
        if sandbox is None:
            return nullcontext(held.confiner.protecting(held.revoked) if held else [])
        sandbox = sandbox.protecting(held.revoked) if held else sandbox
        return sandbox.prefix(scratch, lambda news: log.feed(f"\n[{news}]\n".encode()), is_job)

    async def _execute(
        self,
        request: CommandRequest,
        log: OutputLog,
        seconds: float,
        progress: Callable[[str], None] | None,
    ) -> tuple[CommandExit, bool]:
        """How the command ended, and whether its time ran out."""
        supervisor = await self._take_supervisor()
        reusable = False
        try:
            await supervisor.submit(request)
            if ending := await _watch(supervisor, log, seconds, progress):
                reusable = ending.status is not None
                return ending, False
            await supervisor.stop()
            return await _watch(supervisor, log, STOP_SECONDS, None) or STOPPED, True
        finally:
            await self._release(supervisor, reusable)

    async def _take_supervisor(self) -> Supervisor:
        supervisor, self._state.idle = self._state.idle, None
        if supervisor is not None and not supervisor.is_alive:
            await supervisor.aclose()
            supervisor = None
        if supervisor is None:
            supervisor = await Supervisor.start(self.environment)
        self._state.busy.add(supervisor)
        return supervisor

    async def _release(self, supervisor: Supervisor, reusable: bool) -> None:
        self._state.busy.discard(supervisor)
        if reusable and self._state.idle is None and not self._state.closed:
            self._state.idle = supervisor
        else:
            await supervisor.aclose()


async def _watch(
    supervisor: Supervisor, log: OutputLog, seconds: float, progress: Callable[[str], None] | None
) -> CommandExit | None:
    """Follow the command and feed the live view. None when the time runs out."""
    shown = 0
    with anyio.move_on_after(seconds):
        while True:
            interval, limit = _BRISK_PACE if shown < _LIVE_BUDGET else _SLOW_PACE
            with anyio.move_on_after(interval):
                return await supervisor.follow(log.feed)
            if progress is not None and (news := log.take_live(limit)):
                shown += len(news)
                progress(news)
    return None
