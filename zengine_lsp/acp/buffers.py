"""Unsaved text, through the client's file methods.

A client does not say which files are open or modified. So it is asked for a file's text whenever
the file is read. A text that differs from the disk's is one of three things:

- Typing, if the client has agreed with the file since the file last changed. Only such a file is
  written through the client. Any other is written on disk, where its bytes and encoding are kept.
- Out of date, if the disk or git has held it. It is ignored.
- Of unknown origin. It is read, but not written until the user has said which text is right.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha1
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

import anyio
from anyio import to_thread

from zengine_lsp.acp.client import NO_ANSWER, Peer
from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.git import run_git
from zengine_lsp.text.encodings import DecodedText
from zengine_lsp.workspace.buffers import (
    Buffer,
    Buffers,
    Stamp,
    comparable,
    could_be_loaded_from,
    stamp_of,
)
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_text

_MOST_FILES = 50
_ANSWER_SECONDS = 3.0
_RELOAD_SECONDS = 0.5
"""How long an editor may take to notice that a file has changed on disk."""


class _DiskState(NamedTuple):
    stamp: Stamp
    """A file that changed and changed back may have been loaded in between."""
    text: int


class ClientBuffers(Buffers):
    """It holds only the buffers with unsaved text."""

    def __init__(self, peer: Peer, roots: tuple[Path, ...]) -> None:
        """Only files in `roots` are asked for, as clients refuse others and show an error."""
        super().__init__()
        self._roots = roots
        self._peer = peer
        self._versions = count(1)
        self._outdated: dict[Path, set[int]] = {}
        """Hashes of texts that are no typing: the disk's since the client last agreed with it,
        and any that the user has set aside."""
        self._seen: dict[Path, _DiskState] = {}
        """Each file as it was when the client was last asked for it."""
        self._agreed: dict[Path, _DiskState] = {}
        """The state of each file that the client's text is known to stem from."""

    async def refresh_differing(self) -> None:
        """Ask again for the files that were unsaved, or that have changed on disk since."""
        behind = (path for path in self._seen if not self.is_current(path))
        await self.refresh([*self.modified(), *behind])

    def is_current(self, path: Path) -> bool:
        """Whether the client's text is known to stem from the file as it is now."""
        return path in self._agreed and self._agreed[path].stamp == stamp_of(path)

    def prefer_disk(self, path: Path) -> None:
        if buffer := self._buffers.pop(path, None):
            self._outdated[path].add(_hash(buffer.text))

    def prefer_buffer(self, path: Path, on_disk: str) -> None:
        super().prefer_buffer(path, on_disk)
        if self._seen[path].text == _hash(on_disk):
            self._agree(path)

    def written(self, path: Path, text: str) -> None:
        """The client has taken this text, and may have saved it."""
        if buffer := self._buffers.get(path):
            self._buffers[path] = replace(buffer, text=text, version=next(self._versions))

    async def refresh(self, paths: Iterable[Path]) -> None:
        """Of very many files, as in a rewind, only some are asked for: a client opens each."""
        if not (self._peer.reads_files and self._peer.session_id):
            return
        known = self.modified()
        inside = {path for path in paths if any(map(path.is_relative_to, self._roots))}
        in_order = sorted(inside, key=lambda it: (it not in known, it not in self._seen, it))
        async with anyio.create_task_group() as tasks:
            for path in in_order[:_MOST_FILES]:
                tasks.start_soon(self._refresh, path)

    async def _refresh(self, path: Path) -> None:
        buffer = await self._unsaved(path)
        is_fresh = 0 <= time.time() - _changed_at(path) < _RELOAD_SECONDS
        if buffer is not None and buffer.loaded is None and is_fresh:
            await anyio.sleep(_RELOAD_SECONDS)
            buffer = await self._unsaved(path)
        if buffer is None:
            self.closed(path)
        else:
            self._buffers[path] = buffer

    async def _unsaved(self, path: Path) -> Buffer | None:
        """The client's buffer, unless it is known to hold nothing that the user has typed."""
        stamp = stamp_of(path)
        try:
            disk = await to_thread.run_sync(read_text, path, path.name, abandon_on_cancel=True)
        except WorkspaceError:
            return None
        if disk is None:
            return None
        text = await self._ask_for(path)
        state = self._seen[path] = _DiskState(stamp, _hash(disk.text))
        outdated = self._outdated.setdefault(path, set())
        outdated.add(state.text)
        # Null characters come from a client that has read UTF-16 as UTF-8.
        if text is None or "\0" in text:
            return None
        if could_be_loaded_from(text, disk):
            self._agree(path)
            return None
        held = self.get(path)
        is_held = held is not None and held.text == text
        version = held.version if held is not None and is_held else next(self._versions)
        if held is not None:
            was_saved = could_be_loaded_from(held.text, disk)
            was_only_touched = is_held and held.loaded == disk.text
            if was_saved or was_only_touched:
                self._agree(path)
        if self._agreed.get(path) == state:
            return Buffer(text, version, disk.text, is_saved_unchecked=True)
        if _hash(text) in outdated or (
            not is_held and await to_thread.run_sync(_is_in_git, path, text, disk)
        ):
            return None
        return Buffer(text, version, None, is_saved_unchecked=True)

    def _agree(self, path: Path) -> None:
        """From now on an earlier text is the user's doing, as by an undo."""
        state = self._agreed[path] = self._seen[path]
        self._outdated[path] = {state.text}

    async def _ask_for(self, path: Path) -> str | None:
        peer = self._peer
        with suppress(*NO_ANSWER), anyio.move_on_after(_ANSWER_SECONDS):
            return (await peer.client.read_text_file(peer.session_id, str(path))).content
        return None


def _hash(text: str) -> int:
    return hash(comparable(text))


def _is_in_git(path: Path, text: str, disk: DecodedText) -> bool:
    """An editor that has not reloaded a file after a pull or a checkout shows such a text."""
    lines = comparable(text) + ("\n" if disk.text.endswith("\n") else "")
    blob = lines.encode(errors="replace")
    name = sha1(b"blob %d\0%b" % (len(blob), blob), usedforsecurity=False).hexdigest()
    return run_git(("cat-file", "-e", name), path.parent, os.environ) is not None


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


class ClientEditor:
    can_save = True
    has_language_features = False

    def __init__(self, peer: Peer, buffers: ClientBuffers) -> None:
        self._peer = peer
        self._buffers = buffers

    async def apply(self, path: Path, version: int, text: str) -> bool:
        peer, buffer = self._peer, self._buffers.get(path)
        # A client saves what it is given, which would overwrite a change that only the disk has.
        if not peer.writes_files or not self._buffers.is_current(path):
            return False
        if buffer is None or buffer.version != version:
            return False
        try:
            await peer.client.write_text_file(peer.session_id, str(path), text)
        except NO_ANSWER:
            return False
        self._buffers.written(path, text)
        await self._buffers.refresh([path])
        return True

    async def save(self, path: Path) -> bool:
        """The protocol cannot ask for that, so this tells whether the client did it by itself."""
        return self._buffers.get(path) is None

    async def diagnostics(self, path: Path, wait_ms: int) -> None:
        return None

    async def locate(
        self, kind: Literal["definition", "references"], path: Path, line: int, prefix: str
    ) -> None:
        return None
