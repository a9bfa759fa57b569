"""Keeps the bytes of revoked files while a command runs, and puts back any that it changed.

What a command will write cannot always be known beforehand, so this is the veto's last line.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.planning.plan import Ground, Plan
from zengine_lsp.planning.vetoes import is_revoked
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.walking import walk_files
from zengine_lsp.workspace.writing import write_bytes

MOST_BYTES = 256 * 1024 * 1024
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})


@dataclass(frozen=True)
class _Copy:
    data: bytes
    """The file's content, or where a link points."""
    mode: int


@dataclass(frozen=True)
class PutBack:
    path: Path
    displaced: Path | None
    """Where the command's version is kept, in case it was the user's own save."""
    failure: str | None = None


class RevokedFiles:
    """Both methods read the disk, so call them in a thread."""

    def __init__(self, plan: Plan, ground: Ground, roots: tuple[Path, ...]) -> None:
        self._plan = plan
        self._ground = ground
        self._roots = roots
        self._kept: dict[Path, _Copy | None] = {}

    def keep(self) -> None:
        size = 0
        for path in self._files():
            size += path.lstat().st_size if path.is_file() else 0
            if size > MOST_BYTES:
                raise ToolError(
                    "Not run: the user revoked changes to more files than can be guarded while a "
                    "command runs. Go on without commands."
                )
            self._kept[path] = _copy_of(path)

    def put_back(self, new_artifact: Callable[[str], Path]) -> list[PutBack]:
        restored = [self._restore(path, new_artifact) for path in self._kept]
        # New files are looked for last, as the command may have changed what is ignored.
        added = [path for path in self._files() if path not in self._kept]
        restored += [self._restore(path, new_artifact) for path in added]
        return [each for each in restored if each is not None]

    def _files(self) -> Iterator[Path]:
        vetoes = self._plan.vetoes
        named = [self._ground.root / pattern for veto in vetoes for pattern in veto.paths]
        starts = [*named, *(_fixed_part(path) for path in named if _fixed_part(path) != path)]
        if any(veto.every_write for veto in vetoes):
            starts += self._roots
        for start in dict.fromkeys(starts):
            for path in walk_files(start) if start.is_dir() else (start,):
                is_cache = path != start and not _CACHES.isdisjoint(path.parts[len(start.parts) :])
                if not is_cache and is_revoked(self._plan, path, self._ground):
                    yield path

    def _restore(self, path: Path, new_artifact: Callable[[str], Path]) -> PutBack | None:
        kept, now = self._kept.get(path), _copy_of(path)
        if kept == now:
            return None
        displaced = None
        try:
            both_files = kept and now and stat.S_ISREG(kept.mode) and stat.S_ISREG(now.mode)
            if os.path.lexists(path):
                displaced = new_artifact(f"-{path.name}")
                if both_files:
                    shutil.copyfile(path, displaced)
                    path.chmod(stat.S_IRUSR | stat.S_IWUSR)
                else:
                    shutil.move(path, displaced)
            if kept is not None:
                _write(path, kept)
        except OSError as error:
            return PutBack(path, displaced, error.strerror or str(error))
        return PutBack(path, displaced)


def _fixed_part(path: Path) -> Path:
    """The folder that a pattern starts from."""
    while any(sign in str(path) for sign in "*?[{") and not path.exists():
        path = path.parent
    return path


def _copy_of(path: Path) -> _Copy | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return _Copy(bytes(path.readlink()), mode)
        return _Copy(path.read_bytes() if stat.S_ISREG(mode) else b"", mode)
    except OSError:
        return None


def _write(path: Path, copy: _Copy) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(copy.mode):
        path.symlink_to(os.fsdecode(copy.data))
    else:
        write_bytes(path, copy.data)
        path.chmod(stat.S_IMODE(copy.mode))
