"""The files that are open in the editor, and whether each holds typing that is not on disk.

LSP has no flag for that, and a reload looks like typing. So each buffer remembers the text that it
had when it last agreed with the disk.
"""

import re
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.paths import real_path
from zengine_lsp.text.encodings import (
    DecodedText,
)
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_text

Stamp = tuple[int, int, int] | None
_REMEMBERED_TEXTS = 200


class Buffer(Struct, frozen=True):
    text: str
    version: int
    loaded: str | None
    """The text when it was last loaded or saved. None if it was never seen to match the file."""
    is_saved_unchecked: bool = False
    """Its editor saves an edit at once, without looking for a change to the file."""

    @property
    def is_modified(self) -> bool:
        return self.text != self.loaded

    @property
    def is_of_unknown_origin(self) -> bool:
        """That matters only where the editor does not guard the file itself."""
        return self.is_saved_unchecked and self.loaded is None

    def has_missed(self, disk: DecodedText | None) -> bool:
        """Whether the file is known to have changed since it was loaded."""
        return self.loaded is not None and not could_be_loaded_from(self.loaded, disk)


def comparable(text: str) -> str:
    """The text without what editors change on loading: the mark, endings, the final newline."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def could_be_loaded_from(text: str, disk: DecodedText | None) -> bool:
    """Whether an editor that loaded the file could be showing `text`."""
    if disk is None:
        return not comparable(text)
    shown, stored = comparable(text), comparable(disk.text)
    if disk.encoding.is_legacy:
        # Half of a Shift-JIS or GBK character may be an ASCII byte, which a wrong guess shows.
        forms = (stored.encode("ascii", "ignore"), disk.encoding.encode(stored))
        return shown.encode("ascii", "ignore") in (re.sub(rb"[^\0-\x7f]", b"", it) for it in forms)
    return shown == stored


class Buffers:
    """Any spelling of a path may be given. Once a buffer is loaded, a key costs only a `stat`."""

    def __init__(self) -> None:
        self._buffers: dict[Path, Buffer] = {}
        self._stamps: dict[Path, Stamp] = {}
        self._recent: dict[Path, deque[int]] = {}
        """The hashes of each buffer's latest texts."""
        self.saves: dict[Path, Buffer] = {}
        """The latest save of each file. It tells the user's changes from a running command's."""

    def opened(self, path: Path, text: str, version: int) -> None:
        self.closed(path)
        self.changed(path, text, version)

    def changed(self, path: Path, text: str, version: int) -> None:
        path = real_path(path)
        previous = self._buffers.get(path)
        loaded = previous.loaded if previous else None
        stamp = stamp_of(path)
        if loaded is None or stamp != self._stamps[path]:
            self._stamps[path] = stamp
            if _is_on_disk(path, text):
                loaded = text
        self._buffers[path] = Buffer(text, version, loaded)
        self._recent.setdefault(path, deque(maxlen=_REMEMBERED_TEXTS)).append(hash(text))

    def saved(self, path: Path) -> None:
        path = real_path(path)
        if buffer := self._buffers.get(path):
            text = self._text_saved(path, buffer)
            self._buffers[path] = replace(buffer, loaded=text)
            self.saves[path] = replace(buffer, text=text, loaded=text)
            self._stamps[path] = stamp_of(path)

    def closed(self, path: Path) -> None:
        path = real_path(path)
        self._buffers.pop(path, None)
        self._stamps.pop(path, None)
        self._recent.pop(path, None)

    def prefer_disk(self, path: Path) -> None:
        """The user says that this buffer is out of date."""
        path = real_path(path)
        if buffer := self._buffers.get(path):
            self._buffers[path] = replace(buffer, loaded=buffer.text)

    def prefer_buffer(self, path: Path, on_disk: str) -> None:
        """The user says that this buffer may replace the file, as it was just read."""
        path = real_path(path)
        if buffer := self._buffers.get(path):
            self._buffers[path] = replace(buffer, loaded=on_disk)

    async def refresh(self, paths: Iterable[Path]) -> None:
        """These real paths are about to be used. An editor that reports each change needs no more.

        One that has to be asked for a file's text is asked here.
        """

    def get(self, path: Path) -> Buffer | None:
        return self._buffers.get(real_path(path)) if self._buffers else None

    def modified(self) -> dict[Path, Buffer]:
        """The buffers that hold unsaved typing, by real path."""
        self._notice_saves()
        return {path: buffer for path, buffer in self._buffers.items() if buffer.is_modified}

    def is_users(self, path: Path, text: str) -> bool:
        """Whether the user typed this text in the editor, as it is unsaved or was saved there."""
        buffer, save = self.get(path), self.saves.get(real_path(path))
        typed = (buffer if buffer and buffer.is_modified else None, save)
        return any(each and comparable(each.text) == comparable(text) for each in typed)

    def _notice_saves(self) -> None:
        """The editor's news of a save can come late, or never."""
        for path, stamp in self._stamps.items():
            if (buffer := self._buffers.get(path)) is None or not buffer.is_modified:
                continue
            if stamp_of(path) != stamp and _is_on_disk(path, buffer.text):
                self._buffers[path] = replace(buffer, loaded=buffer.text)

    def _text_saved(self, path: Path, buffer: Buffer) -> str:
        """Keys may be typed between a save and the news of it, and those are not on disk."""
        disk = _on_disk(path)
        if disk is None or could_be_loaded_from(buffer.text, disk):
            return buffer.text
        return disk.text if hash(disk.text) in self._recent[path] else buffer.text


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _on_disk(path: Path) -> DecodedText | None:
    try:
        return read_text(path, path.name)
    except WorkspaceError:
        return None


def _is_on_disk(path: Path, text: str) -> bool:
    # This must see the disk as it is now, and costs less than decoding the editor's message did.
    try:
        return could_be_loaded_from(text, read_text(path, path.name))
    except WorkspaceError:
        return False
