"""One connection to a server, on the SDK. Importing it takes a second, so do that in a thread."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypeVar

import anyio
import mcp_types as types
from anyio import to_thread
from mcp import Client
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from zengine_lsp import __version__
from zengine_lsp.extensions.mcp import answers
from zengine_lsp.extensions.mcp.launch import Launch
from zengine_lsp.extensions.mcp.names import qualified_names
from zengine_lsp.extensions.mcp.offers import (
    LostError,
    McpAnswer,
    McpError,
    Offers,
    PromptArgument,
    RemotePrompt,
    RemoteResource,
    RemoteTool,
)
from zengine_lsp.extensions.mcp.transports import ServerChannel
from zengine_lsp.protocol.base import JsonObject

_MOST_PAGES = 50
_SHORTEST_START_SECONDS = 30
_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)

Page = TypeVar("Page", bound=types.PaginatedResult)

# The SDK logs a traceback for each stray line of a server. What matters is in the server's state.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class McpSession:
    """Every request has the server's time limit, and raises `McpError`."""

    def __init__(
        self, launch: Launch, on_change: Callable[[], None], on_lost: Callable[[], None]
    ) -> None:
        self._launch = launch
        self._on_change = on_change
        self._on_lost = on_lost
        self._line: ServerChannel
        self._client: Client

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Holds a session open until it is cancelled.

        A lost connection raises `McpError` with the cause.
        """
        self._line = ServerChannel(await self._launch.target(), self._on_lost)
        self._client = Client(
            self._line.open(),
            client_info=types.Implementation(name="zengine", version=__version__),
            list_roots_callback=self._list_roots,
            message_handler=self._hear,
            validate_tool_results=False,
            cache=None,
        )
        seconds = max(self._launch.settings.timeout_secs, _SHORTEST_START_SECONDS)
        try:
            with anyio.move_on_after(seconds) as starting:
                async with self._client, anyio.create_task_group() as tasks:
                    starting.deadline = float("inf")
                    tasks.start_soon(self._subscribe)
                    yield
                    tasks.cancel_scope.cancel()
        except Exception as error:
            raise McpError(self._line.last_words or _cause(error)) from error
        silence = f"It did not start in {seconds:g} s. Raise its timeout_secs. "
        reason = (silence if starting.cancelled_caught else "") + self._line.last_words
        raise McpError(reason.strip() or "It closed the connection.")

    async def offers(self) -> Offers:
        capabilities = self._client.server_capabilities
        self._line.skipped.clear()
        tools = await self._tools() if capabilities.tools is not None else ()
        prompts: tuple[RemotePrompt, ...] = ()
        skipped = list(self._line.skipped)
        try:
            prompts = await self._prompts() if capabilities.prompts is not None else ()
        except McpError as error:
            skipped.append(f"Its prompts are left out. {error}")
        instructions = (self._client.instructions or "").strip()
        has_resources = capabilities.resources is not None and await self._lists_a_resource()
        return Offers(tools, prompts, has_resources, instructions, tuple(skipped))

    async def call(self, tool: str, values: JsonObject, show: Callable[[str], None]) -> McpAnswer:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g}" if total is None else f"{progress:g} of {total:g}"
            show(f"{message or count}\n")

        with self._asking():
            result = await self._client.call_tool(tool, values, progress_callback=report)
        return await to_thread.run_sync(answers.tool_answer, result)

    async def prompt(self, name: str, values: dict[str, str]) -> str:
        with self._asking():
            return answers.prompt_text((await self._client.get_prompt(name, values)).messages)

    async def resources(self) -> list[RemoteResource]:
        found = [
            RemoteResource(str(each.uri), each.name, each.description or "")
            for page in await self._pages(self._client.list_resources)
            for each in page.resources
        ]
        # Many servers that have resources know nothing of templates.
        with suppress(McpError):
            found += [
                RemoteResource(each.uri_template, each.name, each.description or "")
                for page in await self._pages(self._client.list_resource_templates)
                for each in page.resource_templates
            ]
        return found

    async def read(self, uri: str) -> McpAnswer:
        with self._asking():
            result = await self._client.read_resource(uri)
        return await to_thread.run_sync(answers.resource_answer, result)

    async def _lists_a_resource(self) -> bool:
        """Many servers declare resources and have none, which would cost each request two tools."""
        with suppress(McpError), self._asking():
            if (await self._client.list_resources()).resources:
                return True
            return bool((await self._client.list_resource_templates()).resource_templates)
        return False

    async def _tools(self) -> tuple[RemoteTool, ...]:
        pages = await self._pages(self._client.list_tools)
        listed = {tool.name: tool for page in pages for tool in page.tools}
        names = qualified_names(self._launch.prefix, listed)
        return tuple(
            RemoteTool(
                name=names[tool.name],
                server=self._launch.name,
                own_name=tool.name,
                description=tool.description or "",
                schema=tool.input_schema,
                read_only=bool(tool.annotations and tool.annotations.read_only_hint),
                open_world=bool(tool.annotations and tool.annotations.open_world_hint),
            )
            for tool in listed.values()
        )

    async def _prompts(self) -> tuple[RemotePrompt, ...]:
        pages = await self._pages(self._client.list_prompts)
        listed = {prompt.name: prompt for page in pages for prompt in page.prompts}
        names = qualified_names(self._launch.prefix, listed)
        return tuple(
            RemotePrompt(
                name=names[prompt.name],
                server=self._launch.name,
                own_name=prompt.name,
                description=prompt.description or "",
                arguments=tuple(
                    PromptArgument(each.name, bool(each.required))
                    for each in prompt.arguments or ()
                ),
            )
            for prompt in listed.values()
        )

    async def _pages(self, listing: Callable[..., Awaitable[Page]]) -> list[Page]:
        with self._asking(at_least=_SHORTEST_START_SECONDS):
            pages = [await listing()]
            while pages[-1].next_cursor and len(pages) < _MOST_PAGES:
                pages.append(await listing(cursor=pages[-1].next_cursor))
        return pages

    @contextmanager
    def _asking(self, at_least: float = 0) -> Iterator[None]:
        server = f"The MCP server {self._launch.name}"
        seconds = max(self._launch.settings.timeout_secs, at_least)
        try:
            with anyio.fail_after(seconds):
                yield
        except TimeoutError:
            advice = "If it needs longer, raise its timeout_secs."
            raise McpError(f"{server} did not answer in {seconds:g} s. {advice}") from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._on_lost()
            raise LostError(may_have_run=isinstance(error, ConnectionClosedError)) from error
        except ValidationError as error:
            raise McpError(f"{server} sent an answer that is not valid MCP.") from error
        except (MCPError, RuntimeError) as error:
            raise McpError(f"{server} answered: {error}") from error

    async def _subscribe(self) -> None:
        """From the protocol of 2026 on, a server tells of changes only to those who ask."""
        capabilities = self._client.server_capabilities
        lists = (capabilities.tools, capabilities.prompts, capabilities.resources)
        if not any(each and each.list_changed for each in lists):
            return
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError, TimeoutError):
            async with self._client.listen(
                tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
            ) as changes:
                async for _ in changes:
                    self._on_change()

    async def _hear(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self._on_change()

    async def _list_roots(self, context: object) -> types.ListRootsResult:
        roots = [{"uri": root.as_uri(), "name": root.name} for root in self._launch.roots]
        return types.ListRootsResult.model_validate({"roots": roots})


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, McpError):
        return str(error)
    return f"The connection failed: {str(error).rstrip('.') or type(error).__name__}."
