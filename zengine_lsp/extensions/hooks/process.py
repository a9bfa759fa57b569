"""Runs one hook's command. Its three streams are files, so no pipe can fill up and stall it."""

import json
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio import to_thread

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.shell import Shell

_MOST_MEGABYTES = 32
_MOST_BYTES = _MOST_MEGABYTES * 1024 * 1024
_WATCH_SECONDS = 0.02


class HookError(Exception):
    """The hook gave no answer. The message goes on from its name."""


@dataclass(frozen=True)
class Exit:
    code: int
    stdout: str
    stderr: str


async def run_hook(hook: Hook, payload: JsonObject, shell: Shell) -> Exit:
    """On any way out, all that the hook started is gone. Raises `HookError`."""
    try:
        with tempfile.TemporaryDirectory(prefix="zengine-hook-", ignore_cleanup_errors=True) as at:
            return await _run_in(Path(at), hook, payload, shell)
    except (OSError, WorkspaceError) as error:
        raise HookError(f"could not be run: {error}") from error


async def _run_in(folder: Path, hook: Hook, payload: JsonObject, shell: Shell) -> Exit:
    stdout, stderr = folder / "out", folder / "err"
    streams = (folder / "in", stdout, stderr)
    await to_thread.run_sync(_prepare, payload, *streams)
    names = [shlex.quote(str(path)) for path in streams]
    # The subshell keeps a hook's `cd` from moving the next one.
    line = f"(eval {shlex.quote(hook.command)}) <{names[0]} >>{names[1]} 2>>{names[2]}"

    def is_flooding() -> bool:
        return _size(stdout) + _size(stderr) > _MOST_BYTES

    async def stop_a_flood(scope: anyio.CancelScope) -> None:
        while not is_flooding():
            await anyio.sleep(_WATCH_SECONDS)
        scope.cancel()

    result, failure = None, None
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(stop_a_flood, tasks.cancel_scope)
        try:
            result = await shell.run(line, hook.timeout_secs)
        except WorkspaceError as error:
            # Raised outside the task group, so that it is not wrapped in an exception group.
            failure = error
        tasks.cancel_scope.cancel()
    if failure is not None:
        raise failure
    if result is None or is_flooding():
        raise HookError(f"wrote more than {_MOST_MEGABYTES} MB, and was stopped.")
    if result.timed_out:
        raise HookError(f"timed out after {hook.timeout_secs:g} s, and was stopped.")
    if result.exit_code is None:
        raise HookError("was stopped.")
    out, err = await to_thread.run_sync(lambda: (_text(stdout), _text(stderr)))
    return Exit(result.exit_code, out, err)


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
