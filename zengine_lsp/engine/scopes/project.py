"""What all chats of one process share: the workspace, its index and the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import anyio

from zengine_lsp.config.folders import Folders, find_folders
from zengine_lsp.config.loading import Configuration, load_configuration
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.config.settings import ModelSettings, ProviderSettings, Settings
from zengine_lsp.decisions.catalog import is_any_in_use
from zengine_lsp.decisions.service import DecisionService
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.checks.diagnostics import Diagnostics
from zengine_lsp.engine.scopes.client import ClientUi
from zengine_lsp.extensions.mcp.launch import Inherited
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.index.index import WorkspaceIndex
from zengine_lsp.policy.permissions import Permissions, build_permissions, may_search
from zengine_lsp.process.login_shell import LoginShell
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.port import Connection
from zengine_lsp.secrets.keys import api_keys, without_keys
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.workspace import Workspace

_SECONDS_TO_GET_READY = 15


class Connections:
    """Finds the model once for each set of settings. A failed search is made again."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._found: dict[tuple[ProviderSettings, ModelSettings], Connection] = {}
        self._searching = anyio.Lock()
        self.chosen: Connection | None = None
        """Used in place of any search."""

    async def get(self, settings: Settings) -> Connection:
        """Raises `UserError` when there is no model."""
        if self.chosen is not None:
            return self.chosen
        key = (settings.provider, settings.model)
        async with self._searching:
            if key not in self._found:
                self._found[key] = await connect(settings, self._environment)
        return self._found[key]

    async def aclose(self) -> None:
        for connection in self._found.values():
            await connection.aclose()


@dataclass(frozen=True)
class _ReadFilter:
    """Equal for equal rules, which is how the index knows that its verdicts still hold."""

    permissions: Permissions

    def __call__(self, path: Path) -> bool:
        return may_search(path, self.permissions)


@dataclass
class Host:
    workspace: Workspace
    environment: Mapping[str, str]
    attended: bool = True
    """Someone is there to answer a card."""
    restricted: bool = False
    """The editor does not trust the workspace."""
    ends_with_turn: bool = False
    """The process does, so no later turn can take up what this one leaves running."""
    allow_late_steps: bool = False
    max_iterations: int | None = None
    """Overrides `runtime.max_iterations`."""
    folders: Folders = field(init=False)
    connections: Connections = field(init=False)
    index: WorkspaceIndex = field(init=False)
    findings: Diagnostics = field(init=False, default_factory=Diagnostics)
    background: Background = field(init=False, default_factory=Background)
    """Work that ends with the process."""
    login: LoginShell = field(init=False)
    decisions: DecisionService = field(init=False)
    checkpoints: Checkpoints = field(init=False)
    secrets: KnownSecrets = field(init=False)
    front: ClientUi | None = field(init=False, default=None)
    """The editor, if there is one."""
    mcp: McpServers = field(init=False, default_factory=McpServers)

    def __post_init__(self) -> None:
        self.folders = find_folders(self.environment)
        self.connections = Connections(self.environment)
        self.login = LoginShell(self.environment, self.background.start)
        self.index = WorkspaceIndex(self.workspace, self.folders.data, self._read_filter)
        self.secrets = KnownSecrets(self.workspace, lambda: (self.environment, self.login.profile))
        self.secrets.watch([self.folders.config / "settings.toml"])
        self.checkpoints = Checkpoints(self.workspace, self.folders.data)
        self.decisions = DecisionService(self.environment, self.folders.data, self.background.start)

    def start_services(self, settings: Settings) -> None:
        """Start the login shell, the MCP servers and the decision model. It returns at once."""
        self.login.start()
        inherit = partial(self._inherited_by_servers, settings)
        self.mcp.configure(settings.mcp.servers, self.workspace.roots, inherit)
        if is_any_in_use(settings):
            self.decisions.prepare(settings)

    async def ready(self) -> None:
        """Wait a bounded time for what loads in the background."""
        settings = self.configuration().settings
        with anyio.move_on_after(_SECONDS_TO_GET_READY):
            if is_any_in_use(settings):
                await self.decisions.ready(settings)
            await self.mcp.ready(_SECONDS_TO_GET_READY)

    async def aclose(self) -> None:
        self.mcp.close()
        await self.background.aclose()
        await self.decisions.aclose()
        await self.checkpoints.aclose()
        await self.connections.aclose()

    def configuration(self) -> Configuration:
        """Read the settings afresh, so that an edit to them needs no restart."""
        return load_configuration(self.workspace.roots, self.environment, self.restricted)

    def permissions(
        self, rules: Sequence[SourcedRule], readable: tuple[Path, ...] = ()
    ) -> Permissions:
        protected = (self.folders.config.resolve(), self.folders.data.resolve())
        home = Path.home().resolve()
        return build_permissions(rules, self.workspace.roots, home, protected, readable)

    def _read_filter(self) -> Callable[[Path], bool]:
        return _ReadFilter(self.permissions(self.configuration().rules))

    async def _inherited_by_servers(self, settings: Settings) -> Inherited:
        await self.login.wait()
        return Inherited(self.child_environment(settings), self.login.variables)

    def model_keys(self, settings: Settings) -> frozenset[str]:
        """With those of the user's profile, once it has been read."""
        own = api_keys(settings, self.environment)
        return own | api_keys(settings, self.login.profile)

    def child_environment(
        self, settings: Settings, secrets: frozenset[str] = frozenset()
    ) -> dict[str, str]:
        """The environment for commands: no API key of ours, under its usual name or any other."""
        return without_keys(self.login.variables, settings, secrets | self.model_keys(settings))
