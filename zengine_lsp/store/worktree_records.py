"""The facts of a journal about a chat's own worktree. They are a stored format."""

from typing import Literal

from zengine_lsp.protocol.base import Value
from zengine_lsp.store.checkpoint_records import StoredChange


class WorktreePlace(Value):
    """It is in the journal's header, and holds for as long as the chat does."""

    checkout: str
    """The top folder of the user's checkout."""
    top: str
    branch: str


class WorktreeApplied(Value):
    """Files of the checkout were changed. The answer to each conflict adds one with the same id."""

    type: Literal["worktreeApplied"] = "worktreeApplied"
    id: str
    changes: tuple[StoredChange, ...] = ()


class WorktreeRemoved(Value):
    """What it held is kept under the id of the apply or the discard."""

    type: Literal["worktreeRemoved"] = "worktreeRemoved"
    id: str
    state: Literal["applied", "discarded"]


class WorktreeReopened(Value):
    type: Literal["worktreeReopened"] = "worktreeReopened"


WorktreeFact = WorktreeApplied | WorktreeRemoved | WorktreeReopened
