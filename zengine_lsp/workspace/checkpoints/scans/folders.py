"""What a scan knows of one folder, and the stamps that tell whether that still holds."""

import os

from msgspec import Struct, field

from zengine_lsp.system.files import change_time_ns
from zengine_lsp.workspace.checkpoints.versions import Version
from zengine_lsp.workspace.git.ignoring import IgnoreFile

_SECOND = 1_000_000_000
EntryStamp = tuple[int, int, int, int, int]
IgnoreRules = tuple[IgnoreFile, ...]
Identity = tuple[int, int]
"""A device and an inode. The snapshots of a Btrfs subvolume share their inodes' numbers."""


class FolderListing(Struct, frozen=True):
    stamp: EntryStamp | None
    rules: IgnoreRules
    has_rules: bool
    has_unwatched_rules: bool
    """They come from a file that is not among `covered`, such as git's own."""
    covered: tuple[str, ...]
    skipped: tuple[str, ...]


class FolderState(Struct):
    """What a scan has found directly in one folder."""

    identity: Identity
    outer: IgnoreRules
    listing: FolderListing
    stamps: dict[str, EntryStamp] = field(default_factory=dict)
    subfolders: list[tuple[str, Identity]] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    files: int = 0
    size: int = 0
    is_watched: bool = False
    """The monitor would report any change to the folder and its entries."""
    versions: dict[str, Version] = field(default_factory=dict)
    unsure: set[str] = field(default_factory=set)
    """The paths to read again even if their stamps stay the same."""

    def version_of(self, path: str, stamp: EntryStamp) -> Version | None:
        is_known = self.stamps.get(path) == stamp and path not in self.unsure
        return self.versions[path] if is_known else None

    def has_its_stamps(self) -> bool:
        """Whether each entry is sure to be as it was. Most of a scan's time is spent here."""
        if self.unsure or len(self.stamps) != len(self.listing.covered):
            return False
        try:
            now = [entry_stamp(path, os.lstat(path)) for path in self.stamps]
        except OSError:
            return False
        return now == list(self.stamps.values())

    def has_versions_of(self, other: "FolderState") -> bool:
        """Unlike `==`, this also minds whether a file has a hard link."""
        return self.versions == other.versions and all(
            it.is_hard_linked == other.versions[path].is_hard_linked
            for path, it in self.versions.items()
        )

    @property
    def settled(self) -> set[str]:
        return self.versions.keys() - self.unsure


def identity_of(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


def entry_stamp(path: str, status: os.stat_result) -> EntryStamp:
    """The change time is in it because a program can set the modification time back."""
    changed = change_time_ns(path, status)
    return changed, status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def is_settled(path: str, status: os.stat_result, now: int) -> bool:
    """Whether a further change is sure to give another stamp: the file system's clock has moved."""
    changed = change_time_ns(path, status)
    tick = 3 * _SECOND if changed % _SECOND == 0 else _SECOND // 10
    return now - changed > tick
