"""The start and end of a connection, the workspace's folders, and document sync."""

from collections.abc import Callable, Iterable
from pathlib import Path

from lsprotocol import types

from zengine_lsp.engine import ClientUi
from zengine_lsp.server.index_progress import IndexProgress
from zengine_lsp.server.session import Session
from zengine_lsp.system.paths import path_from_uri, real_path


class Lifecycle:
    def __init__(self, session: Session, ui: ClientUi, stop: Callable[[], None]) -> None:
        self._session = session
        self._ui = ui
        self._stop = stop

    def register(self) -> None:
        documents = self._session.documents
        handlers: dict[str, Callable[..., object]] = {
            types.INITIALIZE: self._initialize,
            types.EXIT: lambda _: self._stop(),
            types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: self._change_folders,
            types.TEXT_DOCUMENT_DID_OPEN: documents.opened,
            types.TEXT_DOCUMENT_DID_CHANGE: documents.changed,
            types.TEXT_DOCUMENT_DID_SAVE: documents.saved,
            types.TEXT_DOCUMENT_DID_CLOSE: documents.closed,
            types.SHUTDOWN: self._shut_down,
        }
        for method, handler in handlers.items():
            self._session.rpc.handle(method, handler)
        everything = types.FileOperationFilter(types.FileOperationPattern("**"), scheme="file")
        options = types.FileOperationRegistrationOptions([everything])
        self._session.rpc.handle(types.WORKSPACE_DID_RENAME_FILES, self._renamed, options)
        for method in (types.WORKSPACE_DID_CREATE_FILES, types.WORKSPACE_DID_DELETE_FILES):
            self._session.rpc.handle(method, self._created_or_deleted, options)

    def _initialize(self, params: types.InitializeParams) -> None:
        session = self._session
        session.editor.read_options(params.initialization_options)
        uris = [folder.uri for folder in params.workspace_folders or ()]
        roots = _folders(uris or filter(None, [session.rpc.workspace.root_uri]))
        # With no folder at all, the one that the server was started in is the workspace.
        session.start_engine(roots or [Path.cwd().resolve()], self._ui)
        session.in_background(self._start_indexing)

    async def _start_indexing(self) -> None:
        progress = IndexProgress(self._session)
        self._session.engine.start_indexing(progress.note)
        self._session.engine.warm_up()
        await progress.report()

    def _change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = _folders(folder.uri for folder in params.event.removed)
        engine = self._session.engine
        kept = [root for root in engine.workspace.roots if root not in removed]
        if roots := [*kept, *_folders(folder.uri for folder in params.event.added)]:
            engine.set_roots(roots)

    def _created_or_deleted(
        self, params: types.CreateFilesParams | types.DeleteFilesParams
    ) -> None:
        self._moved(file.uri for file in params.files)

    def _renamed(self, params: types.RenameFilesParams) -> None:
        self._moved(uri for file in params.files for uri in (file.old_uri, file.new_uri))

    def _moved(self, uris: Iterable[str]) -> None:
        self._session.engine.files_moved(list(filter(None, map(path_from_uri, uris))))

    async def _shut_down(self, _params: None) -> None:
        await self._session.close_engine()


def _folders(uris: Iterable[str]) -> list[Path]:
    paths = filter(None, map(path_from_uri, uris))
    return list(dict.fromkeys(real_path(path) for path in paths))
