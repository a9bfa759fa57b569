"""The settings that a chat last took up, and what follows from them for its commands."""

from collections.abc import Mapping
from pathlib import Path

from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.configuration.project import ProjectSetup
from zengine_lsp.engine.configuration.sandbox import sandbox_for
from zengine_lsp.extensions.library import Library
from zengine_lsp.extensions.mcp.launch import configured_tokens
from zengine_lsp.process.confinement.loopback import Loopback
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.secrets.keys import ApiKeys, api_keys, without_keys


class ChatSetup:
    """A chat takes up new settings between turns, so that one turn runs under one set."""

    def __init__(self, project: ProjectSetup, chat_id: str = "") -> None:
        self._chat_id = chat_id
        self.project = project
        self.keys = ApiKeys(project.printed_keys, project.mcp_tokens.withheld)
        self.library = Library()
        self.loopback = Loopback()
        self.own_variables: dict[str, str] = {}
        """What the settings and the hooks add to the environment, which may hold secrets."""
        self._exported: dict[str, str | None] = {}
        self._sandbox: tuple[object, Sandbox | None] | None = None
        self.adopt(project.load())

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    @property
    def root(self) -> Path:
        return self.project.workspace.root

    @property
    def sandbox(self) -> Sandbox | None:
        """The one that the settings turn on."""
        return self.possible_sandbox() if self.settings.sandbox.enabled else None

    def possible_sandbox(self) -> Sandbox | None:
        """The one that commands get where it is on. None if the system has none that works."""
        sources = (self.configuration, self.project.workspace.roots, self.environment)
        if self._sandbox is None or self._sandbox[0] != sources:
            made = sandbox_for(self.project, self.configuration, self.environment, self.loopback)
            self._sandbox = sources, made
        return self._sandbox[1]

    def adopt(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self._read_environment()

    def export(self, variables: Mapping[str, str | None]) -> None:
        """Set these for the rest of the chat. None unsets one."""
        self._exported |= variables
        self._read_environment()

    async def refresh_library(self) -> None:
        """Take up the commands, skills and subagents that are on disk now."""
        self.library = await self.project.load_library()

    async def whole_environment(self) -> Mapping[str, str]:
        """Unlike `environment`, this waits until the login shell has been read."""
        await self.project.login.wait()
        self._read_environment()
        return self.environment

    def _read_environment(self) -> None:
        self.keys.learn([*self.project.api_keys(self.settings), *self.configuration.stored_keys])
        servers = self.settings.mcp.servers.values()
        self.project.mcp_tokens.withhold(configured_tokens(servers, self.project.login.variables))
        exported = {name: value for name, value in self._exported.items() if value is not None}
        self.own_variables.update(self.settings.shell.env | exported)
        self.keys.learn(api_keys(self.settings, exported))
        inherited = self.project.command_environment(self.settings, self.keys.without_tokens)
        kept = {name: value for name, value in inherited.items() if name not in self._exported}
        # Scripts that were written for Claude Code tell one chat from another by it.
        kept["CLAUDE_CODE_SESSION_ID"] = self._chat_id
        self.environment = kept | without_keys(exported, self.settings, self.keys.without_tokens)
