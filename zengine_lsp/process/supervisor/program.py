"""The supervisor's own process. It runs a program, and ends the program's whole process tree.

The end of its standard input ends the tree. So a cancel, a time limit, a closed connection and the
death of Z Engine all take the same path. It is started in one of two ways:

- With no arguments, it reads requests, runs one command at a time, and answers in frames.
- With arguments, it runs them as an MCP server, and relays the server's input and output.

It imports little, because a chat's first command waits for it to start.
"""

import marshal
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread

from zengine_lsp.system.processes import new_tree

HEADER = struct.Struct("!cI")
"""A frame's kind, and the length of what follows."""
STARTED = b"s"
"""The command's process id, marshalled."""
OUTPUT = b"o"
FINISHED = b"f"
"""The exit status or None, the number of survivors, and the scratch file's bytes, marshalled."""
FAILED = b"x"
"""Why the command did not start."""

CommandRequest = tuple[list[str], str, dict[str, str], str, bool]
"""The command's arguments, folder and environment, a scratch file to read back and remove, and
whether to wait for the processes that it leaves running."""

MOST_MESSAGE_BYTES = 64 * 1024 * 1024
"""The longest line that an MCP server may send."""

_CHUNK_BYTES = 65_536
_DRAIN_SECONDS = 0.2
_SERVER_GRACE_SECONDS = 0.5
_KEPT_ERROR_BYTES = 2_000

_Events = SimpleQueue[CommandRequest | int | None]
"""A request, the program's exit status, or None for the order to stop."""


def main() -> None:
    events: _Events = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: events.put(None))
    if arguments := sys.argv[1:]:
        try:
            report = _ServerRelay(arguments, events).serve()
        except OSError as error:
            report = f"It could not be started: {error}.\n".encode(errors="replace")
        os.write(sys.stderr.fileno(), report)
    else:
        _CommandRunner(events).serve()
    # An ordinary exit would wait for the thread that is reading standard input.
    os._exit(0)


class _CommandRunner:
    def __init__(self, events: _Events) -> None:
        self._events = events
        self._sending = Lock()

    def serve(self) -> None:
        _in_thread(self._listen)
        while isinstance(request := self._events.get(), tuple) and self._run(request):
            pass

    def _listen(self) -> None:
        with suppress(EOFError, ValueError, OSError):
            while True:
                self._events.put(marshal.load(sys.stdin.buffer))
        self._events.put(None)

    def _run(self, request: CommandRequest) -> bool:
        """Returns whether to take another request."""
        arguments, folder, environment, scratch, awaits_all = request
        reading, writing = os.pipe()
        try:
            tree = new_tree()
            command = tree.start(arguments, folder, environment, subprocess.DEVNULL, writing)
        except (OSError, ValueError) as error:
            _read_and_remove(scratch)
            self._send(FAILED, str(error).encode("utf-8", "replace"))
            return False
        os.close(writing)
        self._send(STARTED, marshal.dumps(command.pid))

        abandoned = Event()
        relay = _in_thread(lambda: self._relay(reading, abandoned))
        _in_thread(lambda: self._events.put(tree.wait_for_all() if awaits_all else tree.wait()))
        status = self._events.get()
        survivors = tree.end()
        left = _read_and_remove(scratch)
        self._drain(relay)
        abandoned.set()
        self._send(FINISHED, marshal.dumps((status, survivors, left)))
        return status is not None

    def _relay(self, reading: int, abandoned: Event) -> None:
        while (chunk := os.read(reading, _CHUNK_BYTES)) and not abandoned.is_set():
            self._send(OUTPUT, chunk)
        os.close(reading)

    def _drain(self, relay: Thread) -> None:
        """Wait for the last output, but not for a process out of our reach that holds the pipe."""
        for _ in range(3):
            # Time spent waiting for Z Engine to read does not count.
            with self._sending:
                pass
            relay.join(_DRAIN_SECONDS / 3)

    def _send(self, kind: bytes, payload: bytes) -> None:
        # If Z Engine is gone, the end of input says so.
        with self._sending, suppress(OSError):
            _write(HEADER.pack(kind, len(payload)) + payload)


class _ServerRelay:
    def __init__(self, arguments: list[str], events: _Events) -> None:
        self._events = events
        self._tree = new_tree()
        self._server = self._tree.start(
            arguments, None, os.environ, subprocess.PIPE, subprocess.PIPE
        )
        self._input: SimpleQueue[bytes] = SimpleQueue()
        self._errors = b""
        self._complaint = ""

    def serve(self) -> bytes:
        """Returns a line on how the server ended, and the last that it wrote to standard error."""
        readers = [_in_thread(self._collect_errors), _in_thread(self._relay)]
        # Two threads, so that the end of input is seen even while the server reads nothing.
        _in_thread(self._listen)
        _in_thread(self._feed)
        _in_thread(lambda: self._events.put(self._tree.wait()))
        status = self._events.get()
        if status is None:
            with suppress(Empty):
                status = self._events.get(timeout=_SERVER_GRACE_SECONDS)
        self._tree.end()
        for reader in readers:
            reader.join(_SERVER_GRACE_SECONDS)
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
        """Pass the output on, but stop at an overlong line, which the SDK would hold in memory."""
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
                _write(chunk)

    def _collect_errors(self) -> None:
        assert self._server.stderr is not None
        while chunk := os.read(self._server.stderr.fileno(), _CHUNK_BYTES):
            self._errors = (self._errors + chunk)[-_KEPT_ERROR_BYTES:]


def _in_thread(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _read_and_remove(scratch: str) -> bytes:
    content = b""
    with suppress(OSError):
        with open(scratch, "rb") as file:  # noqa: PTH123
            content = file.read(_CHUNK_BYTES)
        os.unlink(scratch)  # noqa: PTH108
    return content
