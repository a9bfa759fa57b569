"""Finds the model once for each set of settings. A failed search is made again."""

from collections.abc import Mapping

import anyio

from zengine_lsp.config.settings import ModelSettings, ProviderSettings, Settings
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.port import Connection


class Connections:
    def __init__(self, environment: Mapping[str, str], chosen: Connection | None = None) -> None:
        """With `chosen`, there is no search. Its owner closes it."""
        self._environment = environment
        self._chosen = chosen
        self._found: dict[tuple[ProviderSettings, ModelSettings], Connection] = {}
        self._searching = anyio.Lock()

    async def get(self, settings: Settings) -> Connection:
        """Raises `UserError` when there is no model."""
        if self._chosen is not None:
            return self._chosen
        key = (settings.provider, settings.model)
        async with self._searching:
            if key not in self._found:
                self._found[key] = await connect(settings, self._environment)
        return self._found[key]

    async def aclose(self) -> None:
        for connection in self._found.values():
            await connection.aclose()
