"""Keeps the text of protected files out of what a search in the shell prints."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from zengine_lsp.protocol.access import PathUse

_SEARCH_PROGRAM = re.compile(r"(?<![\w.-])(?:[efuz]?grep|rg|ag|ack)(?![\w.-])")
_PATH_END = re.compile(r"[:-]")
_LONGEST_PATH = 400
_MOST_READS = 8
_NOTE = "[This file is protected. Read it by name, which asks the user.]"


def runs_a_search(command: str) -> bool:
    return _SEARCH_PROGRAM.search(command) is not None


class ProtectedLines:
    """Replaces the lines that begin with a protected file's path, as those of `grep -r` do."""

    def __init__(
        self, cwd: Path, reads: Iterable[PathUse], is_protected: Callable[[Path], bool]
    ) -> None:
        paths = [use.real for use in reads]
        self._is_protected = is_protected
        # What the command names has been through the gate, and the user may just have allowed it.
        self._named = [path for path in paths if is_protected(path)]
        # After a `cd`, the paths that it prints start from one of the folders above what it reads.
        folders = (folder for path in paths[:_MOST_READS] for folder in (path, *path.parents[:2]))
        self._folders = list(dict.fromkeys((*folders, cwd)))
        self._is_hidden = lru_cache(maxsize=1024)(self._judge)

    def __call__(self, text: str) -> str:
        lines: list[str] = []
        for line in text.split("\n"):
            if (name := self._protected_start(line)) is None:
                lines.append(line)
            elif lines[-1:] != [note := f"{name}: {_NOTE}"]:
                lines.append(note)
        return "\n".join(lines)

    def _protected_start(self, line: str) -> str | None:
        for end in _PATH_END.finditer(line, 1, _LONGEST_PATH):
            name = line[: end.start()]
            if "." in name and self._is_hidden(name):
                return name
            if end[0] == ":" and end.start() > 1:
                break
        return None

    def _judge(self, name: str) -> bool:
        for folder in self._folders:
            path = Path(os.path.normpath(folder / name))
            with suppress(OSError):
                if path.is_file():
                    is_named = any(map(path.is_relative_to, self._named))
                    return self._is_protected(path) and not is_named
        return False
