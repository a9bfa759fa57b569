"""What the parts of the server share while one client is connected."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from anyio.abc import TaskGroup

from zengine_lsp.engine import ClientUi, Engine, Services
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import Event
from zengine_lsp.server.documents import Documents
from zengine_lsp.server.editor import LspEditor
from zengine_lsp.server.rpc import ClientSilentError, Rpc, reporting_errors
from zengine_lsp.server.stdio import Outbox
from zengine_lsp.workspace.workspace import Workspace

COMMAND_PREFIX = "zengine.server."

logger = logging.getLogger(__name__)


@dataclass
class Session:
    rpc: Rpc
    outbox: Outbox
    services: Services
    documents: Documents
    editor: LspEditor
    tasks: TaskGroup
    wants_events: bool = False
    """A client that has opened no chat itself would only log `zengine/event` as unknown."""
    listeners: list[Callable[[str, Event], None]] = field(default_factory=list)
    _engine: Engine | None = None

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise UserError("The server has not been initialized. Send `initialize` first.")
        return self._engine

    def start_engine(self, workspace: Workspace, ui: ClientUi) -> Engine:
        """A language server learns its workspace only from the client's first request."""
        restricted = self.editor.options.restricted
        self._engine = Engine(self.services, workspace, self._publish, ui, restricted)
        return self._engine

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

        self.rpc.command(f"{COMMAND_PREFIX}{name}")(execute)

    def in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """For talk with the client that nothing waits on. A failure must not end the server."""

        async def run() -> None:
            try:
                await work()
            except ClientSilentError:
                pass
            except Exception:
                logger.exception("Background work failed")

        self.tasks.start_soon(run)
