"""Path patterns in the manner of gitignore, for permission rules and plan targets.

They are matched a segment at a time, which also answers what gitignore libraries cannot: whether
anything below a folder could match.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath

from msgspec import Struct

from zengine_lsp.syntax.braces import expand_braces
from zengine_lsp.system.paths import as_typed, folded, ignores_case, native_path
from zengine_lsp.text.regex import Regex

_ANY_DEPTH = "**"
_WILDCARD = Regex(r"[*?\[]")


class PathPattern(Struct, frozen=True):
    """Matches a path, and so everything below that path."""

    base: tuple[str, ...]
    """The literal folder that the pattern starts from."""
    segments: tuple[str, ...]
    ignore_case: bool

    def covers(self, path: PurePath) -> bool:
        parts = self._parts(path)
        if parts[: len(self.base)] != self.base:
            return False
        return len(self.segments) in self._positions_after(parts[len(self.base) :])

    def may_match_below(self, folder: PurePath) -> bool:
        parts = self._parts(folder)
        if parts[: len(self.base)] != self.base[: len(parts)]:
            return False
        return bool(self._positions_after(parts[len(self.base) :]))

    @property
    def last_name(self) -> str:
        """A glob for the name of the topmost paths that it matches."""
        named = [segment for segment in self.segments if segment != _ANY_DEPTH]
        return named[-1] if named else "*"

    def _parts(self, path: PurePath) -> tuple[str, ...]:
        return _folded(path.parts) if self.ignore_case else _as_typed(path.parts)

    def _positions_after(self, names: tuple[str, ...]) -> set[int]:
        """How far into the segments a match can have come once it has taken these names."""
        positions = self._past_any_depth({0})
        for name in names:
            if not positions or len(self.segments) in positions:
                break
            following = set()
            for position in positions:
                segment = self.segments[position]
                if segment == _ANY_DEPTH:
                    following.add(position)
                elif name == segment or fnmatchcase(name, segment):
                    following.add(position + 1)
            positions = self._past_any_depth(following)
        return positions

    def _past_any_depth(self, positions: set[int]) -> set[int]:
        for position, segment in enumerate(self.segments):
            if segment == _ANY_DEPTH and position in positions:
                positions.add(position + 1)
        return positions


class PathPatterns(Struct, frozen=True):
    """Matches what any of its patterns does."""

    patterns: tuple[PathPattern, ...]

    def covers(self, path: PurePath) -> bool:
        return any(pattern.covers(path) for pattern in self.patterns)

    def may_match_below(self, folder: PurePath) -> bool:
        return any(pattern.may_match_below(folder) for pattern in self.patterns)


def restriction_patterns(texts: Iterable[str], root: PurePath, home: PurePath) -> PathPatterns:
    """The paths of a deny or ask rule, for which `/etc/hosts` is an absolute path too."""
    patterns = []
    for text in texts:
        # Many file systems ignore case, so `.ENV` must not get past a rule for `.env`.
        patterns.append(rule_pattern(text, root, home, ignore_case=True))
        if re.match(r"/[^/*?\[]+(/|$)", text):
            absolute = rule_pattern(f"/{text}", root, home, ignore_case=True)
            # In a project that lies in /var, `/var/**` is the project's own folder of that name.
            is_ambiguous = absolute.segments[:1] == _folded(root.parts[1:2]) and all(
                _WILDCARD.search(segment) for segment in absolute.segments[1:]
            )
            patterns += [] if is_ambiguous else [absolute]
    return PathPatterns(tuple(dict.fromkeys(patterns)))


def rule_pattern(text: str, root: PurePath, home: PurePath, ignore_case: bool) -> PathPattern:
    """Read the path of a permission rule: `//absolute`, `~/home`, `/root`, `./root` or a name."""
    if text.startswith("//"):
        drive = re.match(r"//([A-Za-z])(/|$)", text) if root.drive else None
        if drive:
            return _anchored(text[3:], type(root)(f"{drive[1].upper()}:/"), ignore_case)
        return _anchored(text, type(root)(root.anchor), ignore_case)
    if root.drive and re.match(r"[A-Za-z]:[/\\]", text):
        return _anchored(
            text[2:].replace("\\", "/"), type(root)(f"{text[0].upper()}:/"), ignore_case
        )
    if text == "~" or text.startswith("~/"):
        return _anchored(text[1:], home, ignore_case)
    if "/" not in text.rstrip("/") and text.rstrip("/") not in ("", ".", ".."):
        text = f"{_ANY_DEPTH}/{text}"
    return _anchored(text, root, ignore_case)


def escape(name: str) -> str:
    """The pattern that matches just this text."""
    return re.sub(r"([*?\[\\]|\s$)", r"\\\1", name)


def matches(pattern: str, path: PurePath, root: PurePath) -> bool:
    """Whether a plan's target, which is a path, a folder or a glob, covers `path`.

    Case is ignored if the disk that holds `root` ignores it.
    """
    return any(target.covers(root / path) for target in _targets(pattern.strip(), root))


@lru_cache(maxsize=256)
def _targets(pattern: str, root: PurePath) -> tuple[PathPattern, ...]:
    if root.drive:
        pattern = pattern.replace("\\", "/")
        pattern = native_path(pattern, root).as_posix() if pattern.startswith("/") else pattern
    targets = []
    for text in dict.fromkeys([pattern, *(expand_braces(pattern) or ())]):
        anchor = type(root)(text).anchor
        if "/" not in text.rstrip("/") and _WILDCARD.search(text):
            text = f"{_ANY_DEPTH}/{text}"
        base = type(root)(anchor) if anchor else root
        targets.append(_anchored(text[len(anchor) :], base, ignores_case(root)))
    return tuple(targets)


def _anchored(text: str, folder: PurePath, ignore_case: bool) -> PathPattern:
    base = folder.parts
    segments: list[str] = []
    for segment in text.split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment == "..":
            base = base[:-1] or base
        elif segment not in ("", "."):
            segments.append(re.sub(r"\\(.)|\[\^", _in_fnmatch_syntax, segment))
    if ignore_case:
        return PathPattern(_folded(base), _folded(tuple(segments)), ignore_case)
    return PathPattern(_as_typed(base), _as_typed(tuple(segments)), ignore_case)


def _in_fnmatch_syntax(found: re.Match[str]) -> str:
    escaped = found[1]
    if escaped is None:
        return "[!"
    return f"[{escaped}]" if escaped in "*?[" else escaped


def _folded(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(folded, _as_typed(names)))


def _as_typed(names: tuple[str, ...]) -> tuple[str, ...]:
    """The file tools find a name by how it is typed, so a pattern has to match it so as well."""
    return names if "".join(names).isascii() else tuple(map(as_typed, names))
