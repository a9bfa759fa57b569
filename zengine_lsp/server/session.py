"""What the parts of the server share while one client is connected."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

from anyio.abc import TaskGroup
from lsprotocol import types

from zengine_lsp.engine import ClientUi, Engine, Services
from zengine_lsp.protocol.events import Event
from zengine_lsp.server.documents import Documents
from zengine_lsp.server.editor import LspEditor
from zengine_lsp.server.rpc import ClientSilentError, Rpc, reporting_errors
from zengine_lsp.server.stdio import Outbox
from zengine_lsp.workspace.buffers import Buffers
from zengine_lsp.workspace.workspace import Workspace

_COMMAND_PREFIX = "zengine.server."

logger = logging.getLogger(__name__)


def server_command(title: str, name: str, *arguments: object) -> types.Command:
    """What a code action or a lens holds to run a handler of `Session.command`."""
    return types.Command(title, f"{_COMMAND_PREFIX}{name}", arguments=[*arguments])


class Session:
    def __init__(self, rpc: Rpc, outbox: Outbox, services: Services, tasks: TaskGroup) -> None:
        self.rpc = rpc
        self.outbox = outbox
        self.services = services
        self._tasks = tasks
        self._buffers = Buffers()
        self._engine: Engine | None = None
        self.documents = Documents(rpc, self._buffers, lambda: self.engine)
        self.editor = LspEditor(rpc, self.documents, self._buffers)
        self.listeners: list[Callable[[str, Event], None]] = []
        self.wants_events = False
        """A client that has opened no chat itself would only log `zengine/event` as unknown."""

    @property
    def engine(self) -> Engine:
        assert self._engine is not None, "`Rpc` lets no message by before `initialize`."
        return self._engine

    def start_engine(self, roots: Sequence[Path], ui: ClientUi) -> None:
        """A language server learns its workspace only from the client's first request."""
        workspace = Workspace(tuple(roots), self._buffers, self.editor)
        restricted = self.editor.options.restricted
        self._engine = Engine(self.services, workspace, self._publish, ui, restricted)

    async def close_engine(self) -> None:
        if self._engine is not None:
            await self._engine.aclose()

    def _publish(self, chat_id: str, seq: int, event: Event) -> None:
        if self.wants_events:
            self.outbox.publish(chat_id, seq, event)
        for listener in self.listeners:
            listener(chat_id, event)

    def command(self, name: str, handler: Callable[..., Awaitable[None]]) -> None:
        """Serve `workspace/executeCommand` for `zengine.server.<name>`."""

        async def execute(*arguments: Any) -> None:
            await reporting_errors(handler, *arguments)

        self.rpc.command(f"{_COMMAND_PREFIX}{name}")(execute)

    def in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """For talk with the client that nothing waits on. A failure must not end the server."""

        async def run() -> None:
            try:
                await work()
            except ClientSilentError:
                pass
            except Exception:
                logger.exception("Background work failed")

        self._tasks.start_soon(run)
