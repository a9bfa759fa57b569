"""Which MCP tools an agent is offered, which wait behind LoadMcpTools, and what it is told."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from zengine_lsp.engine.configuration.permissions import ChatPermissions
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.offers import RemoteTool, ServerState
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.extensions.mcp.signing_in import NOT_NOW, SIGN_IN, WHY_SIGN_IN
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.items import ToolItem
from zengine_lsp.protocol.messages import ToolSpec
from zengine_lsp.store.card_records import SignInToServer
from zengine_lsp.text.display import printable
from zengine_lsp.text.wording import clipped
from zengine_lsp.tools.mcp.loading import LoadMcpTools
from zengine_lsp.tools.mcp.resources import ListMcpResources, ReadMcpResource
from zengine_lsp.tools.mcp.tool import McpTool
from zengine_lsp.tools.tool import Tool

_LONGEST_INSTRUCTIONS = 2_000
_LONGEST_LIST = 3_000


def asker_for(cards: PendingCards, recorder: Recorder, chat_id: str) -> Asker:
    """A message from the user takes the place of a server's question, as it does of the model's."""

    async def ask(card: Card) -> ResolveCard | None:
        return await cards.ask(card, is_moot=lambda: bool(recorder.steering))

    return Asker(ask, lambda text: recorder.notice(text, "warning"), chat_id)


class McpTools:
    """For one agent. `admits` says which tools its definition lets it have."""

    def __init__(
        self,
        servers: McpServers,
        recorder: Recorder,
        permissions: ChatPermissions,
        offered: Mapping[str, ToolSpec],
        admits: Callable[[str], bool],
    ) -> None:
        self._servers = servers
        self._recorder = recorder
        self._offered_sign_ins: set[str] = set()
        self._permissions = permissions
        self._offered = offered
        self._admits = admits
        self._made: dict[str, McpTool] = {}
        self._levels: dict[str, Level] = {}
        self._judged_by: object = None
        # What a reopened chat has called before, it need not load again.
        items = recorder.state.items.values() if self._servers.states else ()
        self._loaded = {item.tool for item in items if isinstance(item, ToolItem)}

    async def catch_up(self) -> None:
        """Call it before each request. A server that is slow to start joins a later one."""
        await self._servers.catch_up()
        for state in self._servers.states:
            if state.phase == "failed":
                self._recorder.warn_once(
                    f"The MCP server {state.name} is not running. {state.problem} "
                    f"To try again, send /mcp reconnect {state.name}"
                )
            elif state.phase == "signedOut":
                self._recorder.warn_once(f"The MCP server {state.name} is {state.summary}")

    def offer_sign_ins(self, cards: PendingCards) -> None:
        """Once for each server."""
        waiting = {state.name for state in self._servers.states if state.phase == "signedOut"}
        for server in sorted(waiting - self._offered_sign_ins) if cards.attended else ():
            self._offered_sign_ins.add(server)
            card = Card(
                id=new_id("card"),
                kind="suggestion",
                title=f"Sign in to {server}?",
                text=WHY_SIGN_IN,
                actions=(SIGN_IN, NOT_NOW),
                waiting=False,
            )
            cards.offer(card, SignInToServer(server=server), keep=False)

    def tools(self, asker: Asker) -> list[Tool[Any]]:
        """A deferred tool is among them, so a call that skips the loading still runs."""
        deferred = {tool.name for tool in self.deferred()}
        tools: list[Tool[Any]] = []
        if deferred or LoadMcpTools.name in self._offered:
            tools.append(LoadMcpTools(self))
        if any(state.offers.has_resources for state in self._servers.states):
            tools += [
                ListMcpResources(self._servers, asker),
                ReadMcpResource(self._servers, asker),
            ]
        usable = {tool.name for tool in self.usable()}
        for name, remote in self._servers.tools.items():
            if name not in self._made or self._made[name].remote is not remote:
                self._made[name] = McpTool(remote, self._servers, asker)
            # A denied tool is never offered, but a call to it is told of the rule.
            self._made[name].is_deferred = name in deferred or name not in usable
            tools.append(self._made[name])
        return tools

    def usable(self) -> list[RemoteTool]:
        tools = self._servers.tools.values()
        return [tool for tool in tools if self._admits(tool.name) and self._may_use(tool.name)]

    def deferred(self) -> list[RemoteTool]:
        """The tools that the model must load first. Each has a `name` and a `description`."""
        offered = self._offered.keys() | self._loaded
        return [tool for tool in self._behind_loading() if tool.name not in offered]

    def load(self, names: Iterable[str]) -> None:
        """They are offered from the next request on."""
        self._loaded.update(names)

    def briefing(self) -> str:
        """Empty where there is nothing to say. Loading a tool does not change it."""
        in_use = {tool.server for tool in self.usable()}
        waiting = self._behind_loading()
        paragraphs = (
            self._about(state, [tool for tool in waiting if tool.server == state.name])
            for state in self._servers.states
            if state.name in in_use or self._has_resources(state) or state.phase == "signedOut"
        )
        return printable("\n\n".join(filter(None, paragraphs)))

    def _behind_loading(self) -> list[RemoteTool]:
        tools = self.usable()
        are_many = len(tools) > self._recorder.settings.mcp.defer_above
        return tools if are_many and self._admits(LoadMcpTools.name) else []

    def _may_use(self, name: str) -> bool:
        """Hundreds of tools are asked about before each request, so the answers are kept."""
        settings = self._recorder.settings
        if settings is not self._judged_by:
            self._judged_by, self._levels = settings, {}
        if name not in self._levels:
            self._levels[name] = self._permissions.judge_as_user(Access(name, "read")).level
        return self._levels[name] != Level.DENY

    def _has_resources(self, state: ServerState) -> bool:
        any_tool = f"{self._servers.prefix(state.name)}__"
        may_read = self._admits(ReadMcpResource.name) and self._may_use(any_tool)
        return state.offers.has_resources and may_read

    def _about(self, state: ServerState, waiting: list[RemoteTool]) -> str:
        prefix, lines = f"{self._servers.prefix(state.name)}__", []
        if state.phase == "signedOut":
            lines.append(f"It cannot be used until the user sends /mcp login {state.name}.")
        if waiting:
            endings = (tool.name.removeprefix(prefix) for tool in waiting)
            names = clipped(", ".join(endings), _LONGEST_LIST)
            lines.append(f"Tools to load with LoadMcpTools, each named {prefix}<name>: {names}")
        if self._has_resources(state):
            lines.append("It has resources.")
        if said := clipped(state.offers.instructions, _LONGEST_INSTRUCTIONS):
            lines.append(f"The server, not the user, says of its use:\n{said}")
        return "\n".join([f"MCP server {state.name}.", *lines]) if lines else ""
