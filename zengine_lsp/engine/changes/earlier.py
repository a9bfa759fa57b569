"""The files that a turn changed, as they were before it."""

from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.file_history import parsed_changes
from zengine_lsp.workspace.checkpoints.undoing import net_changes
from zengine_lsp.workspace.checkpoints.versions import CheckpointError, is_a


async def files_before(
    files: ChatFiles, turn_id: str, *, is_whole: bool
) -> dict[Path, bytes | None]:
    """None stands for a file that the turn created. Links and folders are left out.

    Unless `is_whole`, a very large file's bytes serve only to be compared.
    It raises `CheckpointError` if there is no copy of one of them.
    """
    rows, contents = files.history.rows([turn_id]), files.checkpoints.contents(files.settings)
    data_of = contents.data if is_whole else contents.comparable

    def read() -> dict[Path, bytes | None]:
        found: dict[Path, bytes | None] = {}
        for path, steps in net_changes(parsed_changes(rows)).items():
            before = steps[0].before
            if is_a("uncopied", before):
                name = files.workspace.display(Path(path))
                raise CheckpointError(f"{name} was too large to copy, or not readable")
            if before is not None and before.kind == "file":
                found[Path(path)] = data_of(before)
            elif before is None and not steps[-1].is_of_folder:
                found[Path(path)] = None
        return found

    return await to_thread.run_sync(read)
