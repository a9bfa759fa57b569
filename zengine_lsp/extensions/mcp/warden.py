"""A small process that runs one stdio server, and ends its whole tree when its own input ends.

Input ends when Z Engine closes the connection, and also when Z Engine is killed. A server that
ignores the end of its input, or that leaves a browser running, is gone all the same.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from zengine_lsp.system.processes import new_tree

MOST_MESSAGE_BYTES = 64 * 1024 * 1024
_GRACE_SECONDS = 0.5
_KEPT_ERROR_BYTES = 2_000
_CHUNK_BYTES = 65_536


class _Warden:
    def __init__(self, arguments: list[str]) -> None:
        self._tree = new_tree()
        self._server = self._tree.start(
            arguments, None, os.environ, subprocess.PIPE, subprocess.PIPE
        )
        # The exit status of the server, or None for the order to stop.
        self._events: SimpleQueue[int | None] = SimpleQueue()
        self._input: SimpleQueue[bytes] = SimpleQueue()
        self._errors = b""
        self._complaint = ""

    def serve(self) -> bytes:
        """Returns how the server ended, and the last of what it wrote to standard error."""
        signal.signal(signal.SIGTERM, lambda *_: self._events.put(None))
        collector = Thread(target=self._collect_errors, daemon=True)
        collector.start()
        relay = Thread(target=self._relay, daemon=True)
        relay.start()
        # Two threads, so that the end of input is seen even while the server reads nothing.
        Thread(target=self._listen, daemon=True).start()
        Thread(target=self._feed, daemon=True).start()
        Thread(target=lambda: self._events.put(self._tree.wait()), daemon=True).start()
        status = self._events.get()
        if status is None:
            with suppress(Empty):
                status = self._events.get(timeout=_GRACE_SECONDS)
        self._tree.end()
        collector.join(_GRACE_SECONDS)
        relay.join(_GRACE_SECONDS)
        ending = "" if status is None else f"It exited with code {status}."
        return (self._complaint or ending).encode() + b"\n" + self._errors

    def _listen(self) -> None:
        with suppress(OSError):
            while chunk := os.read(sys.stdin.fileno(), _CHUNK_BYTES):
                self._input.put(chunk)
        self._input.put(b"")
        self._events.put(None)

    def _feed(self) -> None:
        assert self._server.stdin is not None
        with suppress(OSError), self._server.stdin as pipe:
            while chunk := self._input.get():
                pipe.write(chunk)
                pipe.flush()

    def _relay(self) -> None:
        """The SDK would hold a line of any length in memory."""
        assert self._server.stdout is not None
        length = 0
        with suppress(OSError):
            while chunk := os.read(self._server.stdout.fileno(), _CHUNK_BYTES):
                _, ending, rest = chunk.rpartition(b"\n")
                length = len(rest) + (0 if ending else length)
                if length > MOST_MESSAGE_BYTES:
                    self._complaint = f"It sent a message of over {MOST_MESSAGE_BYTES >> 20} MiB."
                    self._events.put(None)
                    return
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()

    def _collect_errors(self) -> None:
        assert self._server.stderr is not None
        while chunk := os.read(self._server.stderr.fileno(), _CHUNK_BYTES):
            self._errors = (self._errors + chunk)[-_KEPT_ERROR_BYTES:]


def main() -> None:
    try:
        report = _Warden(sys.argv[1:]).serve()
    except OSError as error:
        report = f"It could not be started: {error}.\n".encode(errors="replace")
    os.write(sys.stderr.fileno(), report)
    # An ordinary exit would wait for the thread that is reading standard input.
    os._exit(0)
