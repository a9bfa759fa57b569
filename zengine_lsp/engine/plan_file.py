"""The plan document as a real file, outside the project, that an editor may have open."""

from collections.abc import Collection, Sequence
from pathlib import Path

from zengine_lsp.engine.desk import Desk
from zengine_lsp.planning.document import SUFFIX, Line, parse, render
from zengine_lsp.protocol.base import UserError
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.workspace import Workspace


def create_plan_file(desk: Desk, name: str, lines: Sequence[Line]) -> Path:
    return desk.folder.new_document(f"{name}{SUFFIX}", desk.recorder.keys.redact(render(lines)))


async def read_plan_file(
    workspace: Workspace, path: Path, tools: Collection[str]
) -> tuple[str, tuple[Line, ...]]:
    """The text and the steps of the open buffer, else of the file. Errors raise `UserError`."""
    try:
        document = await workspace.read_if_present(path)
    except WorkspaceError as error:
        raise UserError(f"The plan cannot be read. {error}") from error
    if document is None:
        raise UserError(f"The plan {path} does not exist. Create it, with one step a line.")
    parsed = parse(document.text, tools)
    if parsed.errors:
        listed = "\n".join(f"{path.name} {error}" for error in parsed.errors[:5])
        raise UserError(f"The plan has errors, so nothing was applied.\n{listed}")
    return document.text, parsed.lines


async def rewrite_plan_file(
    workspace: Workspace, path: Path, before: str, lines: Sequence[Line]
) -> None:
    try:
        await workspace.write(FileChange(path, before, render(lines)))
    except WorkspaceError as error:
        raise UserError(
            "The plan document could not be updated, so nothing was applied. Edit it as text, or "
            "try again."
        ) from error
