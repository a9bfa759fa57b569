"""Reading and replacing the small files that hold settings and trust."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zengine_lsp.config.folders import Folders
from zengine_lsp.protocol.base import UserError

_MOST_BYTES = 1_000_000
_LOCK_SECONDS = 5


def read_small_file(path: Path) -> bytes | None:
    """None if there is no such file. A project may link the name to a device, hence the checks."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        if path.is_symlink():
            raise OSError(0, "it is a link to a file that does not exist") from None
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file")
    if status.st_size > _MOST_BYTES:
        raise OSError(0, "it is larger than 1 MB")
    return path.read_bytes()


def plain_text(decoded: str) -> str:
    """The text without byte order marks, and with LF for every line ending."""
    return decoded.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def updating(path: Path, folders: Folders) -> Iterator[None]:
    """Keep other windows out while `path` is read and replaced. Failures become `UserError`."""
    from filelock import FileLock, Timeout

    try:
        folders.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folders.data / "settings.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout as error:
        raise UserError(f"Another window is saving {path}. Try again.") from error
    except OSError as error:
        raise UserError(
            f"{path} could not be saved: {error.strerror}. Check that its folder is writable."
        ) from error
