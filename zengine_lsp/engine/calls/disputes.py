"""Asks which text is right when an editor's buffer and its file differ, and nothing shows why.

The buffer may hold the user's typing, or a text from before the file last changed. An edit through
the editor is saved, so in the second case it would overwrite the newer file.
"""

from collections.abc import Callable
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.cards import Action, Card, CodePreview
from zengine_lsp.text.wording import clipped
from zengine_lsp.workspace.buffers import comparable
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.replaced import note_replaced
from zengine_lsp.workspace.checkpoints.storage import Storage
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError
from zengine_lsp.workspace.documents import Document
from zengine_lsp.workspace.errors import WorkspaceError

_DISK = Action(id="disk", label="Use the file on disk", key="d")
_EDITOR = Action(id="editor", label="Use the editor's text", key="e")
_NEITHER = Action(id="neither", label="Do not edit it", key="n")
_LONGEST_DIFF = 8_000


class Disputes:
    def __init__(self, turn: TurnState) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._declined: set[Path] = set()

    def is_possible(self, path: Path) -> bool:
        """For a file that has just been read. It does not read it again."""
        buffer = self._agent.workspace.buffers.get(path)
        return buffer is not None and buffer.is_of_unknown_origin

    async def settle(self, path: Path, is_moot: Callable[[], bool]) -> Result | None:
        """Call it before an edit. Returns a refusal if the user chooses neither text.

        It raises `WorkspaceError` if the file cannot be read, or no copy of it can be kept.
        """
        workspace = self._agent.workspace
        document = await workspace.read_if_present(path)
        while document is not None and document.is_disputed and not is_moot():
            name = workspace.display(path)
            if path in self._declined:
                return _refusal(name)
            keeps_copy = self._agent.settings.checkpoints.enabled
            card = await to_thread.run_sync(_card, document, name, keeps_copy)
            answer = await self._agent.cards.ask(card, is_moot=is_moot)
            if answer is None and self._agent.cards.attended:
                continue
            if answer is None or answer.action == _NEITHER.id:
                self._declined.add(path)
                self._turn.was_denied = True
                self._turn.refuse(f"{name} was not edited, as the editor and the disk differ.")
                return _refusal(name)
            shown, document = document, await workspace.read_if_present(path)
            # The answer holds only for the file that the user was shown.
            if document is not None and document.is_disputed and document.disk == shown.disk:
                await self._take(answer.action, document, name)
                document = await workspace.read_if_present(path)
        return None

    async def _take(self, action: str, document: Document, name: str) -> None:
        buffers, files = self._agent.workspace.buffers, self._agent.chat.files
        assert document.disk is not None
        if action == _DISK.id:
            buffers.prefer_disk(document.path)
            chosen = "The user chose the file on disk, so the editor's text no longer counts."
        else:
            if files.settings.enabled:
                contents = files.checkpoints.contents(files.settings)
                await to_thread.run_sync(_keep, document, name, contents, files.checkpoints.storage)
            buffers.prefer_buffer(document.path, document.disk.text)
            chosen = "The user chose the editor's text, so an edit replaces the file on disk."
        self._turn.notes.append(f"The editor and the disk held different texts of {name}. {chosen}")


def _card(document: Document, name: str, keeps_copy: bool) -> Card:
    assert document.disk is not None
    on_disk, in_editor = (f"{comparable(it)}\n" for it in (document.disk.text, document.text))
    diff = clipped(FileChange(document.path, on_disk, in_editor).diff, _LONGEST_DIFF)
    copy = ", and /recover can bring it back" if keeps_copy else ""
    return Card(
        id=new_id("card"),
        kind="editorConflict",
        title=f"Which text of {name} should be edited?",
        text=(
            "Your editor's text differs from the file on disk. It may hold your unsaved typing, or "
            "the editor may have missed a change to the file. If you use the file on disk, the "
            "editor's text is left alone. If you use the editor's text, the file on disk is "
            f"overwritten{copy}."
        ),
        preview=CodePreview(text=f"--- on disk\n+++ in the editor\n{diff}", language="diff"),
        actions=(_DISK, _EDITOR, _NEITHER),
    )


def _keep(document: Document, name: str, contents: VersionReader, storage: Storage) -> None:
    """Blocking. Lists the disk's text for `/recover`, as a rewind goes back to the editor's."""
    try:
        on_disk = contents.on_disk(str(document.path), any_size=True)
        in_editor = on_disk and contents.with_text(on_disk, document.text, document.encoding)
        contents.store([on_disk])
        note_replaced(storage, "Editor's text", [Change(str(document.path), on_disk, in_editor)])
    except (OSError, CheckpointError) as error:
        raise WorkspaceError(
            f"No copy of {name} could be kept, so nothing was written: {error}. Ask the user to "
            "save or reload it in the editor."
        ) from error


def _refusal(name: str) -> Result:
    return Result.denied(
        f"Nothing was written: the editor and the disk hold different texts of {name}, and the "
        "user has chosen neither.",
        "the editor and the disk differ",
        "Do not change it another way. Tell them to save or reload it in the editor.",
    )
