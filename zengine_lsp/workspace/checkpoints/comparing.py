"""Compares two versions of a file for a review, and reverts the hunks that are rejected."""

import os
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.review import ReviewFile, ReviewHunk
from zengine_lsp.text.lines import split_lines
from zengine_lsp.text.occurrences import occurrences
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.storage import digest_of
from zengine_lsp.workspace.checkpoints.undoing import FileRestore
from zengine_lsp.workspace.checkpoints.versions import Version, is_a, spell

LONGEST_TEXT = 1_000_000
"""In characters. A longer file is kept or reverted whole."""


class Comparison(Struct, frozen=True):
    undoing: FileRestore
    shown: ReviewFile
    change: FileChange | None
    old_name: FileRestore | None = None
    """What brings back the name that the file had. It goes with a revert of the whole file."""

    def without(self, hunk_ids: Collection[str], contents: VersionReader) -> FileRestore:
        """The restore that reverts these hunks and keeps the others."""
        undoing, hunks = self.undoing, self.shown.hunks
        staying = frozenset(index for index, hunk in enumerate(hunks) if hunk.id not in hunk_ids)
        old = _old_side(undoing, self.old_name)
        now, text = undoing.now, contents.texts(old, undoing.now)[1]
        if now is None or text is None or self.change is None:
            return undoing
        if staying or undoing.spared or (self.old_name and undoing.wanted is None):
            wanted = contents.with_text(now, self.change.only(staying).after, text.encoding)
            is_unspared = undoing.has_conflict and undoing.spared is None
            return FileRestore(undoing.path, now, wanted, is_unspared)
        if undoing.wanted is not None and undoing.wanted.kind == "file":
            return replace(undoing, wanted=replace(undoing.wanted, mode=now.mode))
        return undoing


def compare(
    undoing: FileRestore,
    old_name: FileRestore | None,
    display: Callable[[Path], str],
    kept: Collection[str],
    contents: VersionReader,
    room: int,
) -> Comparison:
    """Compare two versions, if together they have at most `room` characters. It blocks."""
    path = Path(undoing.path)
    sides = _old_side(undoing, old_name), undoing.now
    old, new = (None if is_a("folder", it) else it for it in sides)
    change, notes = _as_text(path, old, new, contents, room)
    if old_name is not None:
        notes = [f"Renamed from {display(Path(old_name.path))}", *(notes if old != new else ())]
    if old and new and is_a("file", old, new) and old.mode != new.mode:
        notes.append(f"Mode {old.mode:o} to {new.mode:o}")
    if undoing.last_copy_of is not None:
        notes.append(f"It may be the only copy of {display(Path(undoing.last_copy_of))}")
    elif undoing.has_conflict and undoing.is_possible:
        notes.append("Changed again afterwards, so reverting the file asks first")
    hunks = tuple(_hunks(change, kept)) if change else ()
    file_id = content_id("file", undoing.path, spell(undoing.wanted), spell(undoing.now))
    is_added = old is None or (undoing.wanted is None and old_name is None)
    shown = ReviewFile(
        id=file_id,
        path=display(path),
        uri=path.as_uri(),
        status="added" if is_added else "deleted" if new is None else "modified",
        before=change.before or "" if change else "",
        after=change.after if change else "",
        hunks=hunks,
        note=". ".join(notes) or None,
        added=sum(hunk.after_count for hunk in hunks),
        removed=sum(hunk.before_count for hunk in hunks),
        kept=file_id in kept or (bool(hunks) and all(hunk.kept for hunk in hunks)),
    )
    return Comparison(undoing, shown, change, old_name)


def _old_side(undoing: FileRestore, old_name: FileRestore | None) -> Version | None:
    """The file without the agent's changes. The user's own lines are in it."""
    if old_name is not None and undoing.wanted is None:
        return undoing.spared or old_name.wanted
    return undoing.spared or undoing.wanted


def content_id(kind: str, *parts: str) -> str:
    joined = "\0".join(parts).encode("utf-8", "surrogatepass")
    return f"{kind}-{digest_of(joined)[:16]}"


def _as_text(
    path: Path, old: Version | None, new: Version | None, contents: VersionReader, room: int
) -> tuple[FileChange | None, list[str]]:
    if is_a("uncopied", new) and not is_a("uncopied", old):
        return None, ["Too large to show here"]
    if is_a("uncopied", old):
        return None, ["Too large or not readable, so it has no copy and cannot be reverted"]
    if link := next((it for it in (new, old) if it and it.kind == "link"), None):
        target = os.fsdecode(contents.data(link)).encode("utf-8", "replace").decode()
        return None, [f"{'Link' if link is new else 'Was a link'} to {target}"]
    before, after = contents.texts(old, new)
    if (old and before is None) or (new and after is None):
        return None, ["Binary file"]
    change = FileChange(path, before.text if before else None, after.text if after else "")
    sizes = len(change.before or ""), len(change.after)
    if max(sizes) > LONGEST_TEXT or sum(sizes) > room:
        return None, ["Too much text to show here"]
    notes = (
        ["Its encoding changed"] if before and after and before.encoding != after.encoding else []
    )
    if (change.before or "") == change.after:
        return None, notes if before and after else ["Empty file"]
    return change, notes


def _hunks(change: FileChange, kept: Collection[str]) -> Iterator[ReviewHunk]:
    """The hunks with their ids. An id survives edits elsewhere, and differs for equal hunks."""
    before = change.before or ""
    old, new = split_lines(before), split_lines(change.after)
    offsets = [0, *accumulate(map(len, old))]
    for hunk in change.hunks():
        start, end = hunk.before_start, hunk.before_start + hunk.before_count
        first = max(start - 1, 0)
        around = "".join(old[first : end + 1])
        earlier = sum(1 for _ in occurrences(around, before, offsets[first]))
        added = "".join(new[hunk.after_start : hunk.after_start + hunk.after_count])
        place = f"{start - first} {hunk.before_count} {earlier}"
        hunk_id = content_id("hunk", str(change.path), around, added, place)
        yield ReviewHunk(
            id=hunk_id,
            before_start=start,
            before_count=hunk.before_count,
            after_start=hunk.after_start,
            after_count=hunk.after_count,
            diff=change.hunk_diff(hunk.index),
            kept=hunk_id in kept,
        )
