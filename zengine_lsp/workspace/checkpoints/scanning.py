"""Takes snapshots of the roots, reading only the files and folders whose stamps have changed."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anyio import from_thread

from zengine_lsp.system.files import change_time_ns
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.skipping import key_places, skipped_among
from zengine_lsp.workspace.checkpoints.storage import Scanned, Storage
from zengine_lsp.workspace.checkpoints.versions import CheckpointError, Version
from zengine_lsp.workspace.git.ignoring import (
    IgnoreFile,
    inherited_rules,
    is_ignored,
    is_tool_folder,
    rules_within,
)

MOST_BYTES = 2 * 1024**3
MOST_SECONDS = 60
_SECOND = 1_000_000_000

_Stamp = tuple[int, int, int, int, int]
_Rules = tuple[IgnoreFile, ...]


class TooLargeError(CheckpointError):
    """The workspace is past a limit."""


@dataclass(frozen=True)
class TreeSnapshot:
    roots: tuple[str, ...]
    versions: Mapping[str, Version]
    """By absolute path, in an order that depends on the names alone."""
    skipped: frozenset[str]
    """Paths that exist, and of whose content nothing is known."""
    uncopied: tuple[str, ...]

    def has_skipped(self, path: str) -> bool:
        """Whether the scan passed over this path, so that it may have existed without a version."""
        while path not in self.skipped and os.sep in path:
            path = path.rpartition(os.sep)[0]
        return path in self.skipped

    def has_looked_in(self, folder: str) -> bool:
        return (folder in self.roots or folder in self.versions) and folder not in self.skipped

    def fingerprint(self) -> str:
        """A digest of the files' names, modes and bytes. Times and folders are left out."""
        start = len(self.roots[0]) if len(self.roots) == 1 else 0
        lines = (
            f"{path[start:]}\0{version.mode}\0{version.digest}\0"
            for path, version in self.versions.items()
            if version.kind != "folder"
        )
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()[:32]


@dataclass(frozen=True)
class _Listing:
    stamp: _Stamp | None
    rules: _Rules
    has_rules: bool
    covered: tuple[str, ...]
    skipped: tuple[str, ...]


class Scanner:
    """It blocks, and serves one scan at a time, in a worker thread."""

    def __init__(self, storage: Storage | None, data_folder: Path) -> None:
        self._storage = storage
        self._private = {os.fspath(data_folder), *key_places()}
        self._generation = 0
        self._listings: dict[str, _Listing] = {}
        self._known: dict[str, tuple[_Stamp, Version]] = {}
        self._stored: dict[str, Scanned] = {}
        self._deadline = 0.0

    def scan(self, roots: tuple[str, ...], largest: int, most_files: int) -> TreeSnapshot:
        """Nothing is copied until the whole is known to be within the limits."""
        self._recall()
        began = time.time_ns()
        self._deadline = time.monotonic() + MOST_SECONDS
        skipped: set[str] = set()
        found = _within_limits(self._walk(roots, skipped, began), largest, most_files)
        contents = VersionReader(self._storage, largest)
        versions: dict[str, Version] = {}
        known: dict[str, tuple[_Stamp, Version]] = {}
        learnt: dict[str, Scanned] = {}
        uncopied = []
        for path, stamp in found.items():
            entry = self._known.get(path)
            if entry is not None and entry[0] == stamp:
                versions[path], known[path] = entry[1], entry
                continue
            self._check_time()
            try:
                status = os.lstat(path)
                version = self._recalled(path, status) or contents.read(path, status)
            except OSError:
                continue
            versions[path] = version
            if version.kind == "uncopied":
                uncopied.append(path)
            elif _is_settled(path, status, began):
                known[path] = _stamp(path, status), version
                if version.has_content:
                    learnt[path] = version.digest, repr(_stamp(path, status))
        contents.store()
        self._remember(known, learnt)
        return TreeSnapshot(roots, versions, frozenset(skipped), tuple(uncopied))

    def _check_time(self) -> None:
        from_thread.check_cancelled()
        if time.monotonic() >= self._deadline:
            raise TooLargeError(
                f"copying the workspace takes over {MOST_SECONDS} s. List some files in "
                ".gitignore, or turn off checkpoints.enabled"
            )

    def _recall(self) -> None:
        if self._storage is not None and (now := self._storage.generation()) != self._generation:
            self._known, self._stored, self._generation = {}, self._storage.scanned(), now

    def _recalled(self, path: str, status: os.stat_result) -> Version | None:
        digest, stamp = self._stored.get(path, ("", ""))
        if not stat.S_ISREG(status.st_mode) or stamp != repr(_stamp(path, status)):
            return None
        return Version("file", stat.S_IMODE(status.st_mode), digest, status.st_nlink > 1)

    def _remember(
        self, known: dict[str, tuple[_Stamp, Version]], learnt: dict[str, Scanned]
    ) -> None:
        new = {path: each for path, each in learnt.items() if self._stored.get(path) != each}
        gone = (self._known.keys() - known.keys()) | (self._stored.keys() - known.keys())
        if self._storage is not None and (new or gone):
            self._storage.note_scanned(new, gone)
        self._known, self._stored = known, {}

    def _walk(
        self, roots: tuple[str, ...], skipped: set[str], began: int
    ) -> Iterator[tuple[str, os.stat_result]]:
        listings: dict[str, _Listing] = {}
        pending: list[tuple[str, os.stat_result, _Rules]] = []
        for root in reversed(roots):
            with suppress(OSError):
                pending.append((root, os.lstat(root), inherited_rules(Path(root), True)))
        while pending:
            folder, status, outer = pending.pop()
            if folder in listings:
                continue
            stamp = _stamp(folder, status) if _is_settled(folder, status, began) else None
            listing = self._list(folder, stamp, outer, is_root=folder in roots)
            if listing is None:
                skipped.add(folder)
                continue
            listings[folder] = listing
            skipped.update(listing.skipped)
            for path in listing.covered:
                try:
                    status = os.lstat(path)
                except FileNotFoundError:
                    continue
                except OSError:
                    skipped.add(path)
                    continue
                if stat.S_ISDIR(status.st_mode):
                    pending.append((path, status, listing.rules))
                yield path, status
        self._listings = listings

    def _list(
        self, folder: str, stamp: _Stamp | None, outer: _Rules, is_root: bool
    ) -> _Listing | None:
        last = self._listings.get(folder)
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
        except OSError:
            return None
        return _Listing(stamp, rules, has_rules, tuple(covered), tuple(skipped))

    def _covers(self, entry: os.DirEntry[str], rules: _Rules) -> bool:
        if entry.path in self._private:
            return False
        if entry.is_dir(follow_symlinks=False):
            return not is_ignored(entry.path + "/", rules)
        return (entry.is_symlink() or entry.is_file()) and not is_ignored(entry.path, rules)


def _within_limits(
    walk: Iterator[tuple[str, os.stat_result]], largest: int, most_files: int
) -> dict[str, _Stamp]:
    """Each path's stamp, or `TooLargeError`. Whole statuses would slow the garbage collector."""
    found = {}
    files = size = 0
    for path, status in walk:
        found[path] = _stamp(path, status)
        if not stat.S_ISDIR(status.st_mode):
            files += 1
            size += status.st_size if status.st_size <= largest else 0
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


def _stamp(path: str, status: os.stat_result) -> _Stamp:
    """The change time is in it because a program can set the modification time back."""
    changed = change_time_ns(path, status)
    return changed, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def _is_settled(path: str, status: os.stat_result, now: int) -> bool:
    """Whether a further change is sure to give another stamp: the file system's clock has moved."""
    changed = change_time_ns(path, status)
    tick = 3 * _SECOND if changed % _SECOND == 0 else _SECOND // 10
    return now - changed > tick
