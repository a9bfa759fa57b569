"""The version of every file, link and folder that one scan found."""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from zengine_lsp.workspace.checkpoints.versions import Version


class TreeSnapshot(Struct, frozen=True, dict=True):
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
        return self._fingerprint

    def differences_from(self, earlier: Mapping[str, Version]) -> dict[str, Version | None]:
        """The versions that are not as they were. None stands for a path that has none now."""
        if earlier is self.versions:
            return {}
        changed: dict[str, Version | None] = {
            path: version
            for path, version in self.versions.items()
            if (old := earlier.get(path)) is not version and old != version
        }
        added = sum(path not in earlier for path in changed)
        if len(earlier) + added > len(self.versions):
            changed |= dict.fromkeys(earlier.keys() - self.versions.keys())
        return changed

    @cached_property
    def _fingerprint(self) -> str:
        start = len(self.roots[0]) if len(self.roots) == 1 else 0
        lines = (
            f"{path[start:]}\0{version.mode}\0{version.digest}\0"
            for path, version in self.versions.items()
            if version.kind != "folder"
        )
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()[:32]
