"""Works out what each path would hold without some recorded changes, and with all others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from zengine_lsp.workspace.buffers import Buffer, could_be_loaded_from
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.merging import merge
from zengine_lsp.workspace.checkpoints.versions import Change, Version, is_a

_UNKNOWN = Version("uncopied")


@dataclass(frozen=True)
class FileRestore:
    path: str
    now: Version | None
    wanted: Version | None
    has_conflict: bool = False
    """`wanted` lacks something that somebody else did to the path."""

    @property
    def is_of_folder(self) -> bool:
        return Change(self.path, self.now, self.wanted).is_of_folder

    @property
    def is_possible(self) -> bool:
        """Whether the store has both the version to restore and the one that it would replace."""
        return not is_a("uncopied", self.now) and not is_a("uncopied", self.wanted)


def net_changes(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each path's changes, with consecutive ones joined unless another's edit came between."""
    by_path: dict[str, list[Change]] = {}
    for change in changes:
        steps = by_path.setdefault(change.path, [])
        if steps and steps[-1].after == change.before:
            change = change._replace(before=steps.pop().before)
        if change.before != change.after:
            steps.append(change)
    return {path: steps for path, steps in sorted(by_path.items()) if steps}


def file_restores(
    changes: Iterable[Change], unsaved: Mapping[Path, Buffer], contents: VersionReader
) -> list[FileRestore]:
    """By path, for those that would change. It blocks, and writes nothing in the workspace."""
    by_path = net_changes(changes)
    spellings = Counter(path.casefold() for path in by_path)
    found = []
    for path, steps in by_path.items():
        try:
            now = _present(path, steps[-1].after, unsaved.get(Path(path)), contents)
            if now and spellings[path.casefold()] > 1 and not _is_spelled_so(Path(path), spellings):
                now = None
        except OSError:
            now = _UNKNOWN
        wanted, has_conflict = now, False
        for step in reversed(steps):
            wanted, is_conflict = _without(step, wanted, contents)
            has_conflict |= is_conflict
        if wanted != now:
            found.append(FileRestore(path, now, wanted, has_conflict))
    return found


def _present(
    path: str, last: Version | None, buffer: Buffer | None, contents: VersionReader
) -> Version | None:
    on_disk = contents.on_disk(path)
    if buffer is None:
        return on_disk
    # A command's change never reached a buffer that already held typing. It is undone on disk.
    is_passed_by = (
        buffer.loaded is not None
        and on_disk == last
        and not could_be_loaded_from(buffer.loaded, contents.text(on_disk))
    )
    return on_disk if is_passed_by else contents.as_seen(path, buffer)


def _is_spelled_so(path: Path, spellings: Mapping[str, int]) -> bool:
    """Whether the disk has exactly this spelling, on a disk that may ignore case."""
    doubtful = (each for each in (path, *path.parents) if spellings[str(each).casefold()] > 1)
    return all(each.name in (entry.name for entry in each.parent.iterdir()) for each in doubtful)


def _without(
    step: Change, now: Version | None, contents: VersionReader
) -> tuple[Version | None, bool]:
    """`now` without one change, and whether that costs a change of somebody else's."""
    _, before, after = step
    if now in (after, before):
        return before, False
    if is_a("folder", now) and (is_a("folder", before) or is_a("folder", after)):
        # Only its mode is somebody else's. A folder is removed only if it is empty by then.
        return (now if is_a("folder", before) else before), False
    if now is None and is_a("folder", before, after):
        return None, False
    if now is None or before is None or after is None or not is_a("file", now, before, after):
        return before, True
    restored = replace(before, mode=before.mode if now.mode == after.mode else now.mode)
    if now.digest in (after.digest, before.digest):
        return restored, False
    if before.digest == after.digest:
        return replace(restored, digest=now.digest), False
    return _merged(restored, (after, now, before), contents)


def _merged(
    restored: Version, sides: Sequence[Version], contents: VersionReader
) -> tuple[Version, bool]:
    after, now, before = contents.texts(*sides)
    if after is None or now is None or before is None:
        return restored, True
    merged = merge(after.text, now.text, before.text)
    encoding = before.encoding if now.encoding == after.encoding else now.encoding
    return contents.with_text(restored, merged.text, encoding), merged.has_conflict
