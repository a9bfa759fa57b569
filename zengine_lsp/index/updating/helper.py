"""The program that a helper process runs: it extracts batches, or it watches folders.

Messages are pickles, each after its length, on standard input and output. The process ends as soon
as its input closes, which also happens when the server is killed.
"""

import gc
import os
import pickle
import queue
import struct
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

LENGTH = struct.Struct("<Q")
_NICENESS = 10


def framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def _main(task: str) -> None:
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    if task == "watch":
        from zengine_lsp.index.updating.notifications import notifications

        for changes in notifications(pickle.loads(inbox.get()), threading.Event()):
            _send(changes)
    else:
        from zengine_lsp.index.extraction import extract

        # Extraction makes millions of small objects and no cycles.
        gc.disable()
        while True:
            _send(extract(pickle.loads(inbox.get())))


def _listen(inbox: "queue.SimpleQueue[bytes]") -> NoReturn:
    """Runs beside the work, so that even a parse that never ends does not outlive the server."""
    with open(sys.stdin.fileno(), "rb", closefd=False) as pipe, suppress(OSError, struct.error):
        while True:
            (size,) = LENGTH.unpack(pipe.read(LENGTH.size))
            inbox.put(pipe.read(size))
    os._exit(0)


def _send(message: Any) -> None:
    sys.stdout.buffer.write(framed(message))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main(sys.argv[1])
