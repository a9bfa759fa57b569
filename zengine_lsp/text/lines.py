"""Lines and their endings. A line ends at LF or CRLF, as it does for git and compilers."""

import io
import re

from zengine_lsp.text.diffing import differences
from zengine_lsp.text.regex import Regex

_ANY_ENDING = Regex(r"\r\n|\r|\n")


def split_lines(text: str) -> list[str]:
    """The lines with their endings. Unlike `str.splitlines`, a form feed ends no line."""
    return io.StringIO(text, newline="\n").readlines()


def editor_lines(text: str) -> list[str]:
    """The lines as LSP counts them, without their endings. A lone carriage return ends one too."""
    return re.split(r"\r\n|\r|\n", text)


def ending_of(line: str) -> str:
    if line.endswith("\r\n"):
        return "\r\n"
    return "\n" if line.endswith("\n") else ""


def without_ending(line: str) -> str:
    return line.removesuffix(ending_of(line))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


def with_ending(text: str, ending: str) -> str:
    """End every line alike, as an editor does. To an editor a lone CR ends a line too."""
    return _ANY_ENDING.sub(ending, text)


def has_mixed_endings(text: str) -> bool:
    return 0 < text.count("\r\n") < text.count("\n")


def ending_near(text: str, position: int) -> str:
    """The ending of the line that holds `position`, else that of the line before it."""
    line_feed = text.find("\n", position)
    if line_feed < 0:
        line_feed = text.rfind("\n")
    return "\r\n" if line_feed > 0 and text[line_feed - 1] == "\r" else "\n"


def carry_endings(old: str, new: str, default: str) -> str:
    """Give `new` the endings of `old`, which it replaces.

    A line that stays keeps its ending, and a new line takes that of the line whose place it takes.
    `default` serves where `old` has none to give.
    """
    new = with_line_feeds(new)
    if "\n" not in old:
        return new.replace("\n", default)
    if "\r\n" not in old and default == "\n":
        return new

    old_lines = split_lines(old)
    new_lines = split_lines(new)
    old_bodies = [without_ending(line) for line in old_lines]
    new_bodies = [line.removesuffix("\n") for line in new_lines]
    origins: list[int] = []
    old_position = 0
    for difference in differences(old_bodies, new_bodies):
        origins.extend(range(old_position, difference.old_start))
        last = max(difference.old_end - 1, 0)
        added = difference.new_end - difference.new_start
        origins.extend(min(difference.old_start + offset, last) for offset in range(added))
        old_position = difference.old_end
    origins.extend(range(old_position, len(old_lines)))

    return "".join(
        body + (ending_of(old_lines[origin]) or default) if line.endswith("\n") else body
        for line, body, origin in zip(new_lines, new_bodies, origins, strict=True)
    )
