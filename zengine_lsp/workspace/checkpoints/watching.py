"""Works out what one call changed, from copies made before it and a look after it."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from zengine_lsp.workspace.buffers import Buffer, could_be_loaded_from
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.scanning import TreeSnapshot
from zengine_lsp.workspace.checkpoints.skipping import CACHES
from zengine_lsp.workspace.checkpoints.versions import Change, Version, is_a

_CLOCK_LAG_SECONDS = 0.05
"""How far the times of files may be behind the system's clock."""


@dataclass(eq=False)
class Watch:
    named: dict[str, Version | None]
    """The paths that the call says it writes, and their missing folders, as they were."""
    snapshot: TreeSnapshot | None
    """For a call that may write anything. Any other goes through the editor's buffers."""
    saves: Mapping[Path, Buffer]
    """The editor's latest saves, when it began."""
    claimed: dict[str, Change] = field(default_factory=dict)
    """What other calls, rewinds and reverts have changed since it began."""
    began: float = field(default_factory=time.time)

    def claim(self, changes: Iterable[Change]) -> None:
        for change in changes:
            first = self.claimed.get(change.path, change)
            self.claimed[change.path] = change._replace(before=first.before)


def copy_named(
    paths: Iterable[str], buffers: Mapping[Path, Buffer], contents: VersionReader
) -> dict[str, Version | None]:
    named: dict[str, Version | None] = {}
    for path in paths:
        with suppress(OSError):
            named[path] = contents.as_seen(path, buffers.get(Path(path)))
        for folder in Path(path).parents:
            if os.path.lexists(folder):
                break
            named[os.fspath(folder)] = None
    return named


def named_changes(
    watch: Watch, buffers: Mapping[Path, Buffer], contents: VersionReader
) -> list[Change]:
    now = copy_named(watch.named, buffers, contents)
    changes = (Change(path, old, now[path]) for path, old in watch.named.items() if path in now)
    return [change for change in changes if change.before != change.after]


def scanned_changes(
    before: TreeSnapshot, after: TreeSnapshot, contents: VersionReader
) -> list[Change]:
    """The changes between two scans. A file that only became ignored, or visible, is no change."""
    changes = []
    for path, version in after.versions.items():
        old = before.versions.get(path)
        if old is not version and old != version and (old or not before.has_skipped(path)):
            changes.append(Change(path, old, version))
    for path in before.versions.keys() - after.versions.keys():
        with suppress(OSError):
            now = contents.on_disk(path) if after.has_skipped(path) else None
            if now != before.versions[path]:
                changes.append(Change(path, before.versions[path], now))
    return changes


def without_new_repositories(changes: Sequence[Change]) -> tuple[tuple[Change, ...], list[str]]:
    """Leave out newly cloned repositories, as a rewind would remove their files but not `.git`."""
    new = (each.path for each in changes if each.before is None and is_a("folder", each.after))
    repositories = [folder for folder in new if os.path.lexists(Path(folder, ".git"))]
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
    uncovered = [*snapshot.skipped, *(it for it in folders if not snapshot.has_looked_in(it))]
    return any(not os.path.lexists(it) and Path(it).name not in CACHES for it in uncovered)


def without_claimed(change: Change, watch: Watch) -> Change:
    claimed = watch.claimed.get(change.path)
    if claimed is not None and (claimed.before == change.before or claimed.after == change.after):
        return change._replace(before=claimed.after)
    return change


def without_saved(change: Change, saved: Buffer | None, contents: VersionReader) -> Change:
    """Leave out what the user saved in the editor while the command ran."""
    if saved is None or not is_a("file", change.after):
        return change
    now = contents.text(change.after)
    if now is None or change.after is None:
        return change
    if could_be_loaded_from(saved.text, now):
        return change._replace(before=change.after)
    base = change.before if change.before and is_a("file", change.before) else change.after
    return change._replace(before=contents.with_text(base, saved.text, now.encoding))
