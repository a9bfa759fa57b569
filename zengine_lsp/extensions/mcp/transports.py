"""Opens the SDK's streams to a program or an address, and watches what comes back on them."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO, Any
from urllib.parse import urlsplit

import anyio
import httpx2
from anyio import to_thread
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCResponse

from zengine_lsp.extensions.mcp.launch import Address, StdioCommand
from zengine_lsp.extensions.mcp.screening import screened_tools
from zengine_lsp.process.output import without_escapes
from zengine_lsp.process.supervisor import program as supervisor
from zengine_lsp.syntax.hosts import is_loopback
from zengine_lsp.system.programs import python_command

_CONNECT_SECONDS = 15
_SHOWN_LINES = 6
_SHOWN_CHARACTERS = 600

Streams = tuple[Any, Any]
"""To read and to write. The SDK does not export their types."""


class ServerChannel:
    """The way to one server, for one connection."""

    def __init__(self, target: StdioCommand | Address, on_closed: Callable[[], None]) -> None:
        self._target = target
        self._on_closed = on_closed
        self.skipped: dict[str, None] = {}
        """Why tools were left out of the listings, in order and once each."""
        self.last_words = ""
        """What a program said as it ended, or how an address refused. Known once it is closed."""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        async with AsyncExitStack() as stack:
            if isinstance(self._target, StdioCommand):
                incoming, outgoing = await self._start(self._target, stack)
            else:
                incoming, outgoing = await self._dial(self._target, stack)
            sending, screened = anyio.create_memory_object_stream[SessionMessage | Exception]()
            stack.enter_context(screened)
            tasks = await stack.enter_async_context(anyio.create_task_group())
            stack.callback(tasks.cancel_scope.cancel)

            async def relay() -> None:
                with sending, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    async for item in incoming:
                        await sending.send(self._screen(item))
                self._on_closed()

            tasks.start_soon(relay)
            yield screened, outgoing

    async def _start(self, program: StdioCommand, stack: AsyncExitStack) -> Streams:
        report = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        stack.enter_context(report)
        stack.callback(self._read_report, report)
        python, *options = python_command(supervisor.__name__)
        parameters = StdioServerParameters(
            command=python,
            args=[*options, *program.arguments],
            env=dict(program.environment),
            cwd=program.folder,
        )
        return await stack.enter_async_context(stdio_client(parameters, errlog=report))

    async def _dial(self, address: Address, stack: AsyncExitStack) -> Streams:
        # Loading the certificates is slow.
        client = await to_thread.run_sync(self._http_client, address)
        if urlsplit(address.url).path.rstrip("/").endswith("/sse"):
            older = sse_client(address.url, httpx_client_factory=lambda *_, **__: client)
            incoming, outgoing = await stack.enter_async_context(older)
            return incoming, outgoing
        await stack.enter_async_context(client)
        # A server sends an image as one event.
        streams = streamable_http_client(
            address.url, http_client=client, max_sse_event_size=supervisor.MOST_MESSAGE_BYTES
        )
        return await stack.enter_async_context(streams)

    def _http_client(self, address: Address) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=dict(address.headers),
            # Each request has a time limit of its own, and a stream of notifications has none.
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            # A proxy cannot reach this machine's loopback.
            trust_env=not is_loopback(urlsplit(address.url).hostname),
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK reports a refusal without its status, which is what tells the user the fix."""
        status = response.status_code
        if status in (401, 403):
            self.last_words = f"It answered HTTP {status}. Give it a valid token in its headers."
        elif response.request.method == "POST":
            self.last_words = f"It answered HTTP {status}. Check its url." if status >= 400 else ""

    def _read_report(self, report: IO[str]) -> None:
        report.seek(0)
        ending, _, errors = report.read().partition("\n")
        lines = [line.strip() for line in without_escapes(errors).splitlines() if line.strip()]
        said = " | ".join(lines[-_SHOWN_LINES:])[-_SHOWN_CHARACTERS:]
        self.last_words = f"{ending} Its last output: {said}".strip() if said else ending

    def _screen(self, item: SessionMessage | Exception) -> SessionMessage | Exception:
        if isinstance(item, SessionMessage) and isinstance(item.message, JSONRPCResponse):
            result = item.message.result
            if isinstance(result.get("tools"), list) and "content" not in result:
                result["tools"], skipped = screened_tools(result["tools"])
                self.skipped |= dict.fromkeys(skipped)
        return item
