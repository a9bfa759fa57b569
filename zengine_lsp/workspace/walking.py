"""Lists the files below a folder that git would not ignore."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_text


@dataclass(frozen=True)
class _Rules:
    """One ignore file."""

    prefix_length: int
    """How much of an absolute path names the folder that the patterns start from."""
    patterns: tuple[tuple[re.Pattern[str], bool], ...]
    """Each with whether it ignores, the last line first."""


def walk_files(root: Path, depth: float = math.inf) -> Iterator[Path]:
    """Files and links to files, in name order. Links to folders are not followed.

    The ignore files of the repository above `root` count too, unless they ignore `root` itself.
    A `depth` of 1 gives only the files directly in `root`.
    """
    pending = [(os.fspath(root), _inherited_rules(root), 1)]
    while pending:
        folder, rules, level = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            continue
        if ".git" in entries or ".gitignore" in entries:
            rules = _rules_within(Path(folder), rules)

        folders = []
        for name in sorted(entries.keys() - {".git"}):
            entry = entries[name]
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    if level < depth and not _is_ignored(entry.path + "/", rules):
                        folders.append((entry.path, rules, level + 1))
                elif entry.is_file() and not _is_ignored(entry.path, rules):
                    yield Path(entry.path)
        pending.extend(reversed(folders))


def repository_of(path: Path) -> Path | None:
    folders = (path, *path.parents)
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), None)


def _inherited_rules(root: Path) -> tuple[_Rules, ...]:
    repository = repository_of(root)
    rules: tuple[_Rules, ...] = ()
    if repository is None:
        return rules
    folder = repository
    for name in root.relative_to(repository).parts:
        rules = _rules_within(folder, rules)
        folder /= name
        if _is_ignored(f"{folder}/", rules):
            rules = ()
    return rules


def _rules_within(folder: Path, outer: tuple[_Rules, ...]) -> tuple[_Rules, ...]:
    """The rules in force in a folder, the nearest first. A nested repository starts afresh."""
    if os.path.lexists(folder / ".git"):
        outer = _load(folder, folder / ".git" / "info" / "exclude")
    return _load(folder, folder / ".gitignore") + outer


def _load(folder: Path, file: Path) -> tuple[_Rules, ...]:
    try:
        content = read_text(file, file.name)
    except WorkspaceError:
        return ()
    lines = content.text.splitlines() if content else []
    patterns = tuple(filter(None, map(_compile, reversed(lines))))
    if not patterns:
        return ()
    return (_Rules(len(os.fspath(folder).rstrip(os.sep)) + 1, patterns),)


def _compile(line: str) -> tuple[re.Pattern[str], bool] | None:
    """pathspec's expressions match a folder and all below it alike. Ours match one entry only.

    Otherwise `!folder/` would bring back every file in it, and `folder/**` would hide the folder.
    """
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if line.endswith(("/**", "/**/")):
        line = line + ("*/" if line.endswith("/") else "/*")
    try:
        expression, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
        if expression is None or ignores is None:
            return None
        return re.compile(expression.replace("(?P<ps_d>/)", "/$")), ignores
    except (ValueError, re.error):
        # Git too passes over a line that is no pattern.
        return None


def _is_ignored(path: str, rules: tuple[_Rules, ...]) -> bool:
    for file in rules:
        relative = path[file.prefix_length :].replace(os.sep, "/")
        for pattern, ignores in file.patterns:
            if pattern.search(relative):
                return ignores
    return False
