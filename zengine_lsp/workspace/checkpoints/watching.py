"""Works out what one call changed, from copies made before it and a look after it."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.workspace.buffers import Buffer
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.scans.snapshot import TreeSnapshot
from zengine_lsp.workspace.checkpoints.skipping import CACHES, is_generated, key_places
from zengine_lsp.workspace.checkpoints.targets import Targets, uncovered
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, Version, is_a
from zengine_lsp.workspace.workspace import OpenFileWrite

_CLOCK_LAG_SECONDS = 0.05
"""How far the times of files may be behind the system's clock."""


def _guards_nothing(_path: str) -> bool:
    return False


class Watch(Struct, eq=False, dict=True, weakref=True):
    """What the files were when a call began."""

    targets: Targets
    id: str = field(default_factory=lambda: f"watch-{os.urandom(6).hex()}")
    began: float = field(default_factory=time.time)
    named: dict[str, Version | None] = field(default_factory=dict)
    """The paths that were copied one by one, and their missing folders."""
    snapshot: TreeSnapshot | None = None
    """For a call that may write anything. Any other goes through the editor's buffers."""
    manifest: str | None = None
    """The digest under which all this is stored."""
    uncopied_folders: Sequence[str] = ()
    saves: Mapping[Path, Buffer] = field(default_factory=dict)
    """The editor's latest saves."""
    typed: Collection[str] = ()
    """The paths whose copy has unsaved typing."""
    open_files: Mapping[str, tuple[Buffer, OpenFileWrite | None]] = field(default_factory=dict)
    """For an edit, the buffer and the latest write of each named file that is open."""
    moved: set[str] = field(default_factory=set)
    """What the editor has created, renamed or deleted since."""
    guards: Callable[[str], bool] = field(default=_guards_nothing)
    """Whether a path must stay as it is. Such a file is watched even if it is ignored."""
    guarded_places: set[str] = field(default_factory=set)
    """The files and folders where such paths may be, and of which a scan has no copy."""

    @cached_property
    def above(self) -> set[str]:
        """The folders on the way to what the call names."""
        return {os.fspath(it) for path in self.targets.paths for it in Path(path).parents}


def copy_named(
    paths: Iterable[str],
    buffers: Mapping[Path, Buffer],
    contents: VersionReader,
    any_size: Collection[str] = (),
) -> dict[str, Version | None]:
    named: dict[str, Version | None] = {}
    for path in paths:
        with suppress(OSError):
            named[path] = contents.as_seen(path, buffers.get(Path(path)), path in any_size)
        for folder in Path(path).parents:
            if os.path.lexists(folder):
                break
            named[os.fspath(folder)] = None
    return named


def named_changes(
    watch: Watch, buffers: Mapping[Path, Buffer], contents: VersionReader
) -> list[Change]:
    now = copy_named(watch.named, buffers, contents, watch.guarded_places)
    changes = (Change(path, old, now[path]) for path, old in watch.named.items() if path in now)
    return [change for change in changes if change.before != change.after]


def scanned_changes(
    before: TreeSnapshot, after: TreeSnapshot, contents: VersionReader
) -> list[Change]:
    """The changes between two scans. A file that only became ignored, or visible, is no change."""
    changes = []
    for path, version in after.differences_from(before.versions).items():
        old = before.versions.get(path)
        with suppress(OSError):
            is_unseen = version is None and after.has_skipped(path)
            now = contents.on_disk(path) if is_unseen else version
            if now != old and (old or not before.has_skipped(path)):
                changes.append(Change(path, old, now))
    return changes


def without_new_repositories(changes: Sequence[Change]) -> tuple[tuple[Change, ...], list[str]]:
    """Leave out newly cloned repositories, as a rewind would remove their files but not `.git`."""
    new = (each.path for each in changes if each.before is None and is_a("folder", each.after))
    # One that was moved is on record with its `.git`, and goes back whole.
    known = {each.path for each in changes}
    repositories = [
        folder
        for folder in new
        if os.path.lexists(own := Path(folder, ".git")) and os.fspath(own) not in known
    ]
    inside = tuple(folder + os.sep for folder in repositories)
    rest = (each for each in changes if not (each.path + os.sep).startswith(inside))
    return tuple(rest), repositories


def moved_in(changes: Sequence[Change], watch: Watch, may_move_anything: bool) -> set[str]:
    """The new files that were moved from a place with no copies. Deleting them would lose them.

    A moved file keeps its time. So does an unpacked one, hence the need for a sign of a move.
    """
    copied = {each.before.digest for each in changes if each.before is not None}
    old = set()
    for path, before, after in changes:
        if before is None and after and after.has_content and after.digest not in copied:
            with suppress(OSError):
                if os.lstat(path).st_mtime < watch.began - _CLOCK_LAG_SECONDS:
                    old.add(path)
    return old if old and (may_move_anything or _has_uncovered_path_gone(watch)) else set()


def _has_uncovered_path_gone(watch: Watch) -> bool:
    if (snapshot := watch.snapshot) is None:
        return False
    folders = (path for path, version in watch.named.items() if is_a("folder", version))
    unseen = [*snapshot.skipped, *(it for it in folders if not snapshot.has_looked_in(it))]
    return any(not os.path.lexists(it) and Path(it).name not in CACHES for it in unseen)


def guarded_paths(watch: Watch, snapshot: TreeSnapshot | None, most_files: int) -> list[str]:
    """The guarded files that a scan passes over. Raises `CheckpointError` if they are too many."""
    if watch.guards is _guards_nothing:
        return []
    folders = Targets(overwritten=tuple(watch.guarded_places))
    found = uncovered(folders, None, 0, most_files)
    if found.too_many:
        raise CheckpointError(f"{found.too_many[0]} has over {most_files:,} files")
    skipped = snapshot.skipped - key_places() if snapshot else ()
    paths = filter(watch.guards, [*found.paths, *skipped])
    return [path for path in paths if not Path(path).is_dir() and not is_generated(path)]


def vanished(watch: Watch) -> list[str]:
    """What has gone of which there is no copy, leaving out what tools can make again."""
    snapshot = watch.snapshot
    skipped = snapshot.skipped if snapshot and all(map(os.path.isdir, snapshot.roots)) else ()
    gone = (path for path in skipped if path not in watch.named and not os.path.lexists(path))
    return sorted(path for path in gone if not is_generated(path))
