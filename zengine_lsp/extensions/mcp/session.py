"""One connection to a server, on the SDK. Importing it takes a second, so do that in a thread."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from typing import TypeVar

import anyio
import mcp_types as types
from anyio import to_thread
from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.session import ClientRequestContext
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from zengine_lsp import __version__
from zengine_lsp.extensions.mcp import answers
from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.elicitation import Elicitation
from zengine_lsp.extensions.mcp.launch import Launch, TimeLimits
from zengine_lsp.extensions.mcp.names import qualified_names
from zengine_lsp.extensions.mcp.oauth import explained
from zengine_lsp.extensions.mcp.offers import (
    LostError,
    McpAnswer,
    McpError,
    Offers,
    PromptArgument,
    RemotePrompt,
    RemoteResource,
    RemoteTool,
    SignInError,
)
from zengine_lsp.extensions.mcp.running_calls import RunningCall, RunningCalls, UnknownChatError
from zengine_lsp.extensions.mcp.transports import ServerChannel
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.copying import replace
from zengine_lsp.system.browser import open_in_browser

_MOST_PAGES = 50
_SECONDS_ON_A_PAGE = 600
_UNKNOWN_CHAT = (
    "The MCP server {server} asked a question that may be meant for another chat, so it was "
    "cancelled. It can ask here once no other chat is calling it, and is started afresh if need be."
)
_MISSED_QUESTION = (
    "[The server asked a question that may have been for another chat, so the user never saw it. "
    "If this call was cancelled for want of an answer, make it once more.]"
)
_LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)

Page = TypeVar("Page", bound=types.PaginatedResult)
Answer = TypeVar("Answer")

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
        self._limits: TimeLimits
        self._calls = RunningCalls()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Holds a session open until it is cancelled.

        A lost connection raises `McpError` with the cause.
        """
        target = await self._launch.target()
        self._line = ServerChannel(target, self._launch.tokens, self._calls, self._on_lost)
        self._limits = await self._launch.time_limits()
        self._client = Client(
            self._line.open(),
            client_info=types.Implementation(name="zengine", version=__version__),
            list_roots_callback=self._list_roots,
            elicitation_callback=self._elicit,
            message_handler=self._hear,
            validate_tool_results=False,
            cache=None,
        )
        seconds = self._limits.start
        try:
            with anyio.move_on_after(seconds) as starting:
                async with self._client, anyio.create_task_group() as tasks:
                    starting.deadline = float("inf")
                    tasks.start_soon(self._subscribe)
                    yield
                    tasks.cancel_scope.cancel()
        except Exception as error:
            raise self._failure(error) from error
        silence = f"It did not start in {seconds:g} s. Raise its timeout_secs. "
        reason = (silence if starting.cancelled_caught else "") + self._line.last_words
        raise McpError(reason.strip() or "It closed the connection.")

    def needs_replacing(self, chat_id: str) -> bool:
        return self._calls.needs_new_connection(chat_id)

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

    async def call(
        self, tool: str, values: JsonObject, show: Callable[[str], None], asker: Asker
    ) -> McpAnswer:
        call = self._new_call(asker)

        async def report(progress: float, total: float | None, message: str | None) -> None:
            call.note_progress()
            count = f"{progress:g}" if total is None else f"{progress:g} of {total:g}"
            show(f"{message or count}\n")

        result = await self._answer(
            call, lambda: self._client.call_tool(tool, values, progress_callback=report)
        )
        answer = await to_thread.run_sync(answers.tool_answer, result)
        notes = [_MISSED_QUESTION] if call.missed_a_question else []
        return replace(answer, parts=(*answer.parts, *notes))

    async def prompt(self, name: str, values: dict[str, str], asker: Asker) -> str:
        call = self._new_call(asker)
        result = await self._answer(call, lambda: self._client.get_prompt(name, values))
        return answers.prompt_text(result.messages)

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

    async def read(self, uri: str, asker: Asker) -> McpAnswer:
        result = await self._answer(self._new_call(asker), lambda: self._client.read_resource(uri))
        return await to_thread.run_sync(answers.resource_answer, result)

    async def _lists_a_resource(self) -> bool:
        """Many servers declare resources and have none, which would cost each request two tools."""
        with suppress(McpError), self._listing():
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
        with self._listing():
            pages = [await listing()]
            while pages[-1].next_cursor and len(pages) < _MOST_PAGES:
                pages.append(await listing(cursor=pages[-1].next_cursor))
        return pages

    def _new_call(self, asker: Asker) -> RunningCall:
        return RunningCall(asker, self._limits.call, self._limits.call_with_progress)

    async def _answer(self, call: RunningCall, send: Callable[[], Awaitable[Answer]]) -> Answer:
        with self._explaining(self._limits.call), self._calls.running(call):
            try:
                return await send()
            except MCPError as error:
                if error.code != types.URL_ELICITATION_REQUIRED:
                    raise
                # The server has done nothing, and wants the request again after a visit.
                for page in _pages_named_by(error):
                    with call.paused():
                        visit = await (await self._elicitation(call)).visit(page, waits=True)
                    if visit.action != "accept":
                        raise
            return await send()

    async def _elicit(
        self, context: ClientRequestContext, params: types.ElicitRequestParams
    ) -> types.ElicitResult:
        try:
            calls = self._calls.that_may_be_asking(context.request_id)
        except UnknownChatError as error:
            for asker in error.askers:
                asker.warn(_UNKNOWN_CHAT.format(server=self._launch.name))
            return types.ElicitResult(action="cancel")
        if not calls:
            return types.ElicitResult(action="cancel")
        with anyio.CancelScope() as question, ExitStack() as pauses:
            for call in calls:
                call.questions.add(question)
                pauses.enter_context(call.paused())
            elicitation = await self._elicitation(calls[-1])
            if isinstance(params, types.ElicitRequestFormParams):
                return await elicitation.fill_in(params)
            # Before the protocol of 2026, it is the server that waits while the user is there.
            waits = self._client.protocol_version in MODERN_PROTOCOL_VERSIONS
            visit = await elicitation.visit(params, waits)
            pauses.close()
            for call in calls if visit.action == "accept" and not waits else ():
                call.allow(_SECONDS_ON_A_PAGE)
            return visit
        return types.ElicitResult(action="cancel")

    async def _elicitation(self, call: RunningCall) -> Elicitation:
        environment = (await self._launch.inherit()).environment
        name = self._launch.name
        return Elicitation(name, call.asker, lambda url: open_in_browser(url, environment))

    def _failure(self, error: BaseException) -> McpError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return SignInError(self._launch.name, error.challenge)
        if isinstance(error, SignInError):
            return error
        if isinstance(error, OAuthError):
            return McpError(explained(error))
        if isinstance(error, McpError):
            # One that has no cause is about our own side, such as a headers helper.
            return McpError((error.__cause__ and self._line.last_words) or str(error))
        cause = str(error).rstrip(".") or type(error).__name__
        return McpError(self._line.last_words or f"The connection failed: {cause}.")

    @contextmanager
    def _listing(self) -> Iterator[None]:
        with self._explaining(self._limits.start), anyio.fail_after(self._limits.start):
            yield

    @contextmanager
    def _explaining(self, seconds: float) -> Iterator[None]:
        server = f"The MCP server {self._launch.name}"
        try:
            yield
        except AuthorizationRequiredError as error:
            raise SignInError(self._launch.name, error.challenge) from error
        except OAuthError as error:
            raise McpError(f"{server} could not be signed in to. {explained(error)}") from error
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
        with suppress(
            ListenNotSupportedError, SubscriptionLost, MCPError, OAuthError, TimeoutError
        ):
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


def _pages_named_by(error: MCPError) -> list[types.ElicitRequestURLParams]:
    return types.ElicitationRequiredErrorData.model_validate(error.data).elicitations
