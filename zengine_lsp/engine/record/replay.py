"""Folds a journal into a chat's state, leaving out what was rewound. It blocks."""

import gc
from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.journal import read_journal
from zengine_lsp.store.records import Record, Spent
from zengine_lsp.store.upgrading import upgraded

_LASTING = frozenset(
    {
        "header",
        "titled",
        "chosen",
        "granted",
        "screened",
        "drafted",
        "spent",
        "reasoningDropped",
        "queueChanged",
        "cardClosed",
        "attached",
        "watchBegan",
        "filesChanged",
        "filesRestored",
        "changesKept",
        "chatCut",
        "cutUndone",
        "worktreeApplied",
        "worktreeRemoved",
        "worktreeReopened",
    }
)
"""What a rewind of the conversation does not take back: choices, costs, and the files' history."""


def surviving(records: Sequence[Record]) -> Sequence[Record]:
    if not any(record.type == "chatCut" for record in records):
        return records
    conversation = set(_conversation(records))
    kept: list[Record] = []
    for index, record in enumerate(records):
        if index in conversation or record.type in _LASTING:
            kept.append(record)
        elif record.type == "replied":
            kept.append(Spent(usage=record.usage))
    return kept


def _conversation(records: Sequence[Record]) -> list[int]:
    live: list[int] = []
    starts: dict[str, int] = {}
    before_cut: dict[str, list[int]] = {}
    for index, record in enumerate(records):
        if record.type == "chatCut":
            before_cut[record.id] = live
            start = starts.get(record.turn_id, index)
            live = [each for each in live if each < start]
        elif record.type == "cutUndone":
            live = list(before_cut.get(record.id, live))
        else:
            live.append(index)
            if record.type == "turnStarted":
                starts[record.turn_id] = index
    return live


_LONG_CHAT = 2000
"""In records."""


def replay(journal: Path, *more: Record) -> tuple[ChatState, int]:
    """The state as if `more` were appended, and the number of damaged lines."""
    # Replaying makes many lasting objects and no cycles, so the collector has nothing to find.
    gc.disable()
    try:
        contents = read_journal(journal)
        state = ChatState()
        for record in surviving([*upgraded(contents.records), *more]):
            state.apply(record)
        if len(contents.records) > _LONG_CHAT:
            gc.freeze()
    except OSError as error:
        raise UserError(f"{journal} cannot be read: {error.strerror}.") from error
    finally:
        gc.enable()
    return state, contents.damaged
