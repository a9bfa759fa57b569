"""Copies files before a call changes them, and puts on record what it changed.

A file-writing tool names its file, so only that is copied. Any other call may write anything, and
the workspace is scanned before and after it.
"""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from itertools import groupby
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.changes.naming import limit_warnings, targets_of
from zengine_lsp.engine.record.file_history import stored_changes, stored_path
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.store.checkpoint_records import FilesChanged, WatchBegan
from zengine_lsp.text.wording import listed
from zengine_lsp.workspace.checkpoints.owners import CallChanges, OwnedChange
from zengine_lsp.workspace.checkpoints.renames import exact_renames
from zengine_lsp.workspace.checkpoints.targets import Targets, is_below
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, is_a, spell
from zengine_lsp.workspace.checkpoints.watching import (
    Watch,
    moved_in,
    vanished,
    without_new_repositories,
)

_OFF = "Checkpoints are off (checkpoints.enabled), so changes were not copied."
_JOB = "What a background job changes is not covered."
_ROWS_A_RECORD = 500


class Watched(Struct):
    """Its changes and losses are filled in when the call has ended."""

    targets: Targets
    watch: Watch | None = None
    """None where nothing could be copied."""
    changes: CallChanges = field(default_factory=lambda: CallChanges(is_complete=False))
    losses: list[str] = field(default_factory=list)
    """What it did that cannot be undone, as sentences for the receipt."""


@asynccontextmanager
async def watching(
    files: ChatFiles, turn_id: str, access: Access, folder: Path
) -> AsyncIterator[Watched]:
    """For a change. A failure to copy is told beforehand, and never keeps the call from running."""
    watched = Watched(targets_of(access, folder, files.workspace.roots))
    watch = watched.watch = await _begin(files, turn_id, watched)
    if watch is None:
        yield watched
        return
    named = () if watch.manifest else watch.named.items()
    files.recorder.record(
        WatchBegan(
            id=watch.id,
            turn_id=turn_id,
            named=tuple((stored_path(path), spell(before)) for path, before in named),
            may_change_others=watch.snapshot is not None,
            at=watch.began,
            manifest=watch.manifest,
        )
    )
    jobs = {job.id for job in files.jobs.running}
    try:
        yield watched
    finally:
        gaps = [_JOB for job in files.jobs.running if job.id not in jobs]
        # A command that was cancelled has changed files too.
        with anyio.CancelScope(shield=True):
            await _end(files, access, watch, watched, gaps)
            await record_changes(files, turn_id, watch, watched.changes.changes, gaps, access)


async def _begin(files: ChatFiles, turn_id: str, watched: Watched) -> Watch | None:
    settings, checkpoints, targets = files.settings, files.checkpoints, watched.targets
    gap = _OFF
    if settings.enabled:
        try:
            watch = await checkpoints.begin(settings, targets)
        except CheckpointError as error:
            what = "What commands change" if targets.scans else "An edit"
            gap = f"{what} cannot be rewound: {error}."
            files.recorder.warn_once(gap)
            watched.losses += [gap] if targets.removed else []
        else:
            if checkpoints.is_due_for_pruning:
                files.background.start(lambda: checkpoints.prune(settings))
            _tell_limits(files, watch)
            return watch
    if gap not in files.history.gaps([turn_id]):
        files.recorder.record(FilesChanged(turn_id=turn_id, gaps=(gap,)))
    return None


def _tell_limits(files: ChatFiles, watch: Watch) -> None:
    large = {path for path, it in watch.named.items() if is_a("uncopied", it)}
    large.update(watch.snapshot.uncopied if watch.snapshot else ())
    for warning in limit_warnings(files, sorted(large), ()):
        files.recorder.warn_once(warning)


async def _end(
    files: ChatFiles, access: Access, watch: Watch, watched: Watched, gaps: list[str]
) -> None:
    try:
        changes = await files.checkpoints.end(files.settings, watch)
    except CheckpointError as error:
        gaps.append(f"What a call changed cannot be rewound: {error}.")
        files.recorder.warn_once(gaps[-1])
        return
    watched.changes = replace(changes, is_complete=not gaps)
    targets, own = watch.targets, _own(changes.changes)
    moved = exact_renames({change.path: [change] for change in own}).values()
    large = [
        path
        for path, before, after in own
        if is_a("uncopied", before) and (after is None or targets.names(path)) and path not in moved
    ]
    many = [path for path in watch.uncopied_folders if is_below(path, targets.removed)]
    watched.losses += limit_warnings(files, [it for it in large if it not in many], many)
    gaps += limit_warnings(files, (), many)
    if targets.scans and access.commands:
        gone = [path for path in await to_thread.run_sync(vanished, watch) if path not in many]
        if gone:
            names = listed(gone, files.workspace.display)
            gaps.append(f"Ignored, and gone since a command ran, so it cannot be undone: {names}.")
            watched.losses.append(gaps[-1])


async def record_changes(
    files: ChatFiles,
    turn_id: str,
    watch: Watch,
    changes: Sequence[OwnedChange],
    gaps: Collection[str],
    access: Access | None = None,
) -> None:
    """In several records where there are many, so that other work goes on between them."""
    left, reasons = await _not_to_take_back(files, watch, _own(changes), access)
    own = [it for it in changes if it.owner != "other" and it.change.path not in left]
    for start in range(0, len(own), _ROWS_A_RECORD):
        for owner, run in groupby(own[start : start + _ROWS_A_RECORD], lambda each: each.owner):
            rows = stored_changes(each.change for each in run)
            files.recorder.record(
                FilesChanged(turn_id=turn_id, changes=rows, is_probable=owner == "probable")
            )
        await anyio.lowlevel.checkpoint()
    files.recorder.record(FilesChanged(turn_id=turn_id, watch_id=watch.id, gaps=(*gaps, *reasons)))


def _own(changes: Sequence[OwnedChange]) -> list[Change]:
    return [change for change, owner in changes if owner != "other"]


async def _not_to_take_back(
    files: ChatFiles, watch: Watch, own: Sequence[Change], access: Access | None
) -> tuple[set[str], list[str]]:
    """The paths that a rewind must leave, and why."""
    changes, repositories = without_new_repositories(own)
    left, reasons = {each.path for each in own} - {each.path for each in changes}, []
    if repositories:
        names = listed(repositories, files.workspace.display)
        reasons.append(f"A new repository is left whole: {names}.")
    if watch.snapshot is None or all(change.before for change in changes):
        return left, reasons
    words = (word for use in (access.commands if access else ()) for word in use.words)
    runs_mv = any(Path(word).name == "mv" for word in words)
    may_move_anything = runs_mv and access is not None and access.unknown is not None
    if moved := await to_thread.run_sync(moved_in, changes, watch, may_move_anything):
        names = listed(sorted(moved), files.workspace.display)
        reasons.append(
            f"Moved from a place that is not covered, so it is left where it is: {names}."
        )
    return left | moved, reasons
