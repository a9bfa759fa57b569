"""Folds a journal into a chat's state. It blocks."""

import gc
from pathlib import Path

from zengine_lsp.engine.state import ChatState
from zengine_lsp.engine.timeline import surviving
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.journal import read_journal
from zengine_lsp.store.records import Record

_LONG_CHAT = 2000
"""In records."""


def replay(journal: Path, *more: Record) -> tuple[ChatState, int]:
    """The state as if `more` were appended, and the number of damaged lines."""
    # Replaying makes many lasting objects and no cycles, so the collector has nothing to find.
    gc.disable()
    try:
        contents = read_journal(journal)
        state = ChatState()
        for record in surviving([*contents.records, *more]):
            state.apply(record)
        if len(contents.records) > _LONG_CHAT:
            gc.freeze()
    except OSError as error:
        raise UserError(f"{journal} cannot be read: {error.strerror}.") from error
    finally:
        gc.enable()
    return state, contents.damaged
