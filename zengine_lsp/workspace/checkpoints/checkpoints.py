"""The checkpoints of a workspace, which all its chats share. Nothing is opened until it is used."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakSet

import anyio
from anyio import to_thread

from zengine_lsp.config.settings import CheckpointSettings
from zengine_lsp.system.paths import real_path
from zengine_lsp.workspace.buffers import Buffer, could_be_loaded_from
from zengine_lsp.workspace.checkpoints import watching
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.scanning import Scanner, TooLargeError, TreeSnapshot
from zengine_lsp.workspace.checkpoints.storage import Storage
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError
from zengine_lsp.workspace.checkpoints.watching import Watch
from zengine_lsp.workspace.workspace import Workspace

_PRUNING_SECONDS = 6 * 3600
_REFUSAL_SECONDS = 120


class Checkpoints:
    """Methods that make copies raise `CheckpointError` when they cannot."""

    def __init__(self, workspace: Workspace, data_folder: Path) -> None:
        self.workspace = workspace
        self.restoring = anyio.Lock(fast_acquire=True)
        """Held from working out a rewind or a revert to the end of its writes."""
        self._data_folder = data_folder
        self._hasher = Scanner(None, data_folder)
        self._scanning = anyio.Lock(fast_acquire=True)
        self._watches: WeakSet[Watch] = WeakSet()
        self._next_pruning = 0.0
        self._refusal: tuple[object, float, str] = (None, 0.0, "")
        """What was found to be past the limits, until when that is believed, and why."""

    @cached_property
    def storage(self) -> Storage:
        return Storage(self._data_folder, self.workspace.root)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.storage, self._data_folder)

    def contents(self, settings: CheckpointSettings) -> VersionReader:
        return VersionReader(self.storage, _largest(settings))

    async def snapshot(self, settings: CheckpointSettings) -> TreeSnapshot:
        """The files on disk as they are now, with a copy of each in the store."""
        return await self._scan(self._scanner, settings)

    async def fingerprint(self, settings: CheckpointSettings) -> str | None:
        """A digest of the names, modes and bytes on disk. None if the workspace is too large.

        It needs no store, so it also works with checkpoints off, and on a full disk.
        """
        for scanner in (self._scanner, self._hasher) if settings.enabled else (self._hasher,):
            with suppress(CheckpointError):
                return await to_thread.run_sync((await self._scan(scanner, settings)).fingerprint)
        return None

    async def begin(self, settings: CheckpointSettings, paths: Sequence[str], scans: bool) -> Watch:
        """Copy what a call is about to change: these paths and, with `scans`, all others."""
        contents = self.contents(settings)
        buffers = {} if scans else self.workspace.buffers.modified()
        watch = Watch({}, None, dict(self.workspace.buffers.saves))
        self._watches.add(watch)

        def copy() -> None:
            watch.named = watching.copy_named(paths, buffers, contents)
            contents.store()

        if scans:
            watch.snapshot = await self.snapshot(settings)
        if paths:
            await to_thread.run_sync(copy)
        return watch

    async def end(self, settings: CheckpointSettings, watch: Watch) -> tuple[Change, ...]:
        """What the call changed, without what the user or other calls changed meanwhile."""
        after = await self.snapshot(settings) if watch.snapshot is not None else None
        self._watches.discard(watch)
        buffers = self.workspace.buffers
        saves = {path: it for path, it in buffers.saves.items() if watch.saves.get(path) is not it}
        changes = await to_thread.run_sync(
            _changes, watch, after, buffers.modified(), saves, self.contents(settings)
        )
        self.claim(changes)
        return changes

    def claim(self, changes: Iterable[Change]) -> None:
        """Record who made these changes, so that no running command is taken for their author."""
        for watch in self._watches:
            watch.claim(changes)

    @property
    def is_due_for_pruning(self) -> bool:
        return time.time() >= self._next_pruning

    async def prune(self, settings: CheckpointSettings) -> None:
        """Remove old copies. Call it at any time: it does its work a few times a day at most."""
        if self.is_due_for_pruning:
            self._next_pruning = time.time() + _PRUNING_SECONDS
            with suppress(CheckpointError):
                await to_thread.run_sync(self.storage.prune, settings.keep_days)

    async def aclose(self) -> None:
        if "storage" in vars(self):
            await to_thread.run_sync(self.storage.close)

    async def _scan(self, scanner: Scanner, settings: CheckpointSettings) -> TreeSnapshot:
        roots = tuple(str(real_path(root)) for root in self.workspace.roots)
        async with self._scanning:
            refused, until, reason = self._refusal
            if refused == (roots, settings) and time.monotonic() < until:
                raise CheckpointError(reason)
            try:
                return await to_thread.run_sync(
                    scanner.scan, roots, _largest(settings), settings.max_files
                )
            except TooLargeError as error:
                # Finding that out takes a long walk, which must not be made for each command.
                self._refusal = (roots, settings), time.monotonic() + _REFUSAL_SECONDS, str(error)
                raise


def _largest(settings: CheckpointSettings) -> int:
    # SQLite holds no value of a gigabyte.
    return int(min(settings.max_file_mb, 900) * 1024 * 1024)


def _changes(
    watch: Watch,
    after: TreeSnapshot | None,
    unsaved: Mapping[Path, Buffer],
    saves: Mapping[Path, Buffer],
    contents: VersionReader,
) -> tuple[Change, ...]:
    if watch.snapshot is None or after is None:
        changes = watching.named_changes(watch, unsaved, contents)
    else:
        found = watching.named_changes(watch, {}, contents)
        # A folder that joined the workspace meanwhile holds no new files.
        roots = tuple(os.path.join(root, "") for root in watch.snapshot.roots)  # noqa: PTH118
        scanned = watching.scanned_changes(watch.snapshot, after, contents)
        found += (change for change in scanned if change.path.startswith(roots))
        changes = []
        for change in {change.path: change for change in found}.values():
            saved = saves.get(Path(change.path)) if saves else None
            typed = unsaved.get(Path(change.path)) if unsaved else None
            # The editor's notice of a save comes a moment after the save.
            if typed and could_be_loaded_from(typed.text, contents.text(change.after)):
                saved = typed
            change = watching.without_claimed(change, watch)
            if change.before != change.after:
                changes.append(watching.without_saved(change, saved, contents))
    kept = sorted((each for each in changes if each.before != each.after), key=lambda it: it.path)
    contents.store(version for change in kept for version in (change.before, change.after))
    return tuple(kept)
