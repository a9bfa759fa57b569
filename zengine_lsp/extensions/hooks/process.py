"""Runs hooks' commands. Their three streams are files, so no pipe can fill up and stall one."""

import json
import math
import shlex
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.config.extension_settings import Hook, HookFromAbove
from zengine_lsp.process.jobs import Spawn
from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.text.regex import Regex
from zengine_lsp.workspace.errors import WorkspaceError

MOST_LINGERING = 16
"""Hooks that have answered and left something running."""

_MOST_MEGABYTES = 32
_MOST_BYTES = _MOST_MEGABYTES * 1024 * 1024
_WATCH_SECONDS = 0.02
_SLOW_WATCH_SECONDS = 0.1
_GRACE_SECONDS = 2
_PLACEHOLDER = Regex(r"\$\{((?:CLAUDE|ZENGINE)_\w+)\}")


class HookError(Exception):
    """The hook gave no answer.

    The message completes a sentence that starts with the hook's name.
    """


class Exit(Struct, frozen=True):
    code: int
    stdout: str
    stderr: str


class HookProcesses:
    """Hooks get a shell of their own: no sandbox holds it, and it stays in the project's root.

    A hook has answered when its command exits. What it leaves running, such as a sound, goes on.
    """

    def __init__(self, root: Callable[[], Path], spawn: Spawn) -> None:
        self._root = root
        self._setup = FixedSetup(root(), {})
        self._shell = Shell(self._setup, awaits_all=True)
        self._spawn = spawn
        self._runs: list[_Run] = []

    async def run(self, hook: Hook, payload: JsonObject, environment: Mapping[str, str]) -> Exit:
        """Unless it answers, all that the hook started is gone. Raises `HookError`."""
        self._setup.root, self._setup.environment = self._root(), environment
        self._runs = [each for each in self._runs if not each.over.is_set()]
        run = _Run()
        self._runs.append(run)
        self._spawn(lambda: run.see_through(hook, payload, self._shell))
        try:
            with anyio.move_on_after(hook.timeout_secs):
                await run.settled.wait()
        finally:
            answer = run.answer
            if not isinstance(answer, Exit):
                await run.stop()
        if not isinstance(answer, Exit):
            raise HookError(answer or f"timed out after {hook.timeout_secs:g} s, and was stopped.")
        lingering = [it for it in self._runs if it.settled.is_set() and not it.over.is_set()]
        for oldest in lingering[:-MOST_LINGERING]:
            oldest.scope.cancel()
        return answer

    async def aclose(self) -> None:
        """Ends what the hooks left running, after a moment for a Stop hook's work to finish."""
        with anyio.move_on_after(_GRACE_SECONDS, shield=True):
            for run in self._runs:
                await run.over.wait()
        for run in self._runs:
            await run.stop()
        await self._shell.aclose()


class _Run(Struct):
    answer: Exit | str | None = None
    """The hook's exit, or why there is none."""
    settled: anyio.Event = field(default_factory=anyio.Event)
    over: anyio.Event = field(default_factory=anyio.Event)
    """None of its processes is left."""
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    async def see_through(self, hook: Hook, payload: JsonObject, shell: Shell) -> None:
        try:
            with (
                self.scope,
                tempfile.TemporaryDirectory(
                    prefix="zengine-hook-", ignore_cleanup_errors=True
                ) as at,
            ):
                await self._run_in(Path(at), hook, payload, shell)
        except OSError as error:
            self._settle(f"could not be run: {error}")
        finally:
            self._settle("was stopped.")
            self.over.set()

    async def stop(self) -> None:
        self.scope.cancel()
        with anyio.CancelScope(shield=True):
            await self.over.wait()

    async def _run_in(self, folder: Path, hook: Hook, payload: JsonObject, shell: Shell) -> None:
        files = [folder / name for name in ("in", "out", "err", "code")]
        await to_thread.run_sync(_prepare, payload, files[0], *files[1:])
        given, out, err, code = (shlex.quote(str(path)) for path in files)
        # The subshell keeps a hook's `cd` from moving the next one.
        line = f"({_launch(hook, shell.environment)}) <{given} >>{out} 2>>{err}; echo $? >{code}"

        async def watch() -> None:
            while await self._look(*files[1:]):
                await anyio.sleep(_SLOW_WATCH_SECONDS if self.answer else _WATCH_SECONDS)
            self.scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            try:
                await shell.run(line, math.inf)
            except (OSError, WorkspaceError) as error:
                self._settle(f"could not be run: {error}")
            tasks.cancel_scope.cancel()
        await self._look(*files[1:])

    async def _look(self, stdout: Path, stderr: Path, code: Path) -> bool:
        """Take the answer if it has come. False if the hook must be stopped."""
        has_exited = self.answer is None and _size(code) > 0
        if _size(stdout) + _size(stderr) > _MOST_BYTES:
            self._settle(f"wrote more than {_MOST_MEGABYTES} MB, and was stopped.")
            return False
        if has_exited:
            self._settle(await to_thread.run_sync(_exit_of, stdout, stderr, code))
        return True

    def _settle(self, answer: Exit | str) -> None:
        self.answer = self.answer or answer
        self.settled.set()


def _launch(hook: Hook, environment: Mapping[str, str]) -> str:
    """With `args`, each word is quoted and `exec` finds only programs, so no shell reads them."""
    move = ""
    if isinstance(hook, HookFromAbove):
        move = f"cd {shlex.quote(str(hook.folder))} || exit 126; "
    if hook.args is None:
        return f"{move}eval {shlex.quote(hook.command)}"
    words = (
        _PLACEHOLDER.sub(lambda found: environment.get(found[1], found[0]), word)
        for word in (hook.command, *hook.args)
    )
    return f"{move}exec {shlex.join(words)}"


def _exit_of(stdout: Path, stderr: Path, code: Path) -> Exit | str:
    try:
        return Exit(int(_text(code)), _text(stdout), _text(stderr))
    except (OSError, ValueError) as error:
        return f"left no answer that can be read: {error}"


def _prepare(payload: JsonObject, given: Path, *outputs: Path) -> None:
    text = json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    given.write_bytes(f"{text}\n".encode(errors="replace"))
    for path in outputs:
        path.touch()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _text(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig", errors="replace").strip()
