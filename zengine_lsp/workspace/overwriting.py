"""Writes a file in place, from a process of its own.

Such a write takes several steps, and the server may be killed between any two. This process
begins only once it has all the bytes, and then finishes whatever becomes of the server. It
imports little, because an edit waits for it to start.
"""

import errno
import os
import sys


def main() -> None:
    """Takes a path and a length, and the bytes on standard input. Exits with an `errno`."""
    path, length = sys.argv[1:]
    data = sys.stdin.buffer.read()
    if len(data) != int(length):
        sys.exit(errno.EIO)
    try:
        overwrite(path, data)
    except OSError as error:
        sys.exit(error.errno or errno.EIO)


def overwrite(path: str, data: bytes) -> None:
    """Raises `OSError` and leaves the old bytes in place."""
    with open(path, "rb") as file:  # noqa: PTH123
        old = file.read()
    try:
        _fill(path, data)
    except OSError:
        # The old bytes still have their blocks, so this works even on a full disk.
        _fill(path, old)
        raise


def _fill(path: str, data: bytes) -> None:
    with open(path, "r+b") as file:  # noqa: PTH123
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


if __name__ == "__main__":
    main()
