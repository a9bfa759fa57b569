"""What a worktree's files were when it was made, which is the base of a three-way merge.

A file's bytes come from git where its commit has them. The others, such as uncommitted changes,
are copied beside the worktree, so that nothing is added to the user's repository.
"""

import hashlib
import json
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from zengine_lsp.system.files import change_time_ns, write_file
from zengine_lsp.workspace.errors import WorkspaceError

_FORMAT = 1
_SHA1_LENGTH = 40
_PIECE_BYTES = 256 * 1024


class FileState(NamedTuple):
    mode: int
    """The permissions, or 0 for a link."""
    blob: str
    """The id that git would give its bytes."""
    stamp: str = ""
    """While the file has this stamp, it need not be read again."""

    @property
    def is_link(self) -> bool:
        return self.mode == 0


def is_same(one: FileState | None, other: FileState | None) -> bool:
    """As for git, the only permission that counts is whether the file can be run."""

    def facts(state: FileState | None) -> object:
        return state and (state.blob, state.is_link, state.mode & stat.S_IXUSR)

    return facts(one) == facts(other)


@dataclass
class Base:
    commit: str
    files: dict[str, FileState] = field(default_factory=dict)
    """By the name that git has for each."""
    applied: dict[str, dict[str, FileState | None]] = field(default_factory=dict)
    """The files as each apply took them, by its id. None is for one that it deleted."""
    copied: list[str] = field(default_factory=list)
    """The patterns whose files were copied in."""
    set_up_by: str | None = None
    """The set-up command that was run."""

    def current(self) -> dict[str, FileState]:
        """The files from which further changes count."""
        files: dict[str, FileState | None] = dict(self.files)
        for taken in self.applied.values():
            files |= taken
        return {name: state for name, state in files.items() if state is not None}

    def state_of(self, path: Path, known: FileState | None = None) -> FileState | None:
        """None unless a file or a link is there. `known` is returned if it still holds."""
        try:
            status = path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{change_time_ns(path, status)}"
        if known is not None and known.stamp == stamp:
            return known
        if stat.S_ISLNK(status.st_mode):
            return FileState(0, self.blob_id(content_of(path)), stamp)
        if not stat.S_ISREG(status.st_mode):
            return None
        digest = hashlib.new(self._algorithm, _header(status.st_size), usedforsecurity=False)
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                digest.update(piece)
        return FileState(stat.S_IMODE(status.st_mode), digest.hexdigest(), stamp)

    def blob_id(self, data: bytes) -> str:
        whole = _header(len(data)) + data
        return hashlib.new(self._algorithm, whole, usedforsecurity=False).hexdigest()

    def save(self, file: Path) -> None:
        write_file(file, json.dumps({"format": _FORMAT, **vars(self)}).encode(), private=True)

    @property
    def _algorithm(self) -> str:
        return "sha1" if len(self.commit) == _SHA1_LENGTH else "sha256"


def _header(size: int) -> bytes:
    return b"blob %d\0" % size


def load_base(file: Path) -> Base:
    try:
        stored = json.loads(file.read_bytes())
        files = {name: FileState(*state) for name, state in stored["files"].items()}
        applied = {
            key: {name: state and FileState(*state) for name, state in taken.items()}
            for key, taken in stored["applied"].items()
        }
        return Base(stored["commit"], files, applied, stored["copied"], stored["set_up_by"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WorkspaceError(
            f"{file} is missing or damaged, so the chat's changes cannot be told from yours. "
            "Copy what you need from the folder beside it, then delete that folder."
        ) from error


def content_of(path: Path) -> bytes:
    """A file's bytes, or a link's target."""
    # `Path` would tidy the target's spelling.
    return os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()  # noqa: PTH115
