"""Imports what a first request needs, so that it does not wait for that. It blocks.

Whatever fails here is met again by its first real use, which reports it.
"""

from contextlib import suppress

from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.catalog import import_features
from zengine_lsp.providers.transport import import_httpx


def preload_turn(settings: Settings) -> None:
    with suppress(Exception):
        import_httpx()
        import_features(settings)
