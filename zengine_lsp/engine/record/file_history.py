"""Which turn changed which file, and what was taken back since: a fold over a chat's records.

It outlives a rewind of the chat, because the files do. Rows stay as they are stored until they
are asked for, so that a long chat opens quickly.
"""

import os
from collections.abc import Collection, Iterable
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct, field

from zengine_lsp.store.checkpoint_records import (
    CheckpointFact,
    FilesRestored,
    StoredChange,
    WatchBegan,
)
from zengine_lsp.workspace.checkpoints.renames import exact_renames
from zengine_lsp.workspace.checkpoints.skipping import is_in_repository
from zengine_lsp.workspace.checkpoints.undoing import net_changes
from zengine_lsp.workspace.checkpoints.versions import Change, parse, spell

UNFINISHED = "A call's changes are not on record: it still runs, or Z Engine ended meanwhile."


def stored_path(path: str) -> str:
    return quote(os.fsencode(path))


def path_from_stored(stored: str) -> str:
    return os.fsdecode(unquote_to_bytes(stored))


def stored_changes(changes: Iterable[Change]) -> tuple[StoredChange, ...]:
    return tuple((stored_path(path), spell(old), spell(new)) for path, old, new in changes)


class _Entry(Struct):
    turn_ids: frozenset[str]
    """It counts only together with all of these. A revert can take back a part of several."""
    row: StoredChange
    made_by: str | None = None
    withdrawn_by: str | None = None
    """Both name a restoration."""
    is_probable: bool = False


class Restoration(Struct):
    """A rewind of files, a revert, or the undoing of either."""

    id: str
    turn_ids: tuple[str, ...] = ()
    undoes: str | None = None
    rows: list[StoredChange] = field(default_factory=list)
    conflicts: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


class FileHistory:
    def __init__(self) -> None:
        self.restorations: dict[str, Restoration] = {}
        self.cuts: set[str] = set()
        self.kept: set[str] = set()
        self._gaps: dict[str, list[str]] = {}
        """It has every turn, in order."""
        self._entries: list[_Entry] = []
        self.unfinished: dict[str, WatchBegan] = {}

    def begin_turn(self, turn_id: str) -> None:
        self._gaps.setdefault(turn_id, [])

    def apply(self, fact: CheckpointFact) -> None:
        match fact.type:
            case "watchBegan":
                self.begin_turn(fact.turn_id)
                self.unfinished[fact.id] = fact
            case "filesChanged":
                self._gaps.setdefault(fact.turn_id, []).extend(fact.gaps)
                self.unfinished.pop(fact.watch_id or "", None)
                owner = frozenset({fact.turn_id})
                self._entries += (
                    _Entry(owner, row, is_probable=fact.is_probable) for row in fact.changes
                )
            case "filesRestored":
                self._restore(fact)
            case "changesKept":
                self.kept.update(fact.ids)
            case "chatCut":
                self.cuts.add(fact.id)
            case "cutUndone":
                self.cuts.discard(fact.id)

    def turns_from(self, turn_id: str | None) -> tuple[str, ...]:
        """This turn and all later ones, in the chat or cut from it. With None, every turn."""
        turns = tuple(self._gaps)
        return turns if turn_id is None else turns[turns.index(turn_id) :]

    def rows(self, turn_ids: Collection[str]) -> list[StoredChange]:
        """What these turns changed, less what was taken back, oldest first."""
        return [entry.row for entry in self._standing(frozenset(turn_ids))]

    def files_of_turn(self, turn_id: str) -> list[str]:
        """The files and links that a turn leaves changed."""
        changes = parsed_changes(self.rows([turn_id]))
        net = net_changes(each for each in changes if not each.is_of_folder)
        return [path for path in net if not is_in_repository(path)]

    def old_names(self, turn_id: str) -> set[str]:
        """The paths of the files that a turn leaves under other names."""
        steps: dict[str, list[Change]] = {}
        for change in parsed_changes(self.rows([turn_id])):
            steps.setdefault(change.path, []).append(change)
        return set(exact_renames(steps).values())

    def probable(self, turn_ids: Collection[str]) -> set[str]:
        """The paths, as stored, of which some change in `rows` is only probably a command's."""
        return {it.row[0] for it in self._standing(frozenset(turn_ids)) if it.is_probable}

    def sure_rows(self, turn_ids: Collection[str]) -> list[StoredChange]:
        return [it.row for it in self._standing(frozenset(turn_ids)) if not it.is_probable]

    def is_latest(self, restoration: Restoration) -> bool:
        """Otherwise later turns' changes rest on those that it takes back, which stay on record."""
        return restoration.turn_ids[-1:] in ((), self.turns_from(None)[-1:])

    def rows_undone_by(self, restoration: Restoration) -> list[StoredChange]:
        if restoration.undoes is None:
            return self.rows(restoration.turn_ids)
        return list(self.restorations[restoration.undoes].rows)

    def gaps(self, turn_ids: Collection[str]) -> tuple[str, ...]:
        found = [gap for turn_id in turn_ids for gap in self._gaps.get(turn_id, ())]
        found += (UNFINISHED for began in self.unfinished.values() if began.turn_id in turn_ids)
        return tuple(dict.fromkeys(found))

    def _standing(self, turn_ids: frozenset[str]) -> list[_Entry]:
        return [it for it in self._entries if it.withdrawn_by is None and it.turn_ids <= turn_ids]

    def _restore(self, fact: FilesRestored) -> None:
        new = Restoration(fact.id, fact.turn_ids, fact.undoes)
        restoration = self.restorations.setdefault(fact.id, new)
        restoration.rows += fact.changes
        restoration.conflicts, restoration.left = fact.conflicts, fact.left
        settled = set(fact.settled)
        if fact.undoes is not None:
            for entry in (each for each in self._entries if each.row[0] in settled):
                if entry.made_by == fact.undoes:
                    entry.withdrawn_by = fact.id
                elif entry.withdrawn_by == fact.undoes:
                    entry.withdrawn_by = None
            return
        owners: dict[str, frozenset[str]] = {}
        for entry in self._standing(frozenset(fact.turn_ids)):
            path = entry.row[0]
            if path in settled:
                entry.withdrawn_by = fact.id
            else:
                owners[path] = entry.turn_ids | owners.get(path, frozenset())
        partial = (row for row in fact.changes if row[0] in owners)
        # Taking back only the sure changes must not bring back a probable one that was reverted.
        probable = self.probable(fact.turn_ids)
        self._entries += [
            _Entry(owners[row[0]], row, fact.id, is_probable=row[0] in probable) for row in partial
        ]


def parsed_changes(rows: Iterable[StoredChange]) -> list[Change]:
    return [Change(path_from_stored(path), parse(old), parse(new)) for path, old, new in rows]
