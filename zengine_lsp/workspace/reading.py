"""Reads a file from disk, and decodes it in a way that encodes back to the same bytes."""

import os
import stat
from itertools import islice
from pathlib import Path
from typing import TextIO

from zengine_lsp.system.files import NON_BLOCKING
from zengine_lsp.text.encodings import DecodedText, Encoding, decode, marked_encoding
from zengine_lsp.workspace.errors import WorkspaceError

LARGEST_TEXT_BYTES = 16 * 1024 * 1024


def encoded(text: str, encoding: Encoding) -> bytes:
    """Raises `WorkspaceError` for a character that the encoding does not have."""
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        raise WorkspaceError(
            f"The file's encoding, {encoding.codec}, cannot hold {text[error.start]!r}, so nothing "
            "was changed. Use an escape or another character, or convert the file to UTF-8."
        ) from error


def read_text(path: Path, name: str) -> DecodedText | None:
    """None when there is no such file. Errors call the file `name`."""
    data = read_bytes(path, name, LARGEST_TEXT_BYTES)
    if data is None:
        return None
    decoded = decode(data)
    if decoded is None:
        raise WorkspaceError(
            f"{name} is a binary file ({len(data):,} bytes). Use a command that knows its format."
        )
    return decoded


def read_bytes(path: Path, name: str, limit: int) -> bytes | None:
    """None when there is no such file. Anything but a regular file is refused without opening."""
    try:
        status = path.stat()
        _require_regular(status, name)
        if status.st_size <= limit:
            with open(path, "rb", opener=_open_without_blocking) as file:
                # A file that is growing, or one in /proc, holds more than its size says.
                data = file.read(limit + 1) or b""
            if len(data) <= limit:
                return data
    except FileNotFoundError:
        return None
    except OSError as error:
        raise WorkspaceError(
            f"{name} cannot be read: {error.strerror}. Check the path and its permissions."
        ) from error
    raise WorkspaceError(
        f"{name} is too large: the limit is {limit:,} bytes. Use Grep, or a command such as "
        "`sed -n`, to work on a part of it."
    )


def open_for_search(path: Path) -> TextIO:
    """Stream a file of any size. Bytes that are not UTF-8 stay as they are, as for ripgrep."""
    with path.open("rb") as file:
        encoding = marked_encoding(file.read(4))
    if encoding.codec == "utf-8":
        return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="\n")
    return path.open(encoding=encoding.codec.rpartition("-")[0], errors="replace", newline="\n")


def is_binary(path: Path, most_blocks: int | None = None) -> bool:
    try:
        with open_for_search(path) as file:
            blocks = iter(lambda: file.read(65536), "")
            return any("\0" in block for block in islice(blocks, most_blocks))
    except OSError:
        return False


def require_searchable(path: Path, name: str) -> None:
    try:
        _require_regular(path.stat(), name)
    except OSError as error:
        raise WorkspaceError(
            f"{name} cannot be searched: {error.strerror}. Check the path, or leave it out."
        ) from error
    if is_binary(path, most_blocks=1):
        raise WorkspaceError(f"{name} is a binary file. Use a command that knows its format.")


def _require_regular(status: os.stat_result, name: str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise WorkspaceError(f"{name} is a folder. Name a file, or list the folder with Glob.")
    if not stat.S_ISREG(status.st_mode):
        raise WorkspaceError(f"{name} is a pipe, a socket or a device. Name a regular file.")


def _open_without_blocking(path: str, flags: int) -> int:
    return os.open(path, flags | NON_BLOCKING)
