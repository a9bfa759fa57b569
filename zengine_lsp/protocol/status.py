"""The state of a chat, as a client draws it."""

from typing import Literal

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.items import Badge, Item
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.protocol.plan import Step, Todo

Phase = Literal["idle", "working", "waiting", "paused"]
WorktreeState = Literal["open", "applied", "discarded", "missing"]


class Pet(Value):
    """The small face in the panel's header and the status line."""

    face: str
    mood: str


class Status(Value):
    """Everything around the transcript that changes as a chat runs."""

    title: str
    phase: Phase
    """`waiting` is for a card. `paused` is for the plan document."""
    activity: str | None = None
    """What is going on, such as `Thinking` or `Retrying in 3 s`."""
    mode: Mode
    mode_label: str
    model: str | None = None
    effort: Effort | None = None
    context_tokens: int = 0
    context_window: int | None = None
    cost: str | None = None
    """What the chat has cost, worded for display."""
    plan_uri: str | None = None
    """The plan document, while the turn is paused or a draft is pending."""
    read_only: bool = False
    """Another window has the chat. It can be read here, or forked."""
    branch: str | None = None
    """Present for a chat that works in a worktree of its own."""
    pet: Pet


class QueuedMessage(Value):
    """Steering that has not reached the model yet."""

    id: str
    text: str


class Snapshot(Value):
    """A whole chat. Apply the events whose `seq` is greater than this one's."""

    seq: int
    status: Status
    items: tuple[Item, ...]
    cards: tuple[Card, ...]
    steps: tuple[Step, ...]
    plan_version: int
    todos: tuple[Todo, ...]
    queue: tuple[QueuedMessage, ...]


class ChatSummary(Value):
    """A row of the chat list."""

    chat_id: str
    title: str
    updated_at: float
    """Seconds since the Unix epoch."""
    phase: Phase = "idle"
    badge: Badge | None = None
    """That of the latest turn to which one applied."""
    branch: str | None = None
    """Present for a chat that works in a worktree of its own."""
    worktree: WorktreeState | None = None
    detail: str | None = None
    """The branch, the worktree's state and the badge, worded for display."""
