"""What all chats of one process share: the workspace, the environment and the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import anyio

from zengine_lsp.config.folders import Folders, find_folders
from zengine_lsp.config.loading import Configuration, load_configuration
from zengine_lsp.config.settings import ModelSettings, ProviderSettings, Settings
from zengine_lsp.providers.discovery import KEY_VARIABLES, connect
from zengine_lsp.providers.port import Connection
from zengine_lsp.workspace.workspace import Workspace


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


@dataclass
class Host:
    workspace: Workspace
    environment: Mapping[str, str]
    attended: bool = True
    """Someone is there to answer a card."""
    restricted: bool = False
    """The editor does not trust the workspace."""
    allow_late_steps: bool = False
    max_iterations: int | None = None
    """Overrides `runtime.max_iterations`."""
    folders: Folders = field(init=False)
    connections: Connections = field(init=False)

    def __post_init__(self) -> None:
        self.folders = find_folders(self.environment)
        self.connections = Connections(self.environment)

    def configuration(self) -> Configuration:
        """Read the settings afresh, so that an edit to them needs no restart."""
        return load_configuration(self.workspace.roots, self.environment, self.restricted)

    def child_environment(self, settings: Settings, secrets: frozenset[str]) -> dict[str, str]:
        """The environment for commands: no model key, under its usual name or any other."""
        hidden = {*KEY_VARIABLES, settings.provider.api_key_env}
        return {
            name: value
            for name, value in self.environment.items()
            if name not in hidden and not any(secret in value for secret in secrets)
        }
