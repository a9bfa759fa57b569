"""Keeps the text of protected files out of what a search in the shell prints."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from zengine_lsp.protocol.access import Access, CommandUse, PathUse
from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.programs.readers import READERS
from zengine_lsp.syntax.shell.words import Word
from zengine_lsp.text.regex import Regex
from zengine_lsp.workspace.checkpoints.skipping import is_generated

_SEARCH_PROGRAM = Regex(r"(?<![\w.-])(?:[efuz]?grep|rg|ag|ack)(?![\w.-])")
_PATH_END = Regex(r"[:-]")
_MAY_BE_A_PATH = Regex(r"[./]|^\S+$")
_LONGEST_PATH = 400
_MOST_READS = 8
_NAMELESS = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), "-h --no-filename"),
    "rg": "-I --no-filename --heading -p --pretty",
}
"""The options with which a search does not begin each line with its file's path."""
_LINE_NUMBERS = Regex(r"^(?:\d+[:-])+")
_MOST_FOLDERS = 5000
MOST_TEXT = 1024 * 1024
_SHORTEST_LINE = 8
_SHORTEST_PART = 20
"""Shorter text is as likely to come from any other file."""
_NOTE = "[This file is protected. Read it by name, which asks the user.]"
_NAMELESS_NOTE = "[A protected file has this text. Search with file names to see which.]"


def runs_a_search(command: str) -> bool:
    return _SEARCH_PROGRAM.search(command) is not None


class ProtectedLines:
    """Replaces the lines that begin with a protected file's path, as those of `grep -r` do.

    Where a search prints no paths, the lines are known by their text. Making one blocks.
    """

    def __init__(self, cwd: Path, access: Access, is_protected: Callable[[Path], bool]) -> None:
        paths = [use.real for use in access.reads]
        self._is_protected = is_protected
        # What the command names has been through the gate, and the user may just have allowed it.
        self._named = [path for path in paths if is_protected(path)]
        # After a `cd`, the paths that it prints start from one of the folders above what it reads.
        folders = (folder for path in paths[:_MOST_READS] for folder in (path, *path.parents[:2]))
        self._folders = list(dict.fromkeys((*folders, cwd)))
        self._is_hidden = lru_cache(maxsize=1024)(self._judge)
        searched = access.reads if any(map(_prints_no_paths, access.commands)) else ()
        files = (path for use in searched if use.recursive for path in files_below(use))
        self._text = "\n".join(map(text_of, filter(self._is_unasked, files)))
        self._lines = {line.strip() for line in self._text.split("\n")}

    def __call__(self, text: str) -> str:
        lines: list[str] = []
        for line in text.split("\n"):
            name = self._protected_start(line)
            if name is None and not self._has_protected_text(line):
                lines.append(line)
            elif lines[-1:] != [note := f"{name}: {_NOTE}" if name else _NAMELESS_NOTE]:
                lines.append(note)
        return "\n".join(lines)

    def _has_protected_text(self, line: str) -> bool:
        text = _LINE_NUMBERS.sub("", line).strip() if self._text else ""
        if len(text) >= _SHORTEST_PART:
            return text in self._text
        return len(text) >= _SHORTEST_LINE and text in self._lines

    def _is_unasked(self, path: Path) -> bool:
        return self._is_protected(path) and not any(map(path.is_relative_to, self._named))

    def _protected_start(self, line: str) -> str | None:
        for end in _PATH_END.finditer(line, 1, _LONGEST_PATH):
            name = line[: end.start()]
            if _MAY_BE_A_PATH.search(name) and self._is_hidden(name):
                return name
            if end[0] == ":" and end.start() > 1:
                break
        return None

    def _judge(self, name: str) -> bool:
        for folder in self._folders:
            path = Path(os.path.normpath(folder / name))
            with suppress(OSError):
                if path.is_file():
                    return self._is_unasked(path)
        return False


def _prints_no_paths(use: CommandUse) -> bool:
    program = Path(use.words[0]).name if use.words else ""
    if program not in _NAMELESS:
        return False
    words = [Word(text) for text in use.words[1:]]
    return parse_arguments(words, READERS[program].with_values).has(_NAMELESS[program])


def files_below(use: PathUse) -> Iterator[Path]:
    """The nearest come first. Of a repository's own files, only those at its top hold settings."""
    folders = [use.real]
    for folder in islice(folders, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield Path(entry.path)
                elif folder.name != ".git" and not (entry.is_symlink() or is_generated(entry.path)):
                    folders.append(Path(entry.path))


def text_of(path: Path) -> str:
    with suppress(OSError, UnicodeDecodeError), path.open(encoding="utf-8") as file:
        return file.read(MOST_TEXT)
    return ""
