"""The facts of a journal that rewinds and reviews rest on. They are a stored format."""

from typing import Literal

from zengine_lsp.protocol.base import Value

StoredChange = tuple[str, str, str]
"""A path, and its versions before and after. Paths here are percent-encoded: not all are text."""


class WatchBegan(Value):
    """A call starts. Until `FilesChanged` names this id, its changes are not on record."""

    type: Literal["watchBegan"] = "watchBegan"
    id: str
    turn_id: str
    named: tuple[tuple[str, str], ...] = ()
    """Each path that it says it writes, with its version before."""
    may_change_others: bool = True
    at: float = 0
    manifest: str | None = None
    """For a command: the digest of what it started from, in the store of copies."""


class FilesChanged(Value):
    """What a call of the agent changed."""

    type: Literal["filesChanged"] = "filesChanged"
    turn_id: str
    watch_id: str | None = None
    changes: tuple[StoredChange, ...] = ()
    gaps: tuple[str, ...] = ()
    """What it may have changed besides, as sentences for the user."""
    is_probable: bool = False
    """The changes came while a command ran that does not name them, and nobody else claims them."""


class FilesRestored(Value):
    """The user took changes back. The answer to each conflict adds a record with the same id."""

    type: Literal["filesRestored"] = "filesRestored"
    id: str
    turn_ids: tuple[str, ...] = ()
    """The turns whose changes were taken back."""
    undoes: str | None = None
    """Or else the id of the restoration that was."""
    changes: tuple[StoredChange, ...] = ()
    settled: tuple[str, ...] = ()
    """The paths of which nothing is left to take back."""
    conflicts: tuple[str, ...] = ()
    """The paths that the user is yet to be asked about."""
    left: tuple[str, ...] = ()
    """The paths that were left because they are only probably a command's doing."""


class ChangesKept(Value):
    """The user kept these hunks and files of a review."""

    type: Literal["changesKept"] = "changesKept"
    ids: tuple[str, ...]


class ChatCut(Value):
    """The conversation goes on from before this turn."""

    type: Literal["chatCut"] = "chatCut"
    id: str
    turn_id: str


class CutUndone(Value):
    """The conversation goes on from where it stood before the `ChatCut` with this id."""

    type: Literal["cutUndone"] = "cutUndone"
    id: str


CheckpointFact = WatchBegan | FilesChanged | FilesRestored | ChangesKept | ChatCut | CutUndone
