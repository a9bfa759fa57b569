"""Reads what the user has set up for a project: settings, rules, commands, skills and agents."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from anyio import to_thread
from msgspec import Struct

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.loading import Configuration, load_configuration
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.config.settings import Settings
from zengine_lsp.extensions.library import Library, approved_library, load_library
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.policy.permissions import Permissions, build_permissions
from zengine_lsp.policy.worktrees import for_worktree
from zengine_lsp.process.launching import SHELL_VARIABLE
from zengine_lsp.process.login_shell import LoginShell
from zengine_lsp.secrets.keys import api_keys, without_keys
from zengine_lsp.workspace.workspace import Workspace
from zengine_lsp.workspace.worktrees.worktree import Worktree


class ProjectSetup(Struct, frozen=True):
    workspace: Workspace
    environment: Mapping[str, str]
    folders: Folders
    login: LoginShell
    mcp_tokens: TokenStore
    restricted: bool
    """The editor does not trust the workspace."""
    worktree: Worktree | None = None
    """Present if the workspace is a chat's own copy of the user's checkout."""
    printed_keys: Sequence[str] = ()
    """It grows by each key that `provider.api_key_command` prints."""

    @property
    def roots(self) -> tuple[Path, ...]:
        """The folders that settings and trust belong to. For a worktree, that is its checkout."""
        roots, worktree = self.workspace.roots, self.worktree
        return tuple(map(worktree.outside, roots)) if worktree else roots

    def in_workspace(self, path: Path) -> Path:
        """Where a path below one of `roots` is for this project's chats."""
        return self.worktree.inside(path) if self.worktree else path

    def load(self) -> Configuration:
        """Read the settings afresh, so that an edit to them needs no restart."""
        runs_in = self.workspace.root if self.worktree and self.worktree.exists else None
        return load_configuration(self.roots, self.environment, self.restricted, runs_in)

    async def load_library(self) -> Library:
        return await to_thread.run_sync(self._library)

    def _library(self) -> Library:
        library = load_library(self.roots, self.environment, self.load().plugins)
        for root in () if self.restricted else self.roots:
            library = approved_library(library, root, self.folders)
        return library

    def permissions(
        self, rules: Sequence[SourcedRule], readable: tuple[Path, ...] = ()
    ) -> Permissions:
        protected = (self.folders.config.resolve(), self.folders.data.resolve())
        home = Path.home().resolve()
        permissions = build_permissions(rules, self.workspace.roots, home, protected, readable)
        if self.worktree is None:
            return permissions
        return for_worktree(permissions, self.worktree.top, self.worktree.checkout.top)

    def api_keys(self, settings: Settings) -> frozenset[str]:
        """These include the keys in the user's shell profile, once that has been read."""
        sources = (self.environment, self.login.profile, settings.shell.env)
        return frozenset(key for source in sources for key in api_keys(settings, source))

    def command_environment(
        self, settings: Settings, earlier_keys: frozenset[str] = frozenset()
    ) -> dict[str, str]:
        """The login shell's variables and `shell.env`, with no API key under any name."""
        variables = without_keys(
            {**self.login.variables, **settings.shell.env},
            settings,
            earlier_keys | self.api_keys(settings),
        )
        return variables | (
            {SHELL_VARIABLE: program} if (program := settings.shell.program) else {}
        )
