"""Puts on record the changes that a kill came between, so that a rewind takes them back too."""

import os
from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.file_history import UNFINISHED, real_path, stored_changes
from zengine_lsp.store.checkpoint_records import FilesChanged, WatchBegan
from zengine_lsp.system.files import temporaries_beside
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, parse

_CALL_SECONDS = 15
"""A file that changed later than this after a call began may have been changed by the user."""
_CLOCK_SECONDS = 2
"""Some file systems round their times down by this much."""


async def recover_changes(files: ChatFiles) -> None:
    """Only the files that a call named can be worked out. The rest is disclosed as a gap."""
    for began in list(files.history.unfinished.values()):
        if not began.named:
            continue
        contents = files.checkpoints.contents(files.settings)
        with suppress(CheckpointError, OSError):
            changes = await to_thread.run_sync(_changes_since, began, contents)
            await to_thread.run_sync(_remove_drafts, began)
            own = [change for change in changes if _is_doing_of(began, Path(change.path))]
            is_whole = own == changes and not began.may_change_others
            files.recorder.record(
                FilesChanged(
                    turn_id=began.turn_id,
                    watch_id=began.id,
                    changes=stored_changes(own),
                    gaps=() if is_whole else (UNFINISHED,),
                )
            )


def _changes_since(began: WatchBegan, contents: VersionReader) -> list[Change]:
    named = sorted((real_path(path), parse(before)) for path, before in began.named)
    changes = [Change(path, before, contents.on_disk(path)) for path, before in named]
    contents.store()
    return [change for change in changes if change.before != change.after]


def _remove_drafts(began: WatchBegan) -> None:
    for path, _ in began.named:
        for draft in temporaries_beside(Path(real_path(path))):
            if _is_doing_of(began, draft):
                draft.unlink(missing_ok=True)


def _is_doing_of(began: WatchBegan, path: Path) -> bool:
    """A removal leaves its time on the nearest folder."""
    status = next(each for each in (path, *path.parents) if os.path.lexists(each)).lstat()
    changed_at = max(status.st_mtime, status.st_ctime)
    return began.at - _CLOCK_SECONDS <= changed_at <= began.at + _CALL_SECONDS
