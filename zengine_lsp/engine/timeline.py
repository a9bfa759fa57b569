"""The records that still count after rewinds. A journal only grows, so each can be undone."""

from collections.abc import Sequence

from zengine_lsp.store.records import Record, Spent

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
        "watchBegan",
        "filesChanged",
        "filesRestored",
        "changesKept",
        "chatCut",
        "cutUndone",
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
