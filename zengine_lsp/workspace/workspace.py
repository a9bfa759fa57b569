"""The user's folders, read and written as the user sees them: through the editor's buffers."""

import os
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct

from zengine_lsp.protocol.access import PathUse
from zengine_lsp.protocol.items import FileLink
from zengine_lsp.system.files import write_file
from zengine_lsp.system.paths import look_alike
from zengine_lsp.text.display import printable
from zengine_lsp.text.encodings import Encoding
from zengine_lsp.workspace.buffers import Buffer, Buffers, comparable
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.documents import (
    Document,
    buffer_form,
    check_writable,
    disk_form,
    harm_of_saving,
    load_document,
)
from zengine_lsp.workspace.editor import Editor
from zengine_lsp.workspace.errors import StaleChangeError, WorkspaceError
from zengine_lsp.workspace.paths import path_use
from zengine_lsp.workspace.reading import encoded, read_text

# A write cannot be cancelled, so an editor that never answers must not hold it for ever.
_EDITOR_SECONDS = 5.0


class Written(Struct, frozen=True):
    document: Document
    """As it stands now. An editor that formats on saving may have changed it further."""
    unsaved_reason: str | None = None
    had_typing: bool = False
    """The buffer held text of the user's that was not on disk before the write."""

    @property
    def saved(self) -> bool:
        return self.unsaved_reason is None


class OpenFileWrite(Struct, frozen=True):
    """A write to a file that is open in the editor: what it found there, and what it put there."""

    document: Document
    buffer: Buffer
    text: str


class Workspace:
    def __init__(
        self,
        roots: tuple[Path, ...],
        buffers: Buffers | None = None,
        editor: Editor | None = None,
    ) -> None:
        self.roots = roots
        self.buffers = buffers or Buffers()
        self.editor = editor
        self.open_file_writes: dict[Path, OpenFileWrite] = {}
        """The latest for each file. It tells the user's typing from a running edit's change."""
        self._writing = anyio.Lock(fast_acquire=True)

    @property
    def root(self) -> Path:
        return self.roots[0]

    def resolve(self, raw: str | Path, recursive: bool = False) -> PathUse:
        return path_use(raw, self.root, recursive)

    def locate(self, raw: str | Path) -> PathUse:
        """As `resolve`, for a typed path: it also finds a name that looks the same."""
        use = self.resolve(raw)
        if os.path.lexists(use.real):
            return use
        found = look_alike(use.named)
        return use if found == use.named else self.resolve(found)

    def display(self, path: Path) -> str:
        """A spelling that `resolve` takes back: relative in the first root, else absolute."""
        try:
            relative = path.relative_to(self.root).as_posix()
        except ValueError:
            if not path.is_relative_to(real_root := self.resolve(".").real):
                return printable(str(path))
            relative = path.relative_to(real_root).as_posix()
        return printable(f"./{relative}" if relative.startswith("~") else relative)

    def contains(self, path: Path) -> bool:
        """Whether the path, with its links followed, is in one of the roots."""
        real = self.resolve(path).real
        return any(real.is_relative_to(self.resolve(root).real) for root in self.roots)

    def link(self, path: Path, line: int | None = None) -> FileLink:
        deleted = not os.path.lexists(path)
        return FileLink(path=self.display(path), uri=path.as_uri(), line=line, deleted=deleted)

    async def read(self, path: Path) -> Document:
        document = await self.read_if_present(path)
        if document is None:
            raise WorkspaceError(
                f"{self.display(path)} does not exist. Relative paths start at {self.root}. "
                "Use Glob to find the file."
            )
        return document

    async def read_if_present(self, path: Path) -> Document | None:
        real = self.resolve(path).real
        await self.buffers.refresh([real])
        buffer = self.buffers.get(real)
        return await to_thread.run_sync(
            load_document, real, self.display(path), buffer, abandon_on_cancel=True
        )

    async def write(self, change: FileChange) -> Written:
        """Apply the change whole or not at all. Once begun, it outlasts a cancel."""
        async with self._writing:
            document = await self.read_if_present(change.path)
            if (document.text if document else None) != change.before:
                raise self._changed_meanwhile(change.path)
            had_typing = document is not None and document.unsaved
            with anyio.CancelScope(shield=True):
                unsaved_reason = await self._write(change, document)
                if document and document.buffer:
                    write = OpenFileWrite(document, document.buffer, change.after)
                    self.open_file_writes[document.path] = write
                written = Written(await self.read(change.path), unsaved_reason, had_typing)
        return written

    async def _write(self, change: FileChange, document: Document | None) -> str | None:
        """Returns why the change is not on disk, if it is not."""
        can_save = self.editor is not None and self.editor.can_save
        if document and document.buffer and (document.unsaved or can_save):
            await to_thread.run_sync(check_writable, document, change.after)
            text = await to_thread.run_sync(buffer_form, document, document.buffer, change.after)
            if text is not None:
                editor = await self._apply(document, document.buffer, text)
                return await self._save(editor, document, document.buffer, change.after)

        def store() -> None:
            check_writable(document, change.after)
            self._store(change.path, change.after, document.encoding if document else Encoding())

        await to_thread.run_sync(store)
        return None

    async def _apply(self, document: Document, buffer: Buffer, text: str) -> Editor:
        path = document.path
        if self.editor is not None:
            with anyio.move_on_after(_EDITOR_SECONDS) as waiting:
                if await self.editor.apply(path, buffer.version, text):
                    return self.editor
            if waiting.cancelled_caught:
                raise WorkspaceError(
                    f"The editor did not confirm the edit to {self.display(path)}. "
                    "Read the file to see whether it was made."
                )
        current = self.buffers.get(path)
        if current is None or current.version != buffer.version:
            raise self._changed_meanwhile(path)
        if document.is_disputed:
            raise WorkspaceError(
                f"The editor and the disk hold different texts of {self.display(path)}, so "
                "nothing was changed. It must first be saved or reloaded in the editor."
            )
        raise WorkspaceError(
            f"The editor refused the edit to {self.display(path)}, so nothing was changed. "
            "Ask the user to make its buffer writable, or to save and close it."
        )

    async def _save(
        self, editor: Editor, document: Document, buffer: Buffer, text: str
    ) -> str | None:
        if not editor.can_save:
            return "it holds the user's unsaved typing, and this editor cannot be asked to save"
        if harm := await to_thread.run_sync(harm_of_saving, document, buffer):
            return harm
        saved = False
        with anyio.move_on_after(_EDITOR_SECONDS):
            saved = await editor.save(document.path)
        if not saved and document.path in self.buffers.modified():
            return "the editor did not save it"
        # The editor's own notice of the save may come later, or never.
        self.buffers.saved(document.path)
        await to_thread.run_sync(self._undo_normalising, document, buffer, text)
        return None

    def _undo_normalising(self, document: Document, buffer: Buffer, text: str) -> None:
        """Editors even out line endings and add a final newline on saving. Take that back."""
        wanted = disk_form(document, buffer, text)
        stored = read_text(document.path, self.display(document.path))
        if wanted is None or stored is None or comparable(stored.text) != comparable(wanted):
            return
        encoding = stored.encoding if document.unsaved else document.encoding
        if encoded(wanted, encoding) != stored.encoding.encode(stored.text):
            self._store(document.path, wanted, encoding)

    def _store(self, path: Path, text: str, encoding: Encoding) -> None:
        for root in self.roots:
            if path.is_relative_to(root) and not root.is_dir():
                raise WorkspaceError(
                    f"The workspace's folder {root} was renamed or removed, so nothing was "
                    "written. Ask the user to open the project where it is now."
                )
        try:
            write_file(path, encoded(text, encoding))
        except OSError as error:
            raise WorkspaceError(
                f"{self.display(path)} cannot be written: {error.strerror}. Nothing was changed. "
                "Check the path, its permissions and the free space."
            ) from error

    def _changed_meanwhile(self, path: Path) -> StaleChangeError:
        return StaleChangeError(
            f"{self.display(path)} changed while the edit was waiting, so nothing was written. "
            "Read it again and redo the edit."
        )
