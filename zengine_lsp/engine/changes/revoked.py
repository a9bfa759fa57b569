"""Keeps the bytes of revoked files while a command runs, and puts back any that it changed.

What a command will write cannot always be known beforehand, so this is the veto's last line.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio import to_thread

from zengine_lsp.planning.plan import Ground, Plan
from zengine_lsp.planning.vetoes import is_revoked
from zengine_lsp.system.files import make_link, write_file
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.git.ignoring import inherited_rules, is_ignored, rules_within

MOST_BYTES = 256 * 1024 * 1024
_NEVER_GUARDED = frozenset(
    {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)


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
    is_new: bool
    failure: str | None = None


class RevokedFiles:
    """The guard of one command."""

    def __init__(self, ground: Ground, roots: tuple[Path, ...]) -> None:
        self._plan = Plan()
        self._ground = ground
        self._roots = roots
        self._kept: dict[Path, _Copy | None] = {}
        self._passed_over: set[Path] = set()
        """Folders that were never copied. A file in one must not be taken for a new one."""
        self._busy = anyio.Lock(fast_acquire=True)

    async def keep(self, plan: Plan) -> None:
        """Copy what the plan's vetoes cover. Call it again if they change meanwhile."""
        if plan.vetoes != self._plan.vetoes:
            async with self._busy:
                self._kept = await to_thread.run_sync(self._copies, plan, abandon_on_cancel=True)
                self._plan = plan

    async def put_back(self, new_artifact: Callable[[str], Path]) -> list[PutBack]:
        with anyio.CancelScope(shield=True):
            async with self._busy:
                if self._plan.vetoes:
                    return await to_thread.run_sync(self._put_back, new_artifact)
        return []

    def _copies(self, plan: Plan) -> dict[Path, _Copy | None]:
        copies = {
            path: copy for path, copy in self._kept.items() if is_revoked(plan, path, self._ground)
        }
        size = 0
        for path in self._files(plan):
            size += path.lstat().st_size if os.path.lexists(path) else 0
            if size > MOST_BYTES:
                raise ToolError(
                    "Not run: the user revoked changes to more files than can be guarded while a "
                    "command runs. Go on without commands."
                )
            # What appeared since an earlier veto that covers it is the command's doing.
            if path not in copies and not is_revoked(self._plan, path, self._ground):
                copies[path] = _copy_of(path)
        return copies

    def _put_back(self, new_artifact: Callable[[str], Path]) -> list[PutBack]:
        restored = [self._restore(path, new_artifact) for path in self._kept]
        added = [path for path in self._files(self._plan) if path not in self._kept]
        restored += [self._restore(path, new_artifact) for path in added]
        return [each for each in restored if each is not None]

    def _files(self, plan: Plan) -> list[Path]:
        named = [self._ground.root / pattern for veto in plan.vetoes for pattern in veto.paths]
        starts = [*named, *map(_fixed_part, named)]
        if any(veto.every_write for veto in plan.vetoes):
            starts += self._roots
        found = (path for start in dict.fromkeys(starts) for path in self._files_at(start))
        return [path for path in dict.fromkeys(found) if is_revoked(plan, path, self._ground)]

    def _files_at(self, start: Path) -> Iterator[Path]:
        """A file, or those below a folder. Ignored files count, and ignored folders do not."""
        if not start.is_dir():
            yield start
            return
        pending = [(start, inherited_rules(start))]
        while pending:
            folder, outer = pending.pop()
            rules = rules_within(folder, outer)
            try:
                children = list(folder.iterdir())
            except OSError:
                self._passed_over.add(folder)
                continue
            for path in children:
                if path.is_symlink() or not path.is_dir():
                    yield path
                elif path.name in _NEVER_GUARDED or is_ignored(f"{path}/", rules):
                    self._passed_over.add(path)
                elif path not in self._passed_over:
                    pending.append((path, rules))

    def _restore(self, path: Path, new_artifact: Callable[[str], Path]) -> PutBack | None:
        kept, now = self._kept.get(path), _copy_of(path)
        if kept == now:
            return None
        displaced = None
        # The veto matters more than the copy, which a full disk can prevent.
        with suppress(OSError):
            if now is not None:
                displaced = _set_aside(path, now, new_artifact(f"-{path.name}"[:100]))
        try:
            if kept and now and stat.S_ISREG(kept.mode) and stat.S_ISREG(now.mode):
                path.chmod(stat.S_IRUSR | stat.S_IWUSR)
            elif now is not None and stat.S_ISDIR(now.mode):
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
            if kept is not None:
                _write(path, kept)
        except OSError as error:
            return PutBack(path, displaced, kept is None, error.strerror or str(error))
        return PutBack(path, displaced, kept is None)


def _set_aside(path: Path, copy: _Copy, destination: Path) -> Path:
    if stat.S_ISDIR(copy.mode):
        shutil.copytree(path, destination, symlinks=True)
    else:
        _write(destination, copy)
    return destination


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
        make_link(path, os.fsdecode(copy.data))
    else:
        write_file(path, copy.data)
        path.chmod(stat.S_IMODE(copy.mode))


class ChatVetoes:
    def __init__(self) -> None:
        self._plans: dict[str, Plan | None] = {}
        """By turn, the oldest first. A plan is kept only if the user took something out of it."""
        self.guards: dict[RevokedFiles, Callable[[], Plan]] = {}
        """One for each command that is running, with the plan whose vetoes hold it."""

    def note(self, turn_id: str, plan: Plan) -> None:
        self._plans[turn_id] = plan if plan.vetoes or plan.declined else None

    def after(self, turn_id: str) -> list[Plan]:
        """The plans of later turns, as the user has left them."""
        turns = list(self._plans)
        later = turns[turns.index(turn_id) + 1 :] if turn_id in turns else []
        return [plan for turn in later if (plan := self._plans[turn]) is not None]
