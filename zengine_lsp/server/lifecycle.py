"""The start and end of a connection, the workspace's folders, and document sync."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pydantic import ValidationError

from zengine_lsp.protocol.editor import InitializationOptions
from zengine_lsp.server.findings import publish_findings
from zengine_lsp.server.index_progress import IndexProgress
from zengine_lsp.server.positions import Positions
from zengine_lsp.server.session import Session
from zengine_lsp.workspace.paths import path_from_uri


class Lifecycle:
    def __init__(self, session: Session, stop: Callable[[], None]) -> None:
        self._session = session
        self._host = session.engine.host
        self._stop = stop

    def register(self) -> None:
        documents = self._session.documents
        documents.on_buffer_change = self._host.index.buffer_changed
        documents.listeners.append(lambda each: self._host.findings.follow(each.path, each.text))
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

    def _initialize(self, params: types.InitializeParams) -> None:
        session = self._session
        with suppress(ValidationError):
            session.editor.options = InitializationOptions.model_validate(
                params.initialization_options or {}
            )
        self._host.restricted = session.editor.options.restricted
        encoding = session.rpc.workspace.position_encoding or "utf-16"
        session.documents.positions = Positions(types.PositionEncodingKind(encoding).value)
        uris = [folder.uri for folder in params.workspace_folders or ()]
        self._set_roots(_folders(uris or filter(None, [session.rpc.workspace.root_uri])))
        self._host.findings.on_change = self._publish_findings
        session.in_background(self._start_indexing)

    def _publish_findings(self, path: Path) -> None:
        publish_findings(self._session, path)

    async def _start_indexing(self) -> None:
        progress = IndexProgress(self._session)
        self._session.engine.start_indexing(progress.note)
        self._session.engine.warm_up()
        await progress.report()

    def _change_folders(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = _folders(folder.uri for folder in params.event.removed)
        kept = [root for root in self._host.workspace.roots if root not in removed]
        self._set_roots([*kept, *_folders(folder.uri for folder in params.event.added)])
        self._host.index.roots_changed()

    def _set_roots(self, roots: list[Path]) -> None:
        """With no folder at all, the one that the server was started in stays."""
        if roots:
            self._host.workspace.roots = tuple(dict.fromkeys(roots))

    async def _shut_down(self, _params: None) -> None:
        await self._session.engine.aclose()


def _folders(uris: Iterable[str]) -> list[Path]:
    return [path.resolve() for uri in uris if (path := path_from_uri(uri)) is not None]
