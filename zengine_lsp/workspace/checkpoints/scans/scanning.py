"""Takes snapshots of the roots, reading only the files and folders whose stamps have changed.

In a large tree, a `ChangeMonitor` saves taking most of the stamps. Any folder that it cannot vouch
for is scanned as if there were none.
"""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import from_thread

from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.scans.folders import (
    EntryStamp,
    FolderListing,
    FolderState,
    Identity,
    IgnoreRules,
    entry_stamp,
    identity_of,
    is_settled,
)
from zengine_lsp.workspace.checkpoints.scans.snapshot import TreeSnapshot
from zengine_lsp.workspace.checkpoints.skipping import key_places, skipped_among
from zengine_lsp.workspace.checkpoints.storage import Scanned, Storage
from zengine_lsp.workspace.checkpoints.versions import CheckpointError, Version, is_a
from zengine_lsp.workspace.git.ignoring import (
    inherited_rules,
    is_ignored,
    is_tool_folder,
    rules_within,
)

if TYPE_CHECKING:
    from zengine_lsp.workspace.checkpoints.scans.monitoring import ChangeMonitor

MOST_BYTES = 2 * 1024**3
MOST_SECONDS = 60
MANY_FILES = 2000
"""With fewer, taking every stamp is about as fast as asking what has changed."""
_SCANS_BEFORE_WATCHING = 6
"""Placing the watches costs as much as a few scans, which a short run would not win back."""


class TooLargeError(CheckpointError):
    """The workspace is past a limit."""


class Scanner:
    """It blocks, and serves one scan at a time, in a worker thread."""

    def __init__(self, storage: Storage | None, data_folder: Path) -> None:
        self._storage = storage
        self._private = {os.fspath(data_folder), *key_places()}
        self._generation = 0
        self._folders: dict[str, FolderState] = {}
        self._stored: dict[str, Scanned] = {}
        self._latest = TreeSnapshot((), {}, frozenset(), ())
        self._deadline = 0.0
        self._largest = 0
        self._monitor: ChangeMonitor | None = None
        self._scans_until_watching = _SCANS_BEFORE_WATCHING
        self._in_doubt: set[str] = set()
        """What the monitor has reported since the last scan that came to its end."""

    def scan(
        self, roots: tuple[str, ...], largest: int, most_files: int, is_thorough: bool
    ) -> TreeSnapshot:
        """Nothing is copied until the whole is known to be within the limits.

        A thorough scan takes the stamp of every file, whatever the monitor says.
        """
        self._recall(largest)
        began = time.time_ns()
        self._deadline = time.monotonic() + MOST_SECONDS
        if is_thorough:
            self._in_doubt.update(self._folders)
        else:
            self._ask_monitor(roots)
        skipped: set[str] = set()
        folders = _within_limits(self._walk(roots, skipped, began), most_files)
        changed = [path for path, it in folders.items() if it is not self._folders.get(path)]
        contents = VersionReader(self._storage, largest)
        learnt: dict[str, Scanned] = {}
        for path in changed:
            learnt |= self._read(folders[path], self._folders.get(path), contents, began)
        contents.store()
        latest = self._latest
        is_same = folders.keys() == self._folders.keys() and all(
            folders[path].has_versions_of(self._folders[path]) for path in changed
        )
        self._remember(folders, learnt)
        if not is_same or roots != latest.roots or skipped != latest.skipped:
            self._latest = _snapshot(roots, folders.values(), skipped)
        return self._latest

    def is_large(self, roots: tuple[str, ...]) -> bool:
        """Whether a first scan would keep a user waiting. This reads no file."""
        self._deadline = time.monotonic() + MOST_SECONDS
        counts = accumulate(folder.files for _, folder in self._walk(roots, set(), 0))
        return any(count >= MANY_FILES for count in counts)

    def watch_from_now(self) -> None:
        self._scans_until_watching = 0

    def close(self) -> None:
        if self._monitor is not None:
            self._monitor.close()
            self._monitor = None
            for folder in self._folders.values():
                folder.is_watched = False

    def _ask_monitor(self, roots: tuple[str, ...]) -> None:
        self._scans_until_watching -= 1
        try:
            if self._monitor is not None and not self._monitor.serves(roots):
                self.close()
            is_due = self._scans_until_watching < 0 and len(self._latest.versions) >= MANY_FILES
            if self._monitor is None and is_due:
                from zengine_lsp.workspace.checkpoints.scans.monitoring import ChangeMonitor

                self._monitor = ChangeMonitor(roots)
            if self._monitor is not None:
                reported = self._monitor.in_doubt()
                self._in_doubt.update(self._folders if reported is None else reported)
        except OSError:
            self.close()

    def _check_time(self) -> None:
        from_thread.check_cancelled()
        if time.monotonic() >= self._deadline:
            raise TooLargeError(
                f"copying the workspace takes over {MOST_SECONDS} s. List some files in "
                ".gitignore, or turn off checkpoints.enabled"
            )

    def _recall(self, largest: int) -> None:
        """What earlier scans found holds for one store, and one limit on a file's size."""
        generation = self._storage.generation() if self._storage else 0
        if (generation, largest) != (self._generation, self._largest):
            self._folders, self._stored = {}, self._storage.scanned() if self._storage else {}
            self._generation, self._largest = generation, largest

    def _recalled(self, path: str, status: os.stat_result) -> Version | None:
        digest, stamp = self._stored.get(path, ("", ""))
        if not stat.S_ISREG(status.st_mode) or stamp != repr(entry_stamp(path, status)):
            return None
        return Version("file", stat.S_IMODE(status.st_mode), digest, status.st_nlink > 1)

    def _read(
        self, folder: FolderState, last: FolderState | None, contents: VersionReader, began: int
    ) -> dict[str, Scanned]:
        """Fill in the folder's versions. Returns those that another process can take over."""
        learnt = {}
        for path, stamp in folder.stamps.items():
            if last is not None and (version := last.version_of(path, stamp)):
                folder.versions[path] = version
                continue
            self._check_time()
            try:
                status = os.lstat(path)
                version = self._recalled(path, status) or contents.read(path, status)
            except OSError:
                folder.unsure.add(path)
                continue
            folder.versions[path] = version
            is_steady = entry_stamp(path, status) == stamp and is_settled(path, status, began)
            if version.kind == "uncopied" or not is_steady:
                folder.unsure.add(path)
            elif version.has_content:
                learnt[path] = version.digest, repr(stamp)
        return learnt

    def _remember(self, folders: dict[str, FolderState], learnt: dict[str, Scanned]) -> None:
        new = {path: each for path, each in learnt.items() if self._stored.get(path) != each}
        gone = self._stored.keys() - learnt.keys()
        for path, last in self._folders.items():
            if (now := folders.get(path)) is not last:
                gone |= last.settled - now.settled if now else last.settled
        if self._storage is not None and (new or gone):
            self._storage.note_scanned(new, gone)
        self._folders, self._stored, self._in_doubt = folders, {}, set()

    def _walk(
        self, roots: tuple[str, ...], skipped: set[str], began: int
    ) -> Iterator[tuple[str, FolderState]]:
        """A folder in which nothing has changed comes as the very object of the last scan."""
        seen: set[str] = set()
        pending: list[tuple[str, Identity, IgnoreRules, bool]] = []
        for root in reversed(roots):
            with suppress(OSError):
                identity = identity_of(os.lstat(root))
                pending.append((root, identity, inherited_rules(Path(root), True), False))
        while pending:
            path, identity, outer, is_replaced = pending.pop()
            if path in seen:
                continue
            folder = last = self._folders.get(path)
            # When a folder takes another's place, nothing is reported of those below either.
            is_replaced = is_replaced or last is None or last.identity != identity
            if last is None or is_replaced or not self._is_untouched(path, last, outer):
                folder = self._survey(path, identity, outer, path in roots, is_replaced, began)
            if folder is None:
                skipped.add(path)
                continue
            seen.add(path)
            skipped.update(folder.listing.skipped, folder.unreadable)
            for below, identity in folder.subfolders:
                pending.append((below, identity, folder.listing.rules, is_replaced))
            yield path, folder

    def _is_untouched(self, path: str, last: FolderState, outer: IgnoreRules) -> bool:
        if not last.is_watched or last.unsure or path in self._in_doubt or last.outer != outer:
            return False
        listing = last.listing
        return (
            not listing.has_unwatched_rules
            or rules_within(Path(path), outer, True) == listing.rules
        )

    def _survey(
        self,
        path: str,
        identity: Identity,
        outer: IgnoreRules,
        is_root: bool,
        is_replaced: bool,
        began: int,
    ) -> FolderState | None:
        """Take the stamps of a folder's entries. None if a scan passes over the folder."""
        last = None if is_replaced else self._folders.get(path)
        try:
            own = os.lstat(path)
        except OSError:
            return None
        monitor = self._monitor if self._monitor and self._monitor.can_watch(path) else None
        # The folder is watched before it is listed, and each entry before it is read.
        is_watched = (
            monitor is not None and identity_of(own) == identity and monitor.watch(path, own, path)
        )
        stamp = entry_stamp(path, own) if is_settled(path, own, began) else None
        listing = self._list(path, stamp, outer, is_root)
        if listing is None:
            return None
        is_alike = last and (last.listing, last.outer, last.is_watched) == (
            listing,
            outer,
            is_watched,
        )
        if last and is_alike and last.has_its_stamps():
            return last
        folder = FolderState(identity, outer, listing)
        watched = last if last is not None and last.is_watched else None
        for entry in listing.covered:
            try:
                status = os.lstat(entry)
            except FileNotFoundError:
                continue
            except OSError:
                folder.unreadable.append(entry)
                is_watched = False
                continue
            stamp = folder.stamps[entry] = entry_stamp(entry, status)
            if monitor and is_watched and not (watched and watched.version_of(entry, stamp)):
                is_watched = monitor.watch(entry, status, path)
            if stat.S_ISDIR(status.st_mode):
                folder.subfolders.append((entry, identity_of(status)))
            else:
                folder.files += 1
                folder.size += status.st_size if status.st_size <= self._largest else 0
        folder.is_watched = is_watched
        return folder

    def _list(
        self, folder: str, stamp: EntryStamp | None, outer: IgnoreRules, is_root: bool
    ) -> FolderListing | None:
        last = self._folders[folder].listing if folder in self._folders else None
        if last is not None and stamp is not None and last.stamp == stamp:
            # An ignore file can be edited without a trace on its folder.
            rules = rules_within(Path(folder), outer, True) if last.has_rules else outer
            if rules == last.rules:
                return last
        self._check_time()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
            if not is_root and is_tool_folder(entries):
                return None
            has_rules = ".git" in entries or ".gitignore" in entries
            rules = rules_within(Path(folder), outer, True) if has_rules else outer
            passed_over = skipped_among(entries)
            covered: list[str] = []
            skipped: list[str] = []
            for name, entry in sorted(entries.items()):
                is_covered = name not in passed_over and self._covers(entry, rules)
                (covered if is_covered else skipped).append(entry.path)
            own = entries.get(".gitignore")
            has_unwatched_rules = ".git" in entries or (
                own is not None and (own.is_symlink() or own.path in skipped)
            )
        except OSError:
            return None
        return FolderListing(
            stamp, rules, has_rules, has_unwatched_rules, tuple(covered), tuple(skipped)
        )

    def _covers(self, entry: os.DirEntry[str], rules: IgnoreRules) -> bool:
        if entry.path in self._private:
            return False
        if entry.is_dir(follow_symlinks=False):
            return not is_ignored(entry.path + "/", rules)
        return (entry.is_symlink() or entry.is_file()) and not is_ignored(entry.path, rules)


def _within_limits(
    walk: Iterator[tuple[str, FolderState]], most_files: int
) -> dict[str, FolderState]:
    """All the folders, or `TooLargeError`."""
    found = {}
    files = size = 0
    for path, folder in walk:
        found[path] = folder
        files += folder.files
        size += folder.size
        if files > most_files:
            raise TooLargeError(
                f"the workspace has over {most_files:,} files. List some in .gitignore, or raise "
                "checkpoints.max_files"
            )
        if size > MOST_BYTES:
            raise TooLargeError(
                f"the workspace's files come to over {MOST_BYTES >> 30} GB. List some in "
                ".gitignore, or lower checkpoints.max_file_mb"
            )
    return found


def _snapshot(
    roots: tuple[str, ...], folders: Iterable[FolderState], skipped: set[str]
) -> TreeSnapshot:
    versions: dict[str, Version] = {}
    uncopied: list[str] = []
    for folder in folders:
        versions |= folder.versions
        uncopied += (it for it in sorted(folder.unsure) if is_a("uncopied", versions.get(it)))
    return TreeSnapshot(roots, versions, frozenset(skipped), tuple(uncopied))
