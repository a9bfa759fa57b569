"""Copies files before a call changes them, and puts on record what it changed.

A file-writing tool names its file, so only that is copied. Any other call may write anything, and
the workspace is scanned before and after it.
"""

import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.file_history import stored_changes, stored_path
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.store.checkpoint_records import FilesChanged, WatchBegan
from zengine_lsp.system.paths import entry_path
from zengine_lsp.text.wording import listed
from zengine_lsp.workspace.checkpoints.owners import CallChanges, OwnedChange
from zengine_lsp.workspace.checkpoints.skipping import METADATA
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, spell
from zengine_lsp.workspace.checkpoints.watching import Watch, moved_in, without_new_repositories

_OFF = "Checkpoints are off (checkpoints.enabled), so changes were not copied."
_JOB = "What a background job changes is not covered."
_DEVICES = ("/dev/", "/proc/")
_ROWS_A_RECORD = 500


@dataclass
class Watched:
    """It is filled in when the call has ended."""

    changes: CallChanges


@asynccontextmanager
async def watching(files: ChatFiles, turn_id: str, access: Access) -> AsyncIterator[Watched]:
    """A failure to copy is told beforehand, and never keeps the call from running."""
    watched = Watched(CallChanges(is_complete=access.effect == "read"))
    watch = None if watched.changes.is_complete else await _begin(files, turn_id, access)
    if watch is None:
        yield watched
        return
    began = WatchBegan(
        id=new_id("watch"),
        turn_id=turn_id,
        named=tuple((stored_path(path), spell(before)) for path, before in watch.named.items()),
        may_change_others=watch.snapshot is not None,
        at=time.time(),
    )
    files.recorder.record(began)
    jobs = {job.id for job in files.jobs.running}
    try:
        yield watched
    finally:
        gaps = [_JOB for job in files.jobs.running if job.id not in jobs]
        # A command that was cancelled has changed files too.
        with anyio.CancelScope(shield=True):
            changes = await _end(files, access, watch, watched, gaps)
            await _record(files, FilesChanged(turn_id=turn_id, watch_id=began.id), changes, gaps)


def size_warning(files: ChatFiles, access: Access) -> str | None:
    """For an approval: the files that the call names and that are too large to copy."""
    settings = files.settings
    large = []
    for path in _named(access) if settings.enabled else ():
        with suppress(OSError):
            if os.lstat(path).st_size > settings.max_file_mb * 1024 * 1024:
                large.append(path)
    return _too_large(files, large) if large else None


async def _begin(files: ChatFiles, turn_id: str, access: Access) -> Watch | None:
    settings, checkpoints = files.settings, files.checkpoints
    gap = _OFF
    if settings.enabled:
        scans = access.tool not in FILE_WRITING_TOOLS
        try:
            watch = await checkpoints.begin(settings, _named(access), scans)
        except CheckpointError as error:
            what = "What commands change" if scans else "An edit"
            gap = f"{what} cannot be rewound: {error}."
            files.recorder.warn_once(gap)
        else:
            if checkpoints.is_due_for_pruning:
                files.background.start(lambda: checkpoints.prune(settings))
            _tell_limits(files, turn_id, access, watch)
            return watch
    _record_gap(files, turn_id, gap)
    return None


def _tell_limits(files: ChatFiles, turn_id: str, access: Access, watch: Watch) -> None:
    snapshot = watch.snapshot
    uncopied = {path for path, it in watch.named.items() if it and it.kind == "uncopied"}
    if uncopied := uncopied.union(snapshot.uncopied if snapshot else ()):
        files.recorder.warn_once(_too_large(files, sorted(uncopied)))
    if snapshot is None:
        return
    whole = (os.fspath(use.real) for use in access.writes if use.recursive and use.real.is_dir())
    if unseen := [path for path in whole if not snapshot.has_looked_in(path)]:
        gap = (
            f"What is in {listed(unseen, files.workspace.display)} cannot be rewound: it is "
            "ignored, or outside the workspace."
        )
        files.recorder.warn_once(gap)
        _record_gap(files, turn_id, gap)


def _too_large(files: ChatFiles, paths: Sequence[str]) -> str:
    limit = files.settings.max_file_mb
    return (
        f"A change to {listed(paths, files.workspace.display)} cannot be rewound: over "
        f"{limit:g} MB (checkpoints.max_file_mb), or not readable."
    )


def _record_gap(files: ChatFiles, turn_id: str, gap: str) -> None:
    if gap not in files.history.gaps([turn_id]):
        files.recorder.record(FilesChanged(turn_id=turn_id, gaps=(gap,)))


async def _end(
    files: ChatFiles, access: Access, watch: Watch, watched: Watched, gaps: list[str]
) -> Sequence[Change]:
    try:
        changes = await files.checkpoints.end(files.settings, watch)
    except CheckpointError as error:
        gaps.append(f"What a call changed cannot be rewound: {error}.")
        files.recorder.warn_once(gaps[-1])
        return ()
    watched.changes = CallChanges(tuple(OwnedChange(each, "agent") for each in changes), not gaps)
    changes, repositories = without_new_repositories(changes)
    if repositories:
        gaps.append(
            f"A new repository is left whole: {listed(repositories, files.workspace.display)}."
        )
    if watch.snapshot is None or all(change.before for change in changes):
        return changes
    runs_mv = any(Path(word).name == "mv" for use in access.commands for word in use.words)
    may_move_anything = runs_mv and access.unknown is not None
    if moved := await to_thread.run_sync(moved_in, changes, watch, may_move_anything):
        names = listed(sorted(moved), files.workspace.display)
        gaps.append(f"Moved from a place that is not covered, so it is left where it is: {names}.")
    return [change for change in changes if change.path not in moved]


async def _record(
    files: ChatFiles, last: FilesChanged, changes: Sequence[Change], gaps: Sequence[str]
) -> None:
    """In several records where there are many, so that other work goes on between them."""
    while len(changes) > _ROWS_A_RECORD:
        rows, changes = stored_changes(changes[:_ROWS_A_RECORD]), changes[_ROWS_A_RECORD:]
        files.recorder.record(FilesChanged(turn_id=last.turn_id, changes=rows))
        await anyio.lowlevel.checkpoint()
    rest = {"changes": stored_changes(changes), "gaps": tuple(gaps)}
    files.recorder.record(last.model_copy(update=rest))


def _named(access: Access) -> list[str]:
    return list(dict.fromkeys(_spellings(access)))


def _spellings(access: Access) -> Iterator[str]:
    """A command may replace a link, or write through it."""
    for use in access.writes:
        itself = entry_path(use.named)
        if not os.fspath(use.named).startswith(_DEVICES):
            paths = (path for path in (use.real, itself) if METADATA.isdisjoint(path.parts))
            yield from map(os.fspath, paths)
