"""Works out what one call changed, from copies made before it and a look after it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from zengine_lsp.workspace.buffers import Buffer, could_be_loaded_from
from zengine_lsp.workspace.checkpoints.contents import Contents
from zengine_lsp.workspace.checkpoints.scanning import Snapshot
from zengine_lsp.workspace.checkpoints.versions import Change, Version, is_a


@dataclass(eq=False)
class Watch:
    named: dict[str, Version | None]
    """The paths that the call says it writes, and their missing folders, as they were."""
    snapshot: Snapshot | None
    """For a call that may write anything. Any other goes through the editor's buffers."""
    saves: Mapping[Path, Buffer]
    """The editor's latest saves, when it began."""
    claimed: dict[str, Change] = field(default_factory=dict)
    """What other calls, rewinds and reverts have changed since it began."""

    def claim(self, changes: Iterable[Change]) -> None:
        for change in changes:
            first = self.claimed.get(change.path, change)
            self.claimed[change.path] = change._replace(before=first.before)


def copy_named(
    paths: Iterable[str], buffers: Mapping[Path, Buffer], contents: Contents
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


def named_changes(watch: Watch, buffers: Mapping[Path, Buffer], contents: Contents) -> list[Change]:
    now = copy_named(watch.named, buffers, contents)
    changes = (Change(path, old, now[path]) for path, old in watch.named.items() if path in now)
    return [change for change in changes if change.before != change.after]


def scanned_changes(before: Snapshot, after: Snapshot, contents: Contents) -> list[Change]:
    """A change to an ignore file must not make a file look created, or deleted."""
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
    """Removing the files of a clone, and never its `.git`, would leave it neither here nor gone."""
    new = (each.path for each in changes if each.before is None and is_a("folder", each.after))
    repositories = [folder for folder in new if os.path.lexists(Path(folder, ".git"))]
    inside = tuple(folder + os.sep for folder in repositories)
    rest = (each for each in changes if not (each.path + os.sep).startswith(inside))
    return tuple(rest), repositories


def without_claimed(change: Change, watch: Watch) -> Change:
    claimed = watch.claimed.get(change.path)
    if claimed is not None and (claimed.before == change.before or claimed.after == change.after):
        return change._replace(before=claimed.after)
    return change


def without_saved(change: Change, saved: Buffer | None, contents: Contents) -> Change:
    """What the editor saved while a command ran is the user's doing."""
    if saved is None or not is_a("file", change.after):
        return change
    now = contents.text(change.after)
    if now is None or change.after is None:
        return change
    if could_be_loaded_from(saved.text, now):
        return change._replace(before=change.after)
    base = change.before if change.before and is_a("file", change.before) else change.after
    return change._replace(before=contents.with_text(base, saved.text, now.encoding))
