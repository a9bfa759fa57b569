"""Searches files with Python's regular expressions, for where ripgrep is missing or declines.

It runs as a process of its own, because a match that backtracks for ever cannot be interrupted.
It prints what ripgrep would, so that one reader serves both.
"""

import faulthandler
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from zengine_lsp.workspace.reading import is_binary, open_for_search
from zengine_lsp.workspace.search.walking import walk_files

BAD_PATTERN = 3

_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r\f\v",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}


def main() -> None:
    request = json.load(sys.stdin)
    # If the server dies, nobody else would end a runaway match.
    faulthandler.dump_traceback_later(request["seconds"], exit=True)
    source = request["pattern"]
    for name, members in _POSIX_CLASSES.items():
        source = source.replace(f"[:{name}:]", members)
    flags = re.MULTILINE | (re.IGNORECASE if request["ignore_case"] else 0)
    try:
        pattern = re.compile(source, flags | (re.DOTALL if request["multiline"] else 0))
    except (re.error, OverflowError, RecursionError) as error:
        sys.stderr.write(str(error))
        sys.exit(BAD_PATTERN)

    find = _spanning_hits if request["multiline"] else _line_hits
    for path in _files(request["paths"], request["names"]):
        with suppress(OSError, UnicodeError):
            if request["count"]:
                count = sum(starts for _, _, starts in find(pattern, path))
                sys.stdout.buffer.write(b"%s\0%d\n" % (bytes(path), count))
                continue
            for line, column, _ in islice(find(pattern, path), request["most"]):
                sys.stdout.buffer.write(b"%s\0%d:%d:\n" % (bytes(path), line, column))


def _files(paths: list[str], names: list[str]) -> Iterator[Path]:
    for root in map(Path, paths):
        if not root.is_dir():
            yield root
            continue
        for path in walk_files(root):
            is_wanted = not names or any(fnmatchcase(path.name, name) for name in names)
            if is_wanted and not path.is_symlink() and not is_binary(path):
                yield path


def _line_hits(pattern: re.Pattern[str], path: Path) -> Iterator[tuple[int, int, bool]]:
    """Each matching line, the match's column in bytes, and whether a match starts there."""
    with open_for_search(path) as file:
        for number, line in enumerate(file, 1):
            if match := pattern.search(line.removesuffix("\n").removesuffix("\r")):
                yield number, _column(line[: match.start()]), True


def _spanning_hits(pattern: re.Pattern[str], path: Path) -> Iterator[tuple[int, int, bool]]:
    with open_for_search(path) as file:
        text = file.read()
    number, position = 1, 0
    for match in pattern.finditer(text):
        number += text.count("\n", position, match.start())
        position = match.start()
        yield number, _column(text[text.rfind("\n", 0, position) + 1 : position]), True
        for offset in range(text.count("\n", position, max(match.end() - 1, position))):
            yield number + offset + 1, 1, False


def _column(before: str) -> int:
    return len(before.encode("utf-8", "surrogateescape")) + 1
