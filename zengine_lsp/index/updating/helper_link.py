"""Starts a helper process and exchanges messages with it."""

import os
import pickle
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import anyio
from anyio.abc import ByteSendStream
from anyio.streams.buffered import BufferedByteReceiveStream

from zengine_lsp.index.updating.helper import LENGTH, framed
from zengine_lsp.system.processes import DETACHED, LOW_PRIORITY

HELPER_FAILURES = (OSError, anyio.BrokenResourceError, anyio.IncompleteRead, pickle.PickleError)
"""What starting a helper, or talking to one that has died, can raise."""

_PASSED_ON = ("SYSTEMROOT", "LANG", "LC_ALL", "LC_CTYPE", "PYTHONUTF8", "LD_LIBRARY_PATH")
_INSTALLED_IN = Path(__file__).parents[3]


class Helper:
    def __init__(self, sending: ByteSendStream, receiving: BufferedByteReceiveStream) -> None:
        self._sending = sending
        self._receiving = receiving

    async def send(self, message: object) -> None:
        await self._sending.send(framed(message))

    async def receive(self) -> Any:
        (size,) = LENGTH.unpack(await self._receiving.receive_exactly(LENGTH.size))
        return pickle.loads(await self._receiving.receive_exactly(size))


@asynccontextmanager
async def start_helper(task: Literal["extract", "watch"]) -> AsyncIterator[Helper]:
    """On the way out, even when cancelled, the process is ended and waited for."""
    with anyio.CancelScope(shield=True):
        process = await anyio.open_process(
            [sys.executable, "-P", "-m", "zengine_lsp.index.updating.helper", task],
            stderr=subprocess.DEVNULL,
            env=_environment(),
            start_new_session=True,
            creationflags=DETACHED | LOW_PRIORITY,
        )
    try:
        assert process.stdin is not None and process.stdout is not None
        yield Helper(process.stdin, BufferedByteReceiveStream(process.stdout))
    finally:
        with anyio.CancelScope(shield=True):
            with suppress(ProcessLookupError):
                process.kill()
            await process.aclose()


def _environment() -> dict[str, str]:
    """The helper's environment. It holds no API key, and keeps the project off Python's path."""
    here = os.path.realpath(os.curdir)
    folders = [each for each in sys.path if Path(each).is_absolute() and each != here]
    kept = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return kept | {"PYTHONPATH": os.pathsep.join([*folders, str(_INSTALLED_IN)])}
