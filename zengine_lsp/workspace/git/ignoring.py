"""What git ignores, which folders belong to tools, and which repository a path is in."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from zengine_lsp.text.regex import Regex
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.git.ignore_settings import common_folder, global_ignore_file
from zengine_lsp.workspace.reading import read_text

_MARKS_A_TOOL_FOLDER = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
_TRAILING_SPACES = Regex(r"(\\.)| +$")
"""Git drops them, unless they are escaped."""
_NOT_PLAIN = Regex(r"[*?/]|[\[\\].*", re.DOTALL)
"""A wildcard, a slash, or all that follows a bracket or an escape."""


class _Pattern(NamedTuple):
    glob: str
    plain_part: str
    """Every match holds it. So most lines of an ignore file never need to be compiled."""
    is_path: bool
    """It is tried on the path from the ignore file's folder. Any other is tried on the name."""
    only_folders: bool
    ignores: bool


class IgnoreFile(Struct, frozen=True):
    prefix_length: int
    """How much of an absolute path names the folder that the patterns start from."""
    patterns: tuple[_Pattern, ...]
    """The last line comes first."""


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
    patterns = tuple(filter(None, map(_parse, reversed(lines))))
    if not patterns:
        return ()
    return (IgnoreFile(len(os.fspath(folder).rstrip(os.sep)) + 1, patterns),)


@lru_cache(maxsize=8192)
def _parse(line: str) -> _Pattern | None:
    line = _TRAILING_SPACES.sub(r"\1", line)
    written = line.removeprefix("!")
    body = written.removesuffix("/")
    is_path = "/" in body
    body = body.removeprefix("/")
    if line.startswith("#") or not body:
        return None
    if body.endswith("/**"):
        # It stands for what is in the folder, and not for the folder.
        body += "/*"
    plain_part = max(_NOT_PLAIN.split(body), key=len)
    return _Pattern(body, plain_part, is_path, written.endswith("/"), ignores=written == line)


@lru_cache(maxsize=8192)
def _compile(pattern: str) -> re.Pattern[str]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX
    return re.compile(glob.translate(pattern, flags=flags)[0][0])


def is_ignored(path: str, rules: tuple[IgnoreFile, ...]) -> bool:
    """Judges this one entry, and not the folders above it. A folder's path ends in a slash."""
    for file in rules:
        relative = path[file.prefix_length :].replace(os.sep, "/")
        is_folder, relative = relative.endswith("/"), relative.removesuffix("/")
        name = relative.rpartition("/")[2]
        for glob, plain_part, is_path, only_folders, ignores in file.patterns:
            text = relative if is_path else name
            if plain_part not in text or (only_folders and not is_folder):
                continue
            if text == glob if glob == plain_part else _compile(glob).match(text):
                return ignores
    return False
