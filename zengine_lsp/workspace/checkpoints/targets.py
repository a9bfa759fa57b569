"""What a call says that it will change, and the files to copy for that beyond those of a scan."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.workspace.checkpoints.scans.snapshot import TreeSnapshot
from zengine_lsp.workspace.checkpoints.skipping import CACHES, METADATA, is_generated, key_places

_MOST_BYTES = 512 * 1024 * 1024
_MOST_GENERATED_FILES = 2000
"""Copying all of a `node_modules` would hold its removal up for longer than installing it takes."""


class Targets(Struct, frozen=True, dict=True):
    """All paths are absolute, with no link among their folders."""

    paths: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """The call answers for every change below these."""
    removed: tuple[str, ...] = ()
    """Folders that it empties or moves away. All that is in them is copied."""
    overwritten: tuple[str, ...] = ()
    """Folders that it may write over. Their ignored files are copied, unless tools made those."""
    mentioned: tuple[str, ...] = ()
    """What its words spell, though they are not known to write it."""
    scans: bool = False
    """It may change more than `paths`."""
    runs_programs: bool = False
    """It is likely to: it runs something other than a check or a plain file command."""

    def names(self, path: str) -> bool:
        return path in self._path_set or is_below(path, self.folders)

    @cached_property
    def _path_set(self) -> frozenset[str]:
        return frozenset(self.paths)


def is_below(path: str, folders: Collection[str]) -> bool:
    """A folder counts as below itself."""
    return (path + os.sep).startswith(tuple(each.rstrip(os.sep) + os.sep for each in folders))


class Uncovered(Struct):
    """What the folders of a call hold that a scan passes over."""

    paths: list[str] = field(default_factory=list)
    large: list[str] = field(default_factory=list)
    """Those of `paths` that are past the limit for one file."""
    too_many: list[str] = field(default_factory=list)
    """Folders that are past the limits as a whole. Nothing in them is among `paths`."""


def uncovered(
    targets: Targets, snapshot: TreeSnapshot | None, largest: int, most_files: int
) -> Uncovered:
    """It blocks. Generated folders come last, so that they take no room from the user's own."""
    found, room = Uncovered(), _MOST_BYTES
    pending = sorted(_starts(targets, snapshot), key=lambda each: not os.path.isdir(each[0]))  # noqa: PTH112
    while pending:
        start, is_whole = pending.pop()
        is_made = is_generated(start)
        most = min(most_files, _MOST_GENERATED_FILES) if is_made else most_files
        sizes, put_off = dict[str, int](), list[str]()
        size = 0
        for path, each in _walk(start, None if is_made else put_off):
            sizes[path] = each
            size += each if each <= largest else 0
            if len(sizes) > most or size > room:
                found.too_many.append(start)
                break
        else:
            room -= size
            found.paths += sizes
            found.large += (path for path, each in sizes.items() if each > largest)
            pending[:0] = ((path, True) for path in put_off if is_whole)
    return found


def _starts(targets: Targets, snapshot: TreeSnapshot | None) -> Iterator[tuple[str, bool]]:
    """Each place that no scan looks into, and whether all of it is about to go."""
    for folder in dict.fromkeys((*targets.removed, *targets.overwritten)):
        is_whole = folder in targets.removed
        if snapshot is None or not snapshot.has_looked_in(folder):
            yield folder, is_whole
            continue
        keys = key_places()
        # The repository of a root is too large to copy for each `git clean`, which never takes it.
        own = {os.path.join(root, name) for root in snapshot.roots for name in METADATA}  # noqa: PTH118
        for path in sorted(snapshot.skipped - own):
            name = Path(path).name
            if is_below(path, [folder]) and name not in CACHES:
                is_aside = name in METADATA or path in keys or is_generated(path)
                if is_whole or not is_aside:
                    yield path, is_whole


def _walk(start: str, put_off: list[str] | None) -> Iterator[tuple[str, int]]:
    """Each file, link and folder with its size. Repositories and generated folders are put off."""
    pending = [start]
    while pending:
        with suppress(OSError):
            status = os.lstat(path := pending.pop())
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                yield path, status.st_size
            elif stat.S_ISDIR(status.st_mode):
                is_aside = path != start and (Path(path).name in METADATA or is_generated(path))
                if is_aside and put_off is not None:
                    put_off.append(path)
                    continue
                yield path, 0
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in entries if entry.name not in CACHES]
