"""Turns what is at a path into a `Version`, and a `Version` back into bytes or text."""

import errno
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.paths import is_behind_link
from zengine_lsp.text.encodings import (
    DecodedText,
    Encoding,
    decode,
    decode_alike,
)
from zengine_lsp.workspace.buffers import Buffer
from zengine_lsp.workspace.checkpoints.storage import Storage, digest_of, digest_of_file
from zengine_lsp.workspace.checkpoints.versions import Version
from zengine_lsp.workspace.documents import disk_form, load_document
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_bytes

_LARGEST_IN_MEMORY = 16 * 1024 * 1024
"""A larger file that must be kept, whatever the limit for scans is, is copied as a file."""

_BATCH_BYTES = 4 * 1024 * 1024
_NEW_FILE = Version("file", 0o644)


def comparable_on_disk(path: Path) -> bytes | None:
    """As `VersionReader.comparable`. None if no file can be read there."""
    try:
        if not path.is_file():
            return None
        is_large = path.stat().st_size > _LARGEST_IN_MEMORY
        return _stand_in(digest_of_file(path)) if is_large else path.read_bytes()
    except OSError:
        return None


def _stand_in(digest: str) -> bytes:
    return b"\0" + digest.encode()


class VersionReader:
    """Reads versions and stores their contents in batches. Use it in one thread at a time."""

    def __init__(self, storage: Storage | None, largest: int) -> None:
        """Without a storage, digests are worked out and nothing is kept."""
        self._storage = storage
        self.largest = largest
        self._batch: dict[str, bytes] = {}
        self._size = 0

    def add(self, data: bytes) -> str:
        digest = digest_of(data)
        self._batch[digest] = data
        self._size += len(data)
        if self._size > _BATCH_BYTES:
            self.store()
        return digest

    def store(self, versions: Iterable[Version | None] = ()) -> None:
        """Store all that was added, and put off the pruning of these versions."""
        used = [version.digest for version in versions if version and version.has_content]
        if self._storage is not None and (self._batch or used):
            self._storage.keep(self._batch, used)
        self._batch, self._size = {}, 0

    def data(self, version: Version) -> bytes:
        if version.digest in self._batch:
            return self._batch[version.digest]
        assert self._storage is not None
        if copy := self.large_copy(version):
            return copy.read_bytes()
        return self._storage.read(version.digest)

    def comparable(self, version: Version) -> bytes:
        """The content or, if it is too large for memory, a few bytes that stand for it."""
        is_large = self.size(version) > _LARGEST_IN_MEMORY
        return _stand_in(version.digest) if is_large else self.data(version)

    def large_copy(self, version: Version) -> Path | None:
        """The file that holds a content which is better not read into memory."""
        return self._storage.large_copy(version.digest) if self._storage else None

    def size(self, version: Version) -> int:
        copy = self.large_copy(version)
        return copy.stat().st_size if copy else len(self.data(version))

    def is_readable(self, version: Version | None) -> bool:
        """Whether it is a file that is small enough to be compared."""
        return version is not None and version.kind == "file" and not self.large_copy(version)

    def text(self, version: Version | None) -> DecodedText | None:
        """None for all but a text file. The text encodes back to the same bytes."""
        if version is None or not self.is_readable(version):
            return None
        return decode(self.data(version))

    def texts(self, *versions: Version | None) -> list[DecodedText | None]:
        """Versions of one file, decoded alike so that they can be compared or merged."""
        files = [each for each in versions if each and self.is_readable(each)]
        decoded = dict(zip(files, decode_alike([*map(self.data, files)]), strict=True))
        return [decoded.get(each) if each else None for each in versions]

    def with_text(self, version: Version, text: str, encoding: Encoding) -> Version:
        try:
            data = encoding.encode(text)
        except UnicodeEncodeError:
            data = text.encode("utf-8", "replace")
        return replace(version, digest=self.add(data))

    def on_disk(self, path: str, any_size: bool = False) -> Version | None:
        """None if nothing is there. Raises `OSError` if that cannot be known."""
        if is_behind_link(Path(path)):
            return None
        try:
            return self.read(path, os.lstat(path), any_size)
        except OSError as error:
            # A link that leads to itself passes for a folder above.
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise

    def as_seen(self, path: str, buffer: Buffer | None, any_size: bool = False) -> Version | None:
        """As `on_disk`, but with what is known to be the buffer's unsaved typing."""
        version = self.on_disk(path, any_size)
        if buffer is None or not buffer.is_modified or (version and version.kind != "file"):
            return version
        document = None
        with suppress(WorkspaceError):
            document = load_document(Path(path), path, buffer)
        if document is None or not document.unsaved or document.is_disputed:
            return version
        text = disk_form(document, buffer, document.text) or document.text
        return self.with_text(version or _NEW_FILE, text, document.encoding)

    def read(self, path: str, status: os.stat_result, any_size: bool = False) -> Version:
        """Raises `OSError` if the path has gone meanwhile."""
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return Version("folder", mode)
        if stat.S_ISLNK(status.st_mode):
            # `Path` would tidy the target's spelling.
            return Version("link", 0, self.add(os.fsencode(os.readlink(path))))  # noqa: PTH115
        largest = max(self.largest, _LARGEST_IN_MEMORY) if any_size else self.largest
        if any_size and self._storage and stat.S_ISREG(status.st_mode) and status.st_size > largest:
            with suppress(OSError):
                digest = self._storage.keep_large(Path(path))
                return Version("file", mode, digest, status.st_nlink > 1)
        try:
            data = read_bytes(Path(path), path, largest)
        except WorkspaceError:
            return Version("uncopied", mode, f"{status.st_size}@{status.st_mtime_ns}")
        if data is None:
            raise FileNotFoundError(errno.ENOENT, "It has just been deleted", path)
        return Version("file", mode, self.add(data), status.st_nlink > 1)
