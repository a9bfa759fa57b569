"""One view of all that a turn or a chat changed, and what the user can do with it."""

from typing import Literal

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import ChatParams


class ReviewParams(ChatParams):
    """Names a review."""

    turn_id: str | None = None
    """Without one, the whole chat."""


class ReviewHunk(Value):
    """A run of lines that the agent changed. Lines count from 0, and either count may be 0."""

    id: str
    before_start: int
    before_count: int
    after_start: int
    after_count: int
    diff: str
    """The hunk in unified form, from its `@@` line on, without context."""
    kept: bool = False


class ReviewFile(Value):
    """A file that still holds changes of the agent."""

    id: str
    """It changes whenever the hunks do."""
    path: str
    """For display: relative to the workspace where it can be."""
    uri: str
    status: Literal["added", "modified", "deleted"]
    before: str
    """The file as it would be without the agent's changes. The user's own are on both sides."""
    after: str
    """The file as it is now, unsaved typing included."""
    hunks: tuple[ReviewHunk, ...]
    """None for a change that is not one of text. Both sides are then empty, and `note` says why."""
    note: str | None = None
    """Plain text to show with the path, such as `Binary file` or `Mode 644 to 755`."""
    added: int
    removed: int
    kept: bool = False
    """All of it was kept."""


class ChangeReview(Value):
    """The changed files, by path. What was reverted is gone from it, and what was kept stays."""

    id: str
    """It changes whenever a file's id does."""
    title: str
    summary: str
    """Such as `2 files, +10 -3`, worded for display."""
    notes: tuple[str, ...] = ()
    """Warnings to show with the summary: what this review cannot cover."""
    files: tuple[ReviewFile, ...]


class LiveParams(ChatParams):
    """Names a file that is open in the editor."""

    uri: str


class LiveHunk(Value):
    """A change of the agent that is neither kept nor reverted, placed in the file as it is now."""

    id: str
    """For `zengine/review/decide`, without a `turnId`. Typing elsewhere does not change it."""
    start: int
    """Counted from 0. With a `count` of 0, the removed lines stood above this one."""
    count: int
    removed: tuple[str, ...]
    """The lines that it took the place of, without their endings."""


class LiveFile(Value):
    """What to mark in a file's own buffer. Drop it if the buffer has changed since you asked."""

    hunks: tuple[LiveHunk, ...]


class DecideReview(ReviewParams):
    """Keep or revert changes. If any id is stale, it is refused and nothing is changed."""

    action: Literal["keep", "revert"]
    ids: tuple[str, ...]
    """Of hunks, of files, or of the review. What was kept is reverted only by its own id."""


class ReviewComment(Value):
    """The user's words on some lines of a file in a review."""

    uri: str
    side: Literal["before", "after"] = "after"
    line: int
    """Counted from 1."""
    end_line: int | None = None
    """Included."""
    text: str


class SendComments(ReviewParams):
    """Send comments to the agent as one message. During a turn it steers."""

    comments: tuple[ReviewComment, ...]
    text: str | None = None
    """Words on the whole review."""
