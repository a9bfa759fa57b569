"""Lets a copy of a workspace, such as a chat's worktree, start with the original's index."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import ListedFile
from zengine_lsp.index.extraction import Batch
from zengine_lsp.system.files import change_time_ns


def for_copy(original: Catalog, root: str, files: Iterable[ListedFile]) -> Catalog:
    """The entries below `root` that hold for the files of its copy. `original` is used up.

    A copied file has the size and the modification time of its source.
    """
    entries = {}
    for file in files:
        source = os.fspath(Path(root, file.name))
        entry = original.get(source)
        if entry is not None and entry.stamp[:2] == file.stamp[:2]:
            with suppress(OSError):
                if change_time_ns(source, os.lstat(source)) == entry.stamp[2]:
                    moved = entry._replace(path=file.path, stamp=file.stamp)
                    entries[original.numbers[source]] = moved
    catalog = Catalog()
    catalog.reserve(len(original.entries))
    catalog.terms = original.terms
    catalog.add(Batch(entries, {}))
    return catalog
