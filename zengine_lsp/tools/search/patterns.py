"""Glob patterns, as Glob and Grep take them: `*`, `?`, `[a-z]`, `**` and `{a,b}`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from zengine_lsp.tools.tool import ToolError

_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")
_MOST_ALTERNATIVES = 256


def expand_braces(pattern: str) -> list[str]:
    expanded: list[str] = []
    pending = [pattern]
    while pending:
        current = pending.pop()
        if braces := _INNERMOST_BRACES.search(current):
            start, end = current[: braces.start()], current[braces.end() :]
            pending += [start + choice.strip() + end for choice in reversed(braces[1].split(","))]
        else:
            expanded.append(current)
        if len(expanded) + len(pending) > _MOST_ALTERNATIVES:
            raise ToolError("The glob has too many {a,b} alternatives. Use a simpler one.")
    return list(dict.fromkeys(expanded))


def segments_of(pattern: str) -> tuple[str, ...]:
    """A pattern without a slash matches a name at any depth. One that ends in a slash, a folder."""
    segments = tuple(part for part in pattern.split("/") if part not in ("", "."))
    if "/" not in pattern.rstrip("/"):
        segments = ("**", *segments)
    return (*segments, "**") if pattern.endswith("/") else segments


def has_wildcard(segment: str) -> bool:
    return any(character in segment for character in "*?[")


def matches(segments: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether the parts of a relative path match. The time is linear in each, for any pattern."""
    if segments and not (segments[-1] == "**" or _name_matches(segments[-1], parts[-1])):
        return False
    reached = {0}
    for segment in segments:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {
                index + 1
                for index in reached
                if index < len(parts) and _name_matches(segment, parts[index])
            }
        if not reached:
            return False
    return len(parts) in reached


def _name_matches(segment: str, name: str) -> bool:
    # Web frameworks name folders like `[id]`, which would otherwise be taken for a class.
    return segment == name or fnmatchcase(name, segment)
