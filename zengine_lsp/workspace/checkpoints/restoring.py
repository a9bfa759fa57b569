"""Puts versions back: through the editor where it has the file open, and else on disk."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct

from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.files import make_link, rename_over, temporary_beside, write_file
from zengine_lsp.system.paths import is_behind_link
from zengine_lsp.workspace.buffers import Buffer
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.skipping import CACHES
from zengine_lsp.workspace.checkpoints.targets import is_below
from zengine_lsp.workspace.checkpoints.undoing import FileRestore
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, Version, is_a
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.workspace import Workspace

_MOVED_ON = "It changed again just now"


class Restored(Struct, frozen=True):
    changes: tuple[Change, ...]
    """What was really done."""
    failures: Mapping[str, str]
    """Why, by path."""
    unsaved: tuple[str, ...]
    """Restored in the editor, which has not saved them."""
    disputed: tuple[str, ...]
    """Restored on disk alone, as the editor holds a text of unknown origin."""


async def restore(
    workspace: Workspace,
    wanted: Sequence[FileRestore],
    contents: VersionReader,
    on_kept: Callable[[Sequence[Change]], None] = lambda _: None,
) -> Restored:
    """Raises `CheckpointError`, having changed nothing, unless both sides are safe in the store.

    `on_kept` is told what is about to be replaced, in a worker thread.
    """
    safe, failures = await to_thread.run_sync(_secure, wanted, contents, workspace.roots)
    await to_thread.run_sync(on_kept, [Change(it.path, it.now, it.wanted) for it in safe])
    restoration = _Restoration(workspace, contents, failures)
    with anyio.CancelScope(shield=True):
        await restoration.run(safe)
    return restoration.outcome(safe)


def _secure(
    wanted: Sequence[FileRestore], contents: VersionReader, roots: Sequence[Path]
) -> tuple[list[FileRestore], dict[str, str]]:
    """Those that can go ahead, each with a copy of what it replaces, and why the others cannot."""
    safe, failures = [], {}
    gone = [os.fspath(root) for root in roots if not root.is_dir()]
    for each in wanted:
        if gone and is_below(each.path, gone):
            failures[each.path] = "The workspace's folder was renamed or removed"
        elif not is_a("uncopied", each.now):
            safe.append(each)
        elif (copy := _copy_of_large(each, contents)) is not None:
            safe.append(replace(each, now=copy))
        else:
            failures[each.path] = "No copy of it could be kept first"
    contents.store(version for each in safe for version in (each.now, each.wanted))
    for each in safe:
        if each.wanted and each.wanted.has_content and not contents.large_copy(each.wanted):
            contents.data(each.wanted)
    return safe, failures


def _copy_of_large(undoing: FileRestore, contents: VersionReader) -> Version | None:
    with suppress(OSError):
        copy = contents.on_disk(undoing.path, any_size=True)
        if is_a("file", copy) and contents.on_disk(undoing.path) == undoing.now:
            return copy
    return None


class _Restoration:
    def __init__(
        self, workspace: Workspace, contents: VersionReader, failures: dict[str, str]
    ) -> None:
        self._workspace = workspace
        self._contents = contents
        self._failures = failures
        self._unsaved: dict[str, Version | None] = {}
        self._disputed: list[str] = []
        self._done: dict[str, Version | None] = {}
        """What each path that was written holds now."""

    async def run(self, wanted: Sequence[FileRestore]) -> None:
        buffers = self._workspace.buffers
        open_paths = await to_thread.run_sync(
            lambda: {each.path for each in wanted if buffers.get(Path(each.path))}
        )
        for each in wanted:
            if each.path in open_paths and is_a("file", each.now, each.wanted):
                await self._through_editor(each)
        await to_thread.run_sync(self._on_disk, wanted, buffers.modified())

    def outcome(self, wanted: Sequence[FileRestore]) -> Restored:
        done = self._done | self._unsaved
        changes = (Change(it.path, it.now, done.get(it.path, it.now)) for it in wanted)
        return Restored(
            tuple(change for change in changes if change.before != change.after),
            self._failures,
            tuple(self._unsaved),
            tuple(path for path in self._disputed if path not in self._failures),
        )

    async def _through_editor(self, undoing: FileRestore) -> None:
        """Restore the text in the editor. The mode and exact bytes follow, on disk."""
        path, contents = Path(undoing.path), self._contents
        buffer = self._workspace.buffers.get(path)
        seen = await to_thread.run_sync(contents.as_seen, undoing.path, buffer)
        now = await to_thread.run_sync(contents.text, undoing.now)
        wanted = await to_thread.run_sync(contents.text, undoing.wanted)
        if seen != undoing.now or now is None or wanted is None or now.text == wanted.text:
            return
        try:
            document = await self._workspace.read(path)
            if document.buffer != buffer:
                self._failures[undoing.path] = _MOVED_ON
                return
            if document.is_disputed:
                self._disputed.append(undoing.path)
                return
            written = await self._workspace.write(FileChange(path, document.text, wanted.text))
        except WorkspaceError:
            if buffer is not None and buffer.is_modified:
                self._failures[undoing.path] = "The editor did not take the edit"
            return
        if written.saved:
            self._done[undoing.path] = await to_thread.run_sync(contents.on_disk, undoing.path)
        else:
            self._unsaved[undoing.path] = undoing.wanted

    def _on_disk(self, wanted: Sequence[FileRestore], unsaved: Mapping[Path, Buffer]) -> None:
        """Remove from the deepest path up, create from the top down, then set folders' modes."""
        rest = sorted(
            (each for each in wanted if each.path not in self._unsaved), key=lambda it: it.path
        )
        self._each(reversed(rest), lambda each: self._clear(each, unsaved.get(Path(each.path))))
        self._each(rest, self._build)
        self._each(reversed(rest), self._close_folder)

    def _each(self, wanted: Iterable[FileRestore], step: Callable[[FileRestore], None]) -> None:
        for undoing in wanted:
            if undoing.path not in self._failures:
                try:
                    step(undoing)
                except OSError as error:
                    self._failures[undoing.path] = error.strerror or str(error)
                except CheckpointError as error:
                    self._failures[undoing.path] = str(error)

    def _clear(self, undoing: FileRestore, buffer: Buffer | None) -> None:
        path, wanted = Path(undoing.path), undoing.wanted
        if undoing.now is None or undoing.path in self._done:
            return
        present = self._contents.on_disk(undoing.path, any_size=True)
        if present != undoing.now:
            if self._contents.as_seen(undoing.path, buffer) != undoing.now:
                raise OSError(errno.EAGAIN, _MOVED_ON)
            # The copy that was kept is of the buffer's text.
            if present and buffer and buffer.has_missed(self._contents.text(present)):
                raise OSError(errno.EAGAIN, "It has unsaved typing, and also changed on disk")
        if present is None or is_a("file", present, wanted) or is_a("folder", present, wanted):
            return
        with _opened(path.parent):
            if present.kind != "folder":
                path.unlink()
            elif not _remove_folder(path):
                if wanted is None:
                    return
                raise OSError(errno.ENOTEMPTY, "A folder with other files stands in its place")
        self._done[undoing.path] = None

    def _build(self, undoing: FileRestore) -> None:
        path, wanted = Path(undoing.path), undoing.wanted
        if wanted is None or self._done.get(undoing.path) == wanted:
            return
        if is_behind_link(path):
            raise OSError(errno.ELOOP, "A link stands in the place of its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with _opened(path.parent):
            if wanted.kind == "folder":
                path.mkdir(exist_ok=True)
            elif wanted.kind == "link":
                make_link(path, os.fsdecode(self._contents.data(wanted)))
            elif copy := self._contents.large_copy(wanted):
                _copy_over(path, copy, wanted.mode)
            elif is_a("file", undoing.now) and path.exists():
                _rewrite(path, self._contents.data(wanted), wanted)
            else:
                _create(path, self._contents.data(wanted), wanted.mode)
        self._done[undoing.path] = wanted

    def _close_folder(self, undoing: FileRestore) -> None:
        if undoing.wanted is not None and undoing.wanted.kind == "folder":
            Path(undoing.path).chmod(undoing.wanted.mode)


@contextmanager
def _opened(path: Path) -> Iterator[None]:
    """Let its owner write to something that is read-only, for a moment."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & stat.S_IWUSR:
        yield
        return
    with suppress(PermissionError):
        path.chmod(mode | stat.S_IWUSR)
    try:
        yield
    finally:
        with suppress(PermissionError):
            path.chmod(mode)


def _remove_folder(path: Path) -> bool:
    children = list(path.iterdir())
    if any(child.name not in CACHES for child in children):
        return False
    for child in children:
        if child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        else:
            child.unlink()
    path.rmdir()
    return True


def _rewrite(path: Path, data: bytes, wanted: Version) -> None:
    if path.stat().st_nlink > 1 and not wanted.is_hard_linked:
        # A command linked this name to another file, which writing through it would destroy.
        scratch = temporary_beside(path)
        _create(scratch, data, wanted.mode)
        rename_over(scratch, path)
        return
    if path.stat().st_size != len(data) or path.read_bytes() != data:
        with _opened(path):
            write_file(path, data)
    if stat.S_IMODE(path.stat().st_mode) != wanted.mode:
        path.chmod(wanted.mode)


def _copy_over(path: Path, copy: Path, mode: int) -> None:
    scratch = temporary_beside(path)
    try:
        scratch.touch(0o600, exist_ok=False)
        shutil.copyfile(copy, scratch)
        scratch.chmod(mode)
        rename_over(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _create(path: Path, data: bytes, mode: int) -> None:
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            file.write(data)
        path.chmod(mode)
    except OSError:
        path.unlink()
        raise
