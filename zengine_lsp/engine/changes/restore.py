"""Takes recorded changes back, puts that on record, and words what came of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.file_history import (
    Restoration,
    parsed_changes,
    stored_changes,
    stored_path,
)
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.checkpoint_records import FilesRestored, StoredChange
from zengine_lsp.text.wording import listed
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.restoring import Restored, restore
from zengine_lsp.workspace.checkpoints.undoing import FileRestore, file_restores, net_changes
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError


@dataclass(frozen=True)
class RestorePlan:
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


async def plan_restore(files: ChatFiles, rows: Sequence[StoredChange]) -> RestorePlan:
    checkpoints = files.checkpoints
    contents = checkpoints.contents(files.settings)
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


async def carry_out(
    files: ChatFiles,
    restoration: Restoration,
    restore_plan: RestorePlan,
    wanted: Sequence[FileRestore],
    settles: Collection[str],
    conflicts: Sequence[str] = (),
) -> Restored:
    """The caller holds `Checkpoints.restoring`. `settles` has the paths that this finishes."""
    try:
        restored = await restore(files.workspace, wanted, restore_plan.contents)
    except CheckpointError as error:
        raise UserError(f"No file was changed: {error}.") from error
    files.checkpoints.claim(restored.changes)
    files.recorder.record(
        FilesRestored(
            id=restoration.id,
            turn_ids=restoration.turn_ids,
            undoes=restoration.undoes,
            changes=stored_changes(restored.changes),
            settled=tuple(stored_path(path) for path in settles if path not in restored.failures),
            conflicts=tuple(map(stored_path, conflicts)),
        )
    )
    return restored


async def take_back(files: ChatFiles, restoration: Restoration) -> tuple[list[str], list[str]]:
    """Restore all that is not in conflict. Returns the files that changed, and the warnings."""
    async with files.checkpoints.restoring:
        restore_plan = await plan_restore(files, files.history.rows_undone_by(restoration))
        conflicts = [each.path for each in restore_plan.conflicts]
        settles = sorted(
            restore_plan.paths - {*conflicts, *restore_plan.uncopied, *restore_plan.pruned}
        )
        restored = await carry_out(
            files, restoration, restore_plan, restore_plan.clean, settles, conflicts
        )
    warnings = [*limits_of(files, restore_plan), *troubles_of(files, restored)]
    if conflicts:
        names = listed(conflicts, files.workspace.display)
        warnings.append(f"Left as it is, because it was changed again since: {names}.")
    return files_of(restored), warnings


def files_of(restored: Restored) -> list[str]:
    return [change.path for change in restored.changes if not change.is_of_folder]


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
    return [
        f"{cause}: {listed(paths, files.workspace.display)}." for cause, paths in by_cause.items()
    ]
