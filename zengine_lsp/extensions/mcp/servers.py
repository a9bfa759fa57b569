"""The MCP servers of one process. All chats share them."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from zengine_lsp.config.extension_settings import McpServer
from zengine_lsp.extensions.mcp import signing_in
from zengine_lsp.extensions.mcp.asker import NOBODY, Asker
from zengine_lsp.extensions.mcp.launch import Inherited, Launch
from zengine_lsp.extensions.mcp.link import Link, Outcome
from zengine_lsp.extensions.mcp.names import server_prefixes
from zengine_lsp.extensions.mcp.offers import (
    LostError,
    McpAnswer,
    McpError,
    Offers,
    RemotePrompt,
    RemoteResource,
    RemoteTool,
    ServerState,
    SignInError,
)
from zengine_lsp.extensions.mcp.prompt_arguments import prompt_arguments
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.protocol.base import JsonObject

if TYPE_CHECKING:
    from zengine_lsp.extensions.mcp.session import McpSession


class McpServers:
    """All configured servers. A method that sends a request may raise `McpError`."""

    def __init__(self, tasks: TaskGroup, tokens: TokenStore) -> None:
        """Servers run in `tasks`, from the first `configure` until `close`."""
        self._links: dict[str, Link] = {}
        self._tasks: TaskGroup | None = tasks
        self._tokens = tokens
        self._sign_ins: dict[str, tuple[anyio.CancelScope, anyio.Event]] = {}

    def close(self) -> None:
        self._tasks = None
        for link in self._links.values():
            link.stop()

    def configure(
        self,
        servers: Mapping[str, McpServer],
        roots: tuple[Path, ...],
        inherit: Callable[[], Awaitable[Inherited]],
        is_trusted: bool = True,
    ) -> None:
        """Start, restart and stop servers in the background. Those that are unchanged run on."""
        for name in self._links.keys() - servers.keys():
            self._links.pop(name).stop()
        for name, prefix in server_prefixes(servers).items():
            server = servers[name]
            # An address is not connected again only because the project becomes trusted.
            is_free = is_trusted or bool(server.url)
            launch = Launch(name, prefix, server, roots, inherit, self._tokens, is_free)
            if name not in self._links or self._links[name].launch != launch:
                self._start(launch, Offers())

    @property
    def states(self) -> tuple[ServerState, ...]:
        return tuple(self._links[name].state for name in sorted(self._links))

    def prefix(self, name: str) -> str:
        """`mcp__name`, as rules write the server."""
        return self._link(name).launch.prefix

    @property
    def tools(self) -> dict[str, RemoteTool]:
        """By name. A server that was lost keeps its tools, since a call starts it again."""
        return {tool.name: tool for state in self.states for tool in state.offers.tools}

    @property
    def prompts(self) -> tuple[RemotePrompt, ...]:
        running = (state for state in self.states if state.phase == "ready")
        return tuple(prompt for state in running for prompt in state.offers.prompts)

    async def ready(self, seconds: float) -> None:
        """Wait until no server is starting, for at most this long."""
        with anyio.move_on_after(seconds):
            for link in list(self._links.values()):
                await link.settled.wait()

    async def catch_up(self) -> None:
        """Wait for lists that are on their way, but not again and again for a slow server."""
        for link in list(self._links.values()):
            if link.state.phase == "signedOut" and link.tokens_as_of != self._tokens.last_change:
                self._restart(link)
        for link in list(self._links.values()):
            if not link.settled.is_set():
                with anyio.CancelScope(deadline=link.due):
                    await link.settled.wait()

    def state(self, name: str) -> ServerState:
        return self._link(name).state

    def reconnect(self, name: str) -> None:
        """Start a server afresh, in the background."""
        self._restart(self._link(name))

    async def settled(self, name: str) -> ServerState:
        """The state of a server, once it has started or failed."""
        link = self._link(name)
        await link.settled.wait()
        return link.state

    async def sign_in(self, name: str, asker: Asker) -> ServerState:
        """Sign in through the browser, and start the server afresh."""
        await self._authorize(name, asker)
        self.reconnect(name)
        return await self.settled(name)

    async def sign_out(self, name: str) -> str:
        """Returns what came of it, for the user."""
        account = await signing_in.account_of(self._link(name).launch)
        outcome = await account.sign_out()
        self._start(self._link(name).launch, Offers())
        return f"Signed out of {name}. {outcome}"

    async def call(
        self,
        tool: RemoteTool,
        values: JsonObject,
        progress: Callable[[str], None],
        asker: Asker = NOBODY,
    ) -> McpAnswer:
        return await self._ask(
            tool.server, lambda session: session.call(tool.own_name, values, progress, asker), asker
        )

    async def prompt_text(self, prompt: RemotePrompt, arguments: str, asker: Asker) -> str:
        """The prompt as one request. `arguments` is what the user typed after its command."""
        values = prompt_arguments(prompt, arguments)
        return await self._ask(
            prompt.server, lambda session: session.prompt(prompt.own_name, values, asker), asker
        )

    async def resources(self, server: str, asker: Asker) -> list[RemoteResource]:
        return await self._ask(server, lambda session: session.resources(), asker)

    async def read(self, server: str, uri: str, asker: Asker) -> McpAnswer:
        return await self._ask(server, lambda session: session.read(uri, asker), asker)

    async def _ask(
        self, name: str, request: Callable[["McpSession"], Awaitable[Outcome]], asker: Asker
    ) -> Outcome:
        """If the server wants a sign-in first, the user is offered one, once."""
        if self._link(name).needs_replacing(asker.chat_id):
            self.reconnect(name)
        try:
            return await self._send(name, request)
        except SignInError as error:
            actions = signing_in.SIGN_IN, signing_in.NOT_NOW
            answer = await asker.put(f"Sign in to {name}?", signing_in.WHY_SIGN_IN, *actions)
            if answer is None or answer.action != signing_in.SIGN_IN.id:
                raise McpError(f"The MCP server {name} refused. Tell the user: {error}") from error
        await self._authorize(name, asker)
        if self._link(name).is_lost:
            self.reconnect(name)
        return await self._send(name, request)

    async def _authorize(self, name: str, asker: Asker) -> None:
        """It takes the place of a sign-in that is under way, which may hold the port."""
        await self.settled(name)
        while (earlier := self._sign_ins.get(name)) is not None:
            earlier[0].cancel()
            await earlier[1].wait()
        link = self._link(name)
        scope, over = self._sign_ins[name] = anyio.CancelScope(), anyio.Event()
        try:
            with scope:
                challenge = link.refusal.challenge if link.refusal else None
                return await signing_in.sign_in(link.launch, challenge, asker)
            raise McpError("Another was started.")
        except McpError as error:
            raise McpError(f"The sign-in to {name} did not finish. {error}") from error
        finally:
            del self._sign_ins[name]
            over.set()

    async def _send(
        self, name: str, request: Callable[["McpSession"], Awaitable[Outcome]]
    ) -> Outcome:
        link = self._link(name)
        try:
            return await link.ask(request)
        except LostError as error:
            if error.may_have_run or not link.has_worked:
                raise _explained(link, error) from error
        # The request never reached a server that used to work, so it is safe to make again.
        link = self._restart(link) if self._links.get(name) is link else self._link(name)
        try:
            return await link.ask(request)
        except LostError as error:
            raise _explained(link, error) from error

    def _link(self, name: str) -> Link:
        if name not in self._links:
            known = ", ".join(sorted(self._links)) or "none"
            raise McpError(f"There is no MCP server named {name}. The servers are: {known}.")
        return self._links[name]

    def _restart(self, link: Link) -> Link:
        self._start(link.launch, link.state.offers)
        return self._links[link.launch.name]

    def _start(self, launch: Launch, offers: Offers) -> None:
        if self._tasks is None:
            return
        earlier = self._links.get(launch.name)
        if earlier is not None:
            earlier.stop()
        link = self._links[launch.name] = Link(launch, offers)
        self._tasks.start_soon(link.run, earlier)


def _explained(link: Link, error: LostError) -> McpError:
    if link.state.phase == "signedOut" and link.refusal and not error.may_have_run:
        return link.refusal
    name, problem = link.launch.name, link.state.problem or "It is disabled."
    if error.may_have_run:
        return McpError(
            f"The MCP server {name} stopped during the call, which may have taken effect. "
            f"The next call starts it again. {problem}"
        )
    return McpError(
        f"The MCP server {name} is not running. The user can try /mcp reconnect {name}. {problem}"
    )
