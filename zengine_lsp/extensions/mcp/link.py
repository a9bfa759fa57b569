"""One run of one MCP server, from its start until it is lost or stopped."""

import importlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio import to_thread

from zengine_lsp.extensions.mcp.launch import Launch
from zengine_lsp.extensions.mcp.offers import (
    LostError,
    McpError,
    Offers,
    Phase,
    ServerState,
    SignInError,
)
from zengine_lsp.protocol.copying import replace

if TYPE_CHECKING:
    from zengine_lsp.extensions.mcp.session import McpSession

_BETWEEN_LISTINGS_SECONDS = 0.1
_PATIENCE_SECONDS = 5

Outcome = TypeVar("Outcome")


class Link:
    def __init__(self, launch: Launch, offers: Offers) -> None:
        """`offers` are those of the run before, which stand until the server lists its own."""
        self.launch = launch
        self.state = ServerState(launch.name, "starting", offers)
        self.has_worked = False
        self.refusal: SignInError | None = None
        """The server's latest demand for a sign-in."""
        self.tokens_as_of: object = None
        """The last change to the stored sign-ins, as this run ended for want of one."""
        self.settled = anyio.Event()
        """Set while the server is neither starting nor being asked anew for its lists."""
        self.due = anyio.current_time() + _PATIENCE_SECONDS
        """Until then, a request to the model waits for `settled`."""
        self.over = anyio.Event()
        self._scope = anyio.CancelScope()
        self._news = anyio.Event()
        self._is_lost = False
        self._session: McpSession | None = None
        self._requests: set[anyio.CancelScope] = set()

    @property
    def is_lost(self) -> bool:
        return self._is_lost or self.over.is_set()

    async def run(self, earlier: "Link | None") -> None:
        phase: Phase = "failed"
        problem = "It was stopped."
        try:
            if earlier is not None:
                # Two runs of a server would fight over its port or its lock.
                await earlier.over.wait()
            with self._scope:
                if self.launch.settings.enabled:
                    await self._serve()
        except SignInError as error:
            phase, problem, self.refusal = "signedOut", str(error), error
            if self.launch.settings.headers:
                problem += " If it takes a key instead, check the one in its headers."
            self.tokens_as_of = self.launch.tokens.last_change
        except Exception as error:
            # Whatever one server does, the other servers and the chats go on.
            problem = str(error) if isinstance(error, McpError) else f"It failed: {error!r}."
        finally:
            if self.launch.settings.enabled:
                self.state = replace(self.state, phase=phase, problem=problem)
            else:
                self.state = ServerState(self.launch.name, "disabled", Offers())
            for request in self._requests:
                request.cancel()
            self.settled.set()
            self.over.set()

    def stop(self) -> None:
        self._scope.cancel()

    def needs_replacing(self, chat_id: str) -> bool:
        """Whether a call that another chat gave up keeps the server's questions from this one."""
        session = self._session
        return session is not None and not self._requests and session.needs_replacing(chat_id)

    async def ask(self, request: Callable[["McpSession"], Awaitable[Outcome]]) -> Outcome:
        """Raises `LostError` if the server is gone, once `state` says why."""
        await self.settled.wait()
        lost = LostError(may_have_run=False)
        if self._session is not None and not self.is_lost:
            with anyio.CancelScope() as scope:
                self._requests.add(scope)
                lost = LostError(may_have_run=True)
                try:
                    return await request(self._session)
                except LostError as error:
                    lost = error
                except SignInError as error:
                    self.refusal = error
                    raise
                finally:
                    self._requests.discard(scope)
        await self.over.wait()
        raise lost

    async def _serve(self) -> None:
        module = f"{__package__}.session"
        await to_thread.run_sync(importlib.import_module, module, abandon_on_cancel=True)
        from zengine_lsp.extensions.mcp.session import McpSession

        session = McpSession(self.launch, self._note_change, self._note_loss)
        async with session.connected():
            self.state = ServerState(self.launch.name, "ready", await session.offers())
            self._session, self.has_worked = session, True
            while not self._is_lost:
                if not self._news.is_set():
                    self.settled.set()
                await self._news.wait()
                self._news = anyio.Event()
                if not self._is_lost:
                    await self._list_again(session)

    async def _list_again(self, session: "McpSession") -> None:
        with suppress(McpError):
            self.state = replace(self.state, offers=await session.offers())
        self.settled.set()
        # A server may announce a change with every listing.
        await anyio.sleep(_BETWEEN_LISTINGS_SECONDS)

    def _note_change(self) -> None:
        if self.settled.is_set() and not self.is_lost:
            self.settled = anyio.Event()
            self.due = anyio.current_time() + _PATIENCE_SECONDS
        self._news.set()

    def _note_loss(self) -> None:
        self._is_lost = True
        self._news.set()
