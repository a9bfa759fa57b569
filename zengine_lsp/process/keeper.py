"""A small process that runs one command at a time for the server, and outlives none of them.

Requests come on standard input, and frames go to standard output. The end of input ends the
command's whole tree, so a cancel, a time limit and the death of the server all take the same path.
It imports little, because a chat's first command waits for it to start.
"""

import marshal
import os
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread

from zengine_lsp.system.processes import new_tree

HEADER = struct.Struct("!cI")
"""A frame's kind, and the length of what follows."""
STARTED = b"s"
"""The shell's process id, marshalled."""
OUTPUT = b"o"
FINISHED = b"f"
"""The exit status or None, the number of survivors, and the scratch file's bytes, marshalled."""
FAILED = b"x"
"""Why the shell did not start."""

Request = tuple[list[str], str, dict[str, str], str, bool]
"""The shell's arguments, folder and environment, a scratch file to read back and remove, and
whether the command lasts until what its shell left running has exited."""

_DRAIN_SECONDS = 0.2


class _Keeper:
    def __init__(self) -> None:
        # A request, the exit status of the shell, or None for the order to stop.
        self._events: SimpleQueue[Request | int | None] = SimpleQueue()
        self._sending = Lock()

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._events.put(None))
        Thread(target=self._listen, daemon=True).start()
        while isinstance(request := self._events.get(), tuple) and self._run(request):
            pass

    def _listen(self) -> None:
        with suppress(EOFError, ValueError, OSError):
            while True:
                self._events.put(marshal.load(sys.stdin.buffer))
        self._events.put(None)

    def _run(self, request: Request) -> bool:
        """Returns whether to take another request."""
        arguments, folder, environment, scratch, awaits_all = request
        reading, writing = os.pipe()
        try:
            tree = new_tree()
            shell = tree.start(arguments, folder, environment, subprocess.DEVNULL, writing)
        except (OSError, ValueError) as error:
            _take(scratch)
            self._send(FAILED, str(error).encode("utf-8", "replace"))
            return False
        os.close(writing)
        self._send(STARTED, marshal.dumps(shell.pid))

        abandoned = Event()
        relay = Thread(target=self._relay, args=(reading, abandoned), daemon=True)
        relay.start()
        wait = tree.wait_for_all if awaits_all else tree.wait
        Thread(target=lambda: self._events.put(wait()), daemon=True).start()
        status = self._events.get()
        survivors = tree.end()
        left = _take(scratch)
        self._drain(relay)
        abandoned.set()
        self._send(FINISHED, marshal.dumps((status, survivors, left)))
        return status is not None

    def _relay(self, reading: int, abandoned: Event) -> None:
        while (chunk := os.read(reading, 65536)) and not abandoned.is_set():
            self._send(OUTPUT, chunk)
        os.close(reading)

    def _drain(self, relay: Thread) -> None:
        """Wait for the last output, but not for a process out of our reach that holds the pipe."""
        for _ in range(3):
            # Time spent waiting for a busy server to read does not count.
            with self._sending:
                pass
            relay.join(_DRAIN_SECONDS / 3)

    def _send(self, kind: bytes, payload: bytes) -> None:
        # If the server is gone, the end of input says so.
        with self._sending, suppress(OSError):
            sys.stdout.buffer.write(HEADER.pack(kind, len(payload)) + payload)
            sys.stdout.buffer.flush()


def _take(scratch: str) -> bytes:
    content = b""
    with suppress(OSError):
        with open(scratch, "rb") as file:  # noqa: PTH123
            content = file.read(65536)
        os.unlink(scratch)  # noqa: PTH108
    return content


def main() -> None:
    _Keeper().serve()
    # An ordinary exit would wait for the thread that is reading standard input.
    os._exit(0)
