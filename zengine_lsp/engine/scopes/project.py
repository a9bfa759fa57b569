"""A project's scope: one checkout, with its index, checkpoints and MCP servers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread
from msgspec import Struct

from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.catalog import is_any_in_use
from zengine_lsp.engine.checks.diagnostics import Diagnostics
from zengine_lsp.engine.configuration.project import ProjectSetup
from zengine_lsp.engine.scopes.client import ClientUi
from zengine_lsp.engine.scopes.services import Services
from zengine_lsp.extensions.mcp.launch import GivenServer, Inherited
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.policy.permissions import Permissions, may_search
from zengine_lsp.secrets.fingerprints import recall
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.store.chats import ChatStore
from zengine_lsp.system.paths import real_path
from zengine_lsp.verify.discovery import CheckFinder
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.workspace import Workspace
from zengine_lsp.workspace.worktrees.worktree import Worktree

if TYPE_CHECKING:
    from zengine_lsp.index.index import WorkspaceIndex

_SECONDS_TO_GET_READY = 15
_SECONDS_FOR_THE_INDEX = 0.3
"""A run has only one message, so it waits this long for the files that could be read ahead."""


class Project:
    def __init__(
        self,
        services: Services,
        workspace: Workspace,
        ui: ClientUi | None = None,
        restricted: bool = False,
        checkout: "Project | None" = None,
        worktree: Worktree | None = None,
        servers: Mapping[str, GivenServer] | None = None,
    ) -> None:
        """A chat's `worktree` comes with the project of the `checkout` that it was made from."""
        self.services = services
        self.workspace = workspace
        self.ui = ui
        self.checkout: Project = checkout or self
        """The project whose trust, settings and chat list this one has."""
        self.worktree = worktree
        self.setup = ProjectSetup(
            workspace,
            services.environment,
            services.folders,
            services.login,
            services.mcp_tokens,
            restricted,
            worktree,
            services.key_commands.printed,
        )
        self._copied_from = checkout.workspace.roots if checkout else ()
        self.diagnostics = Diagnostics(ui.show_diagnostics if ui else lambda *_: None)
        self.secrets = KnownSecrets(
            workspace,
            lambda: (services.environment, services.login.profile),
            lambda: (*services.key_commands.printed, *services.mcp_tokens.withheld()),
        )
        self.secrets.watch([services.folders.config / "settings.toml"])
        self.check_finder = CheckFinder()
        self.mcp = McpServers(services.tasks, services.mcp_tokens)
        self._given_servers: Mapping[str, GivenServer] = (
            checkout._given_servers if checkout else servers or {}
        )
        """The editor's. One that the settings name too is as the settings have it."""
        self._indexing = anyio.CancelScope()
        self._working_ahead = anyio.CancelScope()

    @cached_property
    def chats(self) -> ChatStore:
        """Made on first use, as an editor may replace its first folder before that."""
        if self.checkout is not self:
            return self.checkout.chats
        return ChatStore(self.services.folders.data, self.workspace.root)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        """Made on first use, for the same reason."""
        return Checkpoints(self.workspace, self.services.folders.data)

    @cached_property
    def index(self) -> "WorkspaceIndex":
        """Made on first use, as it takes a while to import."""
        from zengine_lsp.index.index import WorkspaceIndex

        data, environment = self.services.folders.data, self.services.environment
        return WorkspaceIndex(
            self.workspace, data, self._search_filter, self._copied_from, environment
        )

    @property
    def is_indexed(self) -> bool:
        return "index" in vars(self) and self.index.is_ready

    def for_worktree(self, worktree: Worktree) -> "Project":
        """It has the first folder only, as the others have no copy."""
        own = self.workspace
        workspace = Workspace((worktree.inside(real_path(own.root)),), own.buffers, own.editor)
        return Project(self.services, workspace, self.ui, self.setup.restricted, self, worktree)

    @property
    def has_files(self) -> bool:
        """False while a chat's worktree is removed."""
        return self.worktree is None or self.worktree.exists

    def start_indexing(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """The index stays current until this is called again, or the project closes."""
        self._indexing.cancel()
        scope = self._indexing = anyio.CancelScope()
        index = self.index

        async def keep_current() -> None:
            with scope:
                await index.run(progress)

        self.services.tasks.start_soon(keep_current)

    def stop_indexing(self) -> None:
        self._indexing.cancel()

    def set_roots(self, roots: Sequence[Path]) -> None:
        first, self.workspace.roots = self.workspace.root, tuple(dict.fromkeys(roots))
        is_unused = self.checkout is self and "chats" not in vars(self)
        if is_unused and first != self.workspace.root and "checkpoints" in vars(self):
            # The copies must be stored under the same folder as the chats that they belong to.
            self.services.background.start(self.checkpoints.aclose)
            del self.checkpoints
        self.index.roots_changed()

    def start_services(self, configuration: Configuration) -> None:
        """Start the login shell, the MCP servers and the decision model. It returns at once."""
        self.start_mcp_servers(configuration)
        if is_any_in_use(configuration.settings):
            self.services.decisions.prepare(configuration.settings)

    def start_mcp_servers(self, configuration: Configuration, only: str | None = None) -> None:
        settings = configuration.settings
        self.services.login.start()
        inherit = partial(self._inherited_by_servers, settings)
        servers = {**self._given_servers, **settings.mcp.servers} if self.has_files else {}
        servers = {only: servers[only]} if only and only in servers else servers
        self.mcp.configure(servers, self.workspace.roots, inherit, configuration.trusted)

    async def ready(self) -> None:
        """Wait a bounded time for what loads in the background."""
        settings = self.setup.load().settings
        with anyio.move_on_after(_SECONDS_TO_GET_READY):
            if is_any_in_use(settings):
                await self.services.decisions.ready(settings)
                if self.services.options.ends_with_turn and "index" in vars(self):
                    with anyio.move_on_after(_SECONDS_FOR_THE_INDEX):
                        await self.index.ready()
            await self.mcp.ready(_SECONDS_TO_GET_READY)

    async def work_ahead(self) -> None:
        """Do what a first command, or a first search of the chats, would have to wait for."""
        with self._working_ahead:
            await self._prepare_commands()
            chats = ChatStore(self.services.folders.data, self.workspace.root)
            for folder in await to_thread.run_sync(chats.folders):
                await to_thread.run_sync(folder.update_index, recall)

    async def _prepare_commands(self) -> None:
        with anyio.move_on_after(_SECONDS_TO_GET_READY):
            await self.index.ready()
        configuration = self.setup.load()
        if configuration.is_usable and not self.setup.restricted:
            settings = configuration.settings
            await self.services.login.wait()
            search_path = self.setup.command_environment(settings).get("PATH", "")
            await self.check_finder.find(self.workspace.roots, search_path)
            if settings.screens_secrets:
                await self.secrets.prepare()
            await self.checkpoints.prepare(settings.checkpoints)

    async def aclose(self) -> None:
        self.stop_indexing()
        self._working_ahead.cancel()
        self.mcp.close()
        self.secrets.close()
        await self.checkpoints.aclose()

    def _search_filter(self) -> Callable[[Path], bool]:
        return _SearchFilter(self.setup.permissions(self.setup.load().rules))

    async def _inherited_by_servers(self, settings: Settings) -> Inherited:
        login = self.services.login
        await login.wait()
        return Inherited(self.setup.command_environment(settings), login.variables)


class _SearchFilter(Struct, frozen=True):
    """Equal for equal rules, which is how the index knows that its verdicts still hold."""

    permissions: Permissions

    def __call__(self, path: Path) -> bool:
        return may_search(path, self.permissions)
