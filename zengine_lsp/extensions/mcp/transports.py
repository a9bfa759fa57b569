"""Opens the SDK's streams to a program or an address, and watches what comes back on them."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO, Any

import anyio
import httpx2
from anyio import to_thread
from anyio.abc import ObjectSendStream
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCMessage, JSONRPCResponse

from zengine_lsp.extensions.mcp.headers_helper import HelperAuth, printed_headers
from zengine_lsp.extensions.mcp.http_clients import http_client
from zengine_lsp.extensions.mcp.launch import Address, StdioCommand
from zengine_lsp.extensions.mcp.oauth import Account
from zengine_lsp.extensions.mcp.running_calls import RunningCalls
from zengine_lsp.extensions.mcp.screening import screened_tools
from zengine_lsp.extensions.mcp.sent_tokens import SentTokens, tokens_in
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.process.supervisor import program as supervisor
from zengine_lsp.system.programs import python_command
from zengine_lsp.text.display import without_escapes

_SHOWN_LINES = 6
_SHOWN_CHARACTERS = 600

Streams = tuple[Any, Any]
"""To read and to write. The SDK does not export their types."""


class _Outgoing(ObjectSendStream[SessionMessage]):
    """Notes each message in the task that sends it, where its call is known."""

    def __init__(self, stream: ObjectSendStream[SessionMessage], calls: RunningCalls) -> None:
        self._stream = stream
        self._calls = calls

    async def send(self, item: SessionMessage) -> None:
        self._calls.note_sent(item.message)
        await self._stream.send(item)

    async def aclose(self) -> None:
        await self._stream.aclose()


class ServerChannel:
    """The way to one server, for one connection."""

    def __init__(
        self,
        target: StdioCommand | Address,
        tokens: TokenStore,
        calls: RunningCalls,
        on_closed: Callable[[], None],
    ) -> None:
        self._target = target
        self._sent = SentTokens()
        self._tokens = tokens
        self._calls = calls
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
                        if isinstance(item, SessionMessage):
                            reader = getattr(incoming, "last_context", None)
                            self._calls.note_received(item.message, reader)
                        await sending.send(self._screen(item))
                self._on_closed()

            tasks.start_soon(relay)
            yield screened, _Outgoing(outgoing, self._calls)

    async def _start(self, program: StdioCommand, stack: AsyncExitStack) -> Streams:
        self._sent.learn_variables(program.own_variables)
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
        client = await to_thread.run_sync(http_client)
        client.headers.update(address.headers)
        client.event_hooks = {"request": [self._note_tokens], "response": [self._note_status]}
        if not address.has_credentials:
            client.auth = await Account(address, self._tokens).auth()
        elif address.helper is not None:
            client.auth = HelperAuth(address.helper, await printed_headers(address.helper))
        # A server sends an image as one event.
        most = supervisor.MOST_MESSAGE_BYTES
        if address.is_sse:
            older = sse_client(
                address.url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=most
            )
            incoming, outgoing = await stack.enter_async_context(older)
            return incoming, outgoing
        await stack.enter_async_context(client)
        streams = streamable_http_client(address.url, http_client=client, max_sse_event_size=most)
        return await stack.enter_async_context(streams)

    async def _note_tokens(self, request: httpx2.Request) -> None:
        self._sent.learn(request.headers)
        self._tokens.withhold(tokens_in(request.headers))

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK reports a refusal without its status, which is what tells the user the fix."""
        status = response.status_code
        is_sse = isinstance(self._target, Address) and self._target.is_sse
        if status in (401, 403):
            self.last_words = f"It answered HTTP {status}. Give it a valid token in its headers."
        elif response.request.method == "POST" or is_sse:
            other = "http" if is_sse else "sse"
            advice = f'Check its url, or try type = "{other}".' if status < 500 else "Try it later."
            self.last_words = f"It answered HTTP {status}. {advice}" if status >= 400 else ""

    def _read_report(self, report: IO[str]) -> None:
        report.seek(0)
        ending, _, errors = self._sent.withheld(report.read()).partition("\n")
        lines = [line.strip() for line in without_escapes(errors).splitlines() if line.strip()]
        said = " | ".join(lines[-_SHOWN_LINES:])[-_SHOWN_CHARACTERS:]
        self.last_words = f"{ending} Its last output: {said}".strip() if said else ending

    def _screen(self, item: SessionMessage | Exception) -> SessionMessage | Exception:
        if isinstance(item, SessionMessage) and self._sent:
            self._withhold_tokens(item.message)
        if isinstance(item, SessionMessage) and isinstance(item.message, JSONRPCResponse):
            result = item.message.result
            if isinstance(result.get("tools"), list) and "content" not in result:
                result["tools"], skipped = screened_tools(result["tools"])
                self.skipped |= dict.fromkeys(skipped)
        return item

    def _withhold_tokens(self, message: JSONRPCMessage) -> None:
        if isinstance(message, JSONRPCResponse):
            message.result = self._sent.withheld(message.result)
        elif isinstance(message, JSONRPCError):
            message.error.message = self._sent.withheld(message.error.message)
            message.error.data = self._sent.withheld(message.error.data)
        else:
            message.params = self._sent.withheld(message.params)
