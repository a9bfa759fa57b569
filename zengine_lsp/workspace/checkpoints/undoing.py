"""Works out what each path would hold without some recorded changes, and with all others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from zengine_lsp.protocol.copying import replace
from zengine_lsp.workspace.buffers import Buffer
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.merging import merge
from zengine_lsp.workspace.checkpoints.renames import EMPTY, renames
from zengine_lsp.workspace.checkpoints.skipping import is_in_repository
from zengine_lsp.workspace.checkpoints.versions import Change, Version, is_a

_UNKNOWN = Version("uncopied")


class FileRestore(Struct, frozen=True):
    path: str
    now: Version | None
    wanted: Version | None
    has_conflict: bool = False
    """`wanted` lacks something that somebody else did to the path."""
    spared: Version | None = None
    """For a conflict in a text: the file without the changes, but with all of the others' lines."""
    renamed_from: str | None = None
    last_copy_of: str | None = None
    """A file of which there is no copy, and whose content may live on only in this one."""

    @property
    def is_of_folder(self) -> bool:
        return Change(self.path, self.now, self.wanted).is_of_folder

    @property
    def is_shown(self) -> bool:
        """Folders and a repository's own files go along without being listed."""
        return not self.is_of_folder and not is_in_repository(self.path)

    @property
    def is_possible(self) -> bool:
        """Whether the store has both the version to restore and the one that it would replace."""
        return self.now != _UNKNOWN and not is_a("uncopied", self.wanted)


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
            spared = _spared(steps, now, contents) if has_conflict else None
            found.append(FileRestore(path, now, wanted, has_conflict, spared))
    together = _with_renames(found, by_path, contents)
    return _sparing_last_copies(together, contents)


def _with_renames(
    found: Sequence[FileRestore], steps: Mapping[str, Sequence[Change]], contents: VersionReader
) -> list[FileRestore]:
    """The new name goes only if the old one can come back."""
    by_path = {each.path: each for each in found}
    for path, old_path in renames(steps, contents).items():
        new, old = by_path.get(path), by_path.get(old_path)
        if new is None or old is None:
            continue
        if is_a("uncopied", new.now) and new.now == old.wanted:
            # It was too large to copy, but it is still there under its new name.
            with suppress(OSError):
                old = by_path[old_path] = replace(old, wanted=contents.on_disk(path, any_size=True))
        if new.spared is not None and new.wanted is None:
            # Its lines were not the agent's work, but those of the file under its old name.
            from_old = [steps[path][0]._replace(before=old.wanted), *steps[path][1:]]
            new = replace(new, spared=_spared(from_old, new.now, contents))
        is_held = new.has_conflict or old.has_conflict or not old.is_possible
        by_path[path] = replace(new, renamed_from=old_path, has_conflict=is_held)
    return list(by_path.values())


def _sparing_last_copies(found: list[FileRestore], contents: VersionReader) -> list[FileRestore]:
    """A new file may be an archive, a copy or a piece of one that cannot be brought back."""
    lost = [each for each in found if is_a("uncopied", each.wanted)]
    if not lost:
        return found
    added = (each.now for each in found if each.wanted is None and each.now)
    added_size = sum(contents.size(each) for each in added if each.kind == "file")

    def may_hold(new: FileRestore, old: FileRestore) -> bool:
        if new.now is None or new.now.digest == EMPTY or new.is_of_folder:
            return False
        if is_a("uncopied", new.now) or old.wanted == _UNKNOWN:
            return True
        is_named_alike = Path(old.path).name.partition(".")[0] in Path(new.path).name
        may_be_a_piece = old.wanted is not None and added_size * 10 >= old.wanted.uncopied_size
        is_likely = is_named_alike or may_be_a_piece or contents.text(new.now) is None
        return old.now is None and is_likely

    def spared(new: FileRestore) -> FileRestore:
        source = next((old.path for old in lost if new.wanted is None and may_hold(new, old)), None)
        return new if source is None else replace(new, has_conflict=True, last_copy_of=source)

    return [*map(spared, found)]


def _spared(
    steps: Sequence[Change], now: Version | None, contents: VersionReader
) -> Version | None:
    for _, before, after in reversed(steps):
        old, new, text = contents.texts(before, after, now)
        if now is None or text is None or new is None or (before and old is None):
            return None
        merged = merge(new.text, text.text, old.text if old else "", spares=True)
        now = contents.with_text(now, merged.text, text.encoding)
    return now


def _present(
    path: str, last: Version | None, buffer: Buffer | None, contents: VersionReader
) -> Version | None:
    # A file that a restore put there may be larger than any that a scan copies.
    on_disk = contents.on_disk(path, any_size=is_a("file", last))
    if buffer is None:
        return on_disk
    # A command's change never reached a buffer that already held typing. It is undone on disk.
    is_passed_by = on_disk == last and buffer.has_missed(contents.text(on_disk))
    return on_disk if is_passed_by else contents.as_seen(path, buffer, is_a("file", last))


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
