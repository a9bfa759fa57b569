"""A change to one file's text: its hunks, any part of it, and its diff."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from zengine_lsp.protocol.cards import DiffPreview, Hunk
from zengine_lsp.text.diffing import Difference, differences, shared_ends
from zengine_lsp.text.lines import split_lines, without_ending

_CONTEXT_LINES = 3
_LONGEST_SHOWN_LINE = 2_000


class FileChange(Struct, frozen=True, dict=True):
    """The first use of a method compares the texts. For a large file, make it in a thread."""

    path: Path
    before: str | None
    """None when the file does not exist."""
    after: str
    is_fixed: bool = False
    """It cannot be worked out again from its call, should the file change before it is written."""

    def hunks(self, accepted: frozenset[int] | None = None) -> tuple[Hunk, ...]:
        """All hunks, placed in `before` and in the text that the accepted ones make of it."""
        hunks = []
        shift = 0
        for index, difference in enumerate(self._differences):
            is_accepted = accepted is None or index in accepted
            before_count = difference.old_end - difference.old_start
            after_count = difference.new_end - difference.new_start if is_accepted else before_count
            hunks.append(
                Hunk(
                    index=index,
                    before_start=difference.old_start,
                    before_count=before_count,
                    after_start=difference.old_start + shift,
                    after_count=after_count,
                    accepted=is_accepted,
                )
            )
            shift += after_count - before_count
        return tuple(hunks)

    def only(self, accepted: frozenset[int]) -> "FileChange":
        lines: list[str] = []
        position = 0
        for index, difference in enumerate(self._differences):
            if index in accepted:
                lines += self._old[position : difference.old_start]
                lines += self._new[difference.new_start : difference.new_end]
                position = difference.old_end
        lines += self._old[position:]
        return FileChange(self.path, self.before, "".join(lines))

    def preview(self, display_path: str) -> DiffPreview:
        return DiffPreview(
            path=display_path,
            uri=self.path.as_uri(),
            diff=self.diff,
            added=sum(each.new_end - each.new_start for each in self._differences),
            removed=sum(each.old_end - each.old_start for each in self._differences),
        )

    @cached_property
    def diff(self) -> str:
        """Unified hunks, for reading: endings are left out, and very long lines are cut."""
        groups: list[list[Difference]] = []
        for difference in self._differences:
            if groups and difference.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT_LINES:
                groups[-1].append(difference)
            else:
                groups.append([difference])
        return "".join(line for group in groups for line in self._unified(group, _CONTEXT_LINES))

    @property
    def hunk_count(self) -> int:
        return len(self._differences)

    @property
    def first_line(self) -> int:
        """Where the change starts, counted from 1."""
        return self._differences[0].new_start + 1 if self._differences else 1

    def hunk_diff(self, index: int) -> str:
        """One hunk in unified form, without context."""
        return "".join(self._unified([self._differences[index]], context=0))

    @cached_property
    def _old(self) -> list[str]:
        return split_lines(self.before or "")

    @cached_property
    def _new(self) -> list[str]:
        return split_lines(self.after)

    @cached_property
    def _differences(self) -> tuple[Difference, ...]:
        # Endings take part in the comparison, so a last line that gains one is in the same hunk
        # as the lines after it, and no choice of hunks can glue two lines together.
        return differences(self._old, self._new)

    def _unified(self, group: Sequence[Difference], context: int) -> Iterator[str]:
        first, last = group[0], group[-1]
        leading = min(context, first.old_start)
        trailing = min(context, len(self._old) - last.old_end)
        old_range = _range(first.old_start - leading, last.old_end + trailing)
        new_range = _range(first.new_start - leading, last.new_end + trailing)
        yield f"@@ -{old_range} +{new_range} @@\n"

        position = first.old_start - leading
        for difference in group:
            removed = self._old[difference.old_start : difference.old_end]
            added = self._new[difference.new_start : difference.new_end]
            yield from _context(self._old[position : difference.old_start])
            yield from _changed(removed, added)
            position = difference.old_end
        yield from _context(self._old[position : position + trailing])


def _range(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


def _context(lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield _marked(" ", line, hidden_end=max(len(line) - _LONGEST_SHOWN_LINE, 0))


def _changed(removed: Sequence[str], added: Sequence[str]) -> Iterator[str]:
    """The changed lines of a hunk. Of a long line, only the unchanged start and end are cut."""
    hidden_start = hidden_end = 0
    if len(removed) == 1 == len(added) and len(removed[0]) > _LONGEST_SHOWN_LINE:
        margin = 200
        start, end = shared_ends(removed[0], added[0])
        hidden_start, hidden_end = max(start - margin, 0), max(end - margin, 0)
    for mark, lines in (("-", removed), ("+", added)):
        for line in lines:
            yield _marked(mark, line, hidden_start, hidden_end)


def _marked(mark: str, line: str, hidden_start: int = 0, hidden_end: int = 0) -> str:
    shown = without_ending(line[hidden_start : len(line) - hidden_end])
    if hidden_start:
        shown = f"[{hidden_start:,} unchanged characters]{shown}"
    if hidden_end:
        shown = f"{shown}[{hidden_end:,} unchanged characters]"
    remark = "" if line.endswith("\n") else "\\ No newline at end of file\n"
    return f"{mark}{shown}\n{remark}"
