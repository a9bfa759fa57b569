"""Lists the files below a folder that git would not ignore."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zengine_lsp.workspace.git.ignore_settings import tracked_but_ignored
from zengine_lsp.workspace.git.ignoring import (
    inherited_rules,
    is_ignored,
    repository_of,
    rules_within,
)


def walk_files(root: Path, depth: float = math.inf) -> Iterator[Path]:
    """Files and links to files, in name order. Links to folders are not followed.

    The ignore files of the repository above `root` count too, unless they ignore `root` itself.
    A `depth` of 1 gives only the files directly in `root`.
    Files that git tracks in spite of a pattern come last.
    """
    seen = set()
    for path in _unignored(root, depth):
        seen.add(path)
        yield path
    for path in tracked_but_ignored(root) if repository_of(root) else ():
        if path not in seen and len(path.relative_to(root).parts) <= depth:
            yield path


def _unignored(root: Path, depth: float) -> Iterator[Path]:
    pending = [(os.fspath(root), inherited_rules(root, with_global=True), 1)]
    while pending:
        folder, rules, level = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            continue
        if ".git" in entries or ".gitignore" in entries:
            rules = rules_within(Path(folder), rules, with_global=True)

        folders = []
        for name in sorted(entries.keys() - {".git"}):
            entry = entries[name]
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    if level < depth and not is_ignored(entry.path + "/", rules):
                        folders.append((entry.path, rules, level + 1))
                elif entry.is_file() and not is_ignored(entry.path, rules):
                    yield Path(entry.path)
        pending.extend(reversed(folders))
