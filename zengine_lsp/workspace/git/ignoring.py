"""What git ignores, which folders belong to tools, and which repository a path is in."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.git.ignore_settings import common_folder, global_ignore_file
from zengine_lsp.workspace.reading import read_text

_MARKS_A_TOOL_FOLDER = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})


@dataclass(frozen=True)
class IgnoreFile:
    prefix_length: int
    """How much of an absolute path names the folder that the patterns start from."""
    patterns: tuple[tuple[re.Pattern[str], bool], ...]
    """Each with whether it ignores, the last line first."""


def repository_of(path: Path) -> Path | None:
    folders = (path, *path.parents)
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), None)


def is_tool_folder(names: Iterable[str]) -> bool:
    """Whether a folder with these entries is a virtual environment or a declared cache."""
    return not _MARKS_A_TOOL_FOLDER.isdisjoint(names)


def inherited_rules(root: Path, with_global: bool = False) -> tuple[IgnoreFile, ...]:
    """The user's global ignore file keeps files from the model. A rewind still covers them."""
    repository = repository_of(root)
    rules: tuple[IgnoreFile, ...] = ()
    if repository is None:
        return _load(root, global_ignore_file(root)) if with_global else rules
    folder = repository
    for name in root.relative_to(repository).parts:
        rules = rules_within(folder, rules, with_global)
        folder /= name
        if is_ignored(f"{folder}/", rules):
            rules = ()
    return rules


def rules_within(
    folder: Path, outer: tuple[IgnoreFile, ...], with_global: bool = False
) -> tuple[IgnoreFile, ...]:
    """The rules in force in a folder, the nearest first. A nested repository starts afresh."""
    if os.path.lexists(folder / ".git"):
        outer = _load(folder, common_folder(folder) / "info" / "exclude")
        outer += _load(folder, global_ignore_file(folder)) if with_global else ()
    return _load(folder, folder / ".gitignore") + outer


def _load(folder: Path, file: Path) -> tuple[IgnoreFile, ...]:
    try:
        content = read_text(file, file.name)
    except WorkspaceError:
        return ()
    lines = content.text.splitlines() if content else []
    patterns = tuple(filter(None, map(_compile, reversed(lines))))
    if not patterns:
        return ()
    return (IgnoreFile(len(os.fspath(folder).rstrip(os.sep)) + 1, patterns),)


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


def is_ignored(path: str, rules: tuple[IgnoreFile, ...]) -> bool:
    for file in rules:
        relative = path[file.prefix_length :].replace(os.sep, "/")
        for pattern, ignores in file.patterns:
            if pattern.search(relative):
                return ignores
    return False
