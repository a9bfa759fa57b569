"""An agent's scope: its history, system text, tools and shell. A subagent is another agent."""

from collections.abc import Callable
from functools import partial

from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.history.clearing import ClearingAdvice
from zengine_lsp.engine.history.compactor import Compactor
from zengine_lsp.engine.hooks import Hooks
from zengine_lsp.engine.mcp_tools import McpTools
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.secrets.screening import Sender
from zengine_lsp.extensions.agents import AgentDefinition
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.process.shell import Shell
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.messages import ToolSpec
from zengine_lsp.protocol.tools import is_mcp, tool_info
from zengine_lsp.providers.port import Connection


class Agent:
    def __init__(
        self,
        chat: ChatContext,
        recorder: Recorder,
        system: str,
        cards: PendingCards,
        hooks: Hooks,
        shell: Shell,
        may_use: Callable[[str], bool] = lambda tool: True,
    ) -> None:
        self.chat = chat
        self.project = chat.project
        self.workspace = chat.workspace
        self.recorder = recorder
        """It holds the agent's history. The main agent's is the chat's own."""
        self.system = system
        self.cards = cards
        self.hooks = hooks
        self.shell = shell
        self.may_use = may_use
        self.offered: dict[str, ToolSpec] = {}
        """The tools that its requests describe. None is taken out, so prompt caches hold."""
        self.tool_names: set[str] = set()
        """All the tools that a step may name."""
        self.seen_texts: dict[str, str] = {}
        """The files that it read or wrote last, by digest. Typing since is told from them."""
        self.mcp = McpTools(chat.project.mcp, recorder, chat.permissions, self.offered, may_use)
        advice = ClearingAdvice(recorder, chat.advisers, chat.workspace) if self.is_main else None
        redacted = chat.screening.ledger.redacted
        self.compactor = Compactor(recorder, chat.folder, hooks, advice, redacted)

    @property
    def is_main(self) -> bool:
        return self.recorder is self.chat.recorder

    @property
    def state(self) -> ChatState:
        return self.recorder.state

    @property
    def settings(self) -> Settings:
        return self.chat.settings

    async def connect(self, is_steered: Callable[[], bool] = lambda: False) -> Connection:
        return await self.chat.connect(Sender(self.recorder, self.cards, is_steered))


def main_agent(chat: ChatContext) -> Agent:
    shell = Shell(chat.setup, chat.recorder.keys.redact)
    return Agent(chat, chat.recorder, prompt("system"), chat.cards, chat.hooks, shell)


def subagent(parent: Agent, definition: AgentDefinition, recorder: Recorder) -> Agent:
    return Agent(
        parent.chat,
        recorder,
        f"{prompt('subagent')}\n\n{definition.prompt}",
        parent.cards.labelled(f"Subagent {definition.name}"),
        parent.hooks.for_subagent(definition.guards),
        parent.shell.twin(),
        partial(_may_use, definition),
    )


def _may_use(definition: AgentDefinition, tool: str) -> bool:
    def is_among(names: tuple[str, ...]) -> bool:
        return any(name == tool or is_of_server(tool, name.removesuffix("__*")) for name in names)

    if tool_info(tool).main_agent_only or is_among(definition.disallowed_tools):
        return False
    if definition.tools is None:
        return True
    has_server = any(is_mcp(name) for name in definition.tools)
    return is_among(definition.tools) or (tool == "LoadMcpTools" and has_server)
