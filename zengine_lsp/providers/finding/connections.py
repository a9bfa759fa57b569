"""Finds the model once for each set of settings. A failed search is made again."""

from collections.abc import Awaitable, Callable, Mapping

import anyio

from zengine_lsp.config.settings import ModelSettings, ProviderSettings, Settings
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.key_command import KeyCommands
from zengine_lsp.providers.port import DirectConnection


class Connections:
    def __init__(
        self,
        environment: Mapping[str, str],
        chosen: DirectConnection | None = None,
        key_commands: KeyCommands | None = None,
        spawn: Callable[[Callable[[], Awaitable[None]]], None] = lambda _: None,
    ) -> None:
        """With `chosen`, there is no search. Its owner closes it.

        `spawn` runs in the background what can be done before a first request.
        """
        self._spawn = spawn
        self._key_commands = key_commands
        self._environment = environment
        self._chosen = chosen
        self._found: dict[tuple[ProviderSettings, ModelSettings], DirectConnection] = {}
        self._searching = anyio.Lock()

    async def get(self, settings: Settings) -> DirectConnection:
        """Raises `UserError` when there is no model."""
        if self._chosen is not None:
            return self._chosen
        key = (settings.provider, settings.model)
        async with self._searching:
            if key not in self._found:
                found = await connect(settings, self._environment, self._key_commands)
                self._found[key] = found
                self._spawn(found.open)
        return self._found[key]

    async def aclose(self) -> None:
        for connection in self._found.values():
            await connection.aclose()
