"""Takes recorded changes back, puts that on record, and words what came of it."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from anyio import to_thread
from msgspec import Struct

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.file_history import (
    Restoration,
    parsed_changes,
    path_from_stored,
    stored_changes,
    stored_path,
)
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.store.checkpoint_records import FilesRestored, StoredChange
from zengine_lsp.text.wording import listed
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.replaced import note_replaced
from zengine_lsp.workspace.checkpoints.restoring import Restored, restore
from zengine_lsp.workspace.checkpoints.skipping import as_listed
from zengine_lsp.workspace.checkpoints.targets import is_below
from zengine_lsp.workspace.checkpoints.undoing import FileRestore, file_restores, net_changes
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError, is_a

Probable = Literal["ask", "take", "leave"]
"""What to do with the changes that are only probably a command's."""


class RestorePlan(Struct, frozen=True):
    """What taking some changes back would come to."""

    contents: VersionReader
    paths: frozenset[str]
    """All that the changes name, also those that are as they were already."""
    file_restores: Sequence[FileRestore]
    pruned: Sequence[str]

    @property
    def clean(self) -> list[FileRestore]:
        return [each for each in self.file_restores if each.is_possible and not each.has_conflict]

    @property
    def conflicts(self) -> list[FileRestore]:
        return [each for each in self.file_restores if each.is_possible and each.has_conflict]

    @property
    def uncopied(self) -> list[str]:
        return [each.path for each in self.file_restores if not each.is_possible]

    def of(self, paths: Collection[str]) -> "RestorePlan":
        restores = [each for each in self.file_restores if each.path in paths]
        pruned = [path for path in self.pruned if path in paths]
        return RestorePlan(self.contents, self.paths.intersection(paths), restores, pruned)

    def resting_on(self, probable: Collection[str]) -> set[str]:
        """The paths that must wait with these: their other names, and those that they block."""
        # What may be the only copy of a file has a card of its own, which says so.
        possible = [it for it in self.file_restores if it.is_possible and not it.last_copy_of]
        waiting = {each.path for each in possible if each.path in probable}
        if not any(each.path in waiting and not each.is_of_folder for each in possible):
            return set()
        waiting |= {each.path for each in possible if each.renamed_from in waiting}
        above = _above(waiting)
        waiting |= {
            it.path for it in possible if it.path in above and not is_a("folder", it.wanted)
        }
        in_the_way = [
            each.path
            for each in possible
            if each.path in waiting and is_a("folder", each.wanted) and not each.is_of_folder
        ]
        waiting |= {each.path for each in possible if is_below(each.path, in_the_way)}
        # A folder that is gone comes back, with its mode, for the first file that does.
        needed = _above(it.path for it in possible if it.wanted and it.path not in waiting)
        return waiting - {it.path for it in possible if it.path in needed and it.now is None}


def _above(paths: Iterable[str]) -> set[str]:
    return {os.fspath(folder) for path in paths for folder in Path(path).parents}


async def plan_restore(files: ChatFiles, rows: Sequence[StoredChange]) -> RestorePlan:
    checkpoints = files.checkpoints
    contents = checkpoints.contents(files.settings)
    await files.workspace.buffers.refresh(Path(path_from_stored(row[0])) for row in rows)
    unsaved = files.workspace.buffers.modified()

    def work_out() -> RestorePlan:
        changes = parsed_changes(rows)
        held: list[Change] = []
        pruned = []
        for path, steps in net_changes(changes).items():
            versions = (version for step in steps for version in (step.before, step.after))
            if checkpoints.storage.holds(it.digest for it in versions if it and it.has_content):
                held += steps
            else:
                pruned.append(path)
        paths = frozenset(change.path for change in changes)
        return RestorePlan(contents, paths, file_restores(held, unsaved, contents), pruned)

    try:
        return await to_thread.run_sync(work_out)
    except CheckpointError as error:
        raise UserError(f"The copies of the files cannot be read: {error}.") from error


async def replace_files(
    files: ChatFiles, wanted: Sequence[FileRestore], contents: VersionReader, cause: str
) -> Restored:
    """The caller holds `Checkpoints.restoring`. `/recover` lists what it replaces under `cause`."""
    checkpoints = files.checkpoints
    on_kept = partial(note_replaced, checkpoints.storage, cause)
    try:
        async with checkpoints.claiming([each.path for each in wanted]) as claimed:
            restored = await restore(files.workspace, wanted, contents, on_kept)
            claimed += restored.changes
    except CheckpointError as error:
        raise UserError(f"No file was changed: {error}.") from error
    return restored


async def carry_out(
    files: ChatFiles,
    restoration: Restoration,
    restore_plan: RestorePlan,
    wanted: Sequence[FileRestore],
    settles: Collection[str],
    cause: str,
) -> Restored:
    """As `replace_files`, and on the chat's record. `settles` has the paths that this finishes."""
    restored = await replace_files(files, wanted, restore_plan.contents, cause)
    settles = settles if files.history.is_latest(restoration) else ()
    files.recorder.record(
        FilesRestored(
            id=restoration.id,
            turn_ids=restoration.turn_ids,
            undoes=restoration.undoes,
            changes=stored_changes(restored.changes),
            settled=tuple(stored_path(path) for path in settles if path not in restored.failures),
            conflicts=restoration.conflicts,
            left=restoration.left,
        )
    )
    return restored


async def take_back(
    files: ChatFiles,
    restoration: Restoration,
    probable: Probable = "ask",
    only: Collection[str] | None = None,
) -> tuple[list[str], list[str]]:
    """Restore all that is not in conflict. Returns the files that changed, and the warnings.

    `only` has paths as they are stored.
    """
    history = files.history
    async with files.checkpoints.restoring:
        restore_plan = await plan_restore(files, history.rows_undone_by(restoration))
        if only is not None:
            restore_plan = restore_plan.of({path_from_stored(path) for path in only})
        doubted = history.probable(restoration.turn_ids) if probable != "take" else set()
        left = restore_plan.resting_on({path_from_stored(path) for path in doubted})
        wanted = [each for each in restore_plan.clean if each.path not in left]
        if left:
            wanted += await _sure_parts(files, restoration, left)
        conflicts = [each.path for each in restore_plan.conflicts if each.path not in left]
        unsettled = {*conflicts, *left, *restore_plan.uncopied, *restore_plan.pruned}
        outcome = replace(
            restoration,
            conflicts=(*restoration.conflicts, *map(stored_path, conflicts)),
            left=tuple(map(stored_path, sorted(left))) if probable == "ask" else (),
        )
        cause = "Rewind" if restoration.undoes is None else "Undo"
        settles = sorted(restore_plan.paths - unsettled)
        restored = await carry_out(files, outcome, restore_plan, wanted, settles, cause)
    warnings = [*limits_of(files, restore_plan), *troubles_of(files, restored)]
    return files_of(restored), warnings + reasons_for_leaving(files, restore_plan, conflicts, left)


async def _sure_parts(
    files: ChatFiles, restoration: Restoration, left: Collection[str]
) -> list[FileRestore]:
    """Of a file that the agent edited and a command probably changed, the edit goes back now."""
    history = files.history
    mixed = history.probable(restoration.turn_ids).intersection(map(stored_path, left))
    rows = [row for row in history.sure_rows(restoration.turn_ids) if row[0] in mixed]
    restore_plan = await plan_restore(files, rows)
    await to_thread.run_sync(restore_plan.contents.store)
    # A folder that was made for this would be on no record, and so would outlast the rest.
    return [
        each
        for each in restore_plan.clean
        if each.is_shown and each.wanted and each.wanted.kind != "folder"
        if Path(each.path).parent.is_dir()
    ]


def reasons_for_leaving(
    files: ChatFiles, restore_plan: RestorePlan, conflicts: Collection[str], left: Collection[str]
) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for each in restore_plan.file_restores:
        if each.path in conflicts:
            why = "it was changed again since"
            if each.last_copy_of is not None:
                why = (
                    f"it may be the only copy of {files.workspace.display(Path(each.last_copy_of))}"
                )
            reasons.setdefault(f"Left as it is, because {why}", []).append(each.path)
    sentences = [
        f"{why}: {listed(paths, files.workspace.display)}." for why, paths in reasons.items()
    ]
    if shown := [it.path for it in restore_plan.file_restores if it.path in left and it.is_shown]:
        sentences.append(
            "Left as it is, because a command only probably changed it: "
            f"{listed(shown, files.workspace.display)}."
        )
    return sentences


def files_of(restored: Restored) -> list[str]:
    return as_listed(change.path for change in restored.changes if not change.is_of_folder)


def limits_of(files: ChatFiles, restore_plan: RestorePlan) -> list[str]:
    limits = {
        "Too large or not readable, so there is no copy": restore_plan.uncopied,
        "The copy is gone, as copies are removed after checkpoints.keep_days": restore_plan.pruned,
    }
    return [
        f"{why}: {listed(paths, files.workspace.display)}."
        for why, paths in limits.items()
        if paths
    ]


def troubles_of(files: ChatFiles, restored: Restored) -> list[str]:
    by_cause: dict[str, list[str]] = {}
    for path, cause in restored.failures.items():
        by_cause.setdefault(f"Not restored ({cause})", []).append(path)
    if restored.unsaved:
        by_cause["Restored in the editor, and not saved yet"] = list(restored.unsaved)
    if restored.disputed:
        by_cause["Restored on disk, but the editor holds another text"] = list(restored.disputed)
    return [
        f"{cause}: {listed(paths, files.workspace.display)}." for cause, paths in by_cause.items()
    ]
