"""Events out: all that a chat tells its clients.

An event with an `item` adds that item to the transcript, or replaces the one with its id. A client
that follows this rule draws the items of event types that it has never heard of.
"""

from typing import Annotated, Literal

from pydantic import Field

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.items import (
    Badge,
    EndReason,
    Incident,
    Item,
    NoteItem,
    Outcome,
    ReceiptItem,
    ToolItem,
    ToolStatus,
    UserItem,
)
from zengine_lsp.protocol.plan import Step, Todo
from zengine_lsp.protocol.status import QueuedMessage, Status


class TurnStarted(Value):
    """A turn began."""

    type: Literal["turnStarted"] = "turnStarted"
    turn_id: str
    item: UserItem


class ItemUpdated(Value):
    """An item was added or replaced."""

    type: Literal["itemUpdated"] = "itemUpdated"
    item: Item


class ItemRemoved(Value):
    """An item was withdrawn, such as the text of a stream that broke."""

    type: Literal["itemRemoved"] = "itemRemoved"
    item_id: str


class Delta(Value):
    """Text to append to an item's `text`: the answer, the reasoning, or a tool's live output."""

    type: Literal["textDelta", "reasoningDelta", "outputDelta"]
    item_id: str
    text: str


class PlanUpdated(Value):
    """The whole plan, in order."""

    type: Literal["planUpdated"] = "planUpdated"
    steps: tuple[Step, ...]
    version: int
    """Send it with `zengine/plan/edit`. It changes with the steps, not with their progress."""


class PlanPaused(Value):
    """The plan document is ready to edit, after a pause or `/draft`. Open it beside the code."""

    type: Literal["planPaused"] = "planPaused"
    uri: str


class PlanResumed(Value):
    """The plan document is no longer in use. Close it."""

    type: Literal["planResumed"] = "planResumed"
    uri: str


class ToolStarted(Value):
    """A call was let through and began, or is about to be reported as refused."""

    type: Literal["toolStarted"] = "toolStarted"
    tool: str
    item: ToolItem


class ToolFinished(Value):
    """A call got its one result."""

    type: Literal["toolFinished"] = "toolFinished"
    tool: str
    status: ToolStatus
    item: ToolItem


class CardOpened(Value):
    """A card needs drawing."""

    type: Literal["cardOpened"] = "cardOpened"
    card: Card


class CardClosed(Value):
    """A card was answered or withdrawn."""

    type: Literal["cardClosed"] = "cardClosed"
    card_id: str
    action: str | None = None
    """Absent when it was withdrawn."""


class Noted(Value):
    """A notice or a chip joined the transcript."""

    type: Literal["notice", "chip"]
    text: str
    item: NoteItem


class QueueChanged(Value):
    """The whole queue of steering, oldest first."""

    type: Literal["queueChanged"] = "queueChanged"
    queue: tuple[QueuedMessage, ...]


class TodosUpdated(Value):
    """The whole todo list."""

    type: Literal["todosUpdated"] = "todosUpdated"
    todos: tuple[Todo, ...]


class StatusChanged(Value):
    """The whole status."""

    type: Literal["statusChanged"] = "statusChanged"
    status: Status


class Outdated(Value):
    """Something that the client asks for has changed. Ask again, if it is in sight."""

    type: Literal["changesOutdated", "jobsOutdated"]
    """The first is for `zengine/review/live`, and the second for `zengine/jobs`."""


class TurnFinished(Value):
    """A turn ended. Each `turnStarted` has exactly one."""

    type: Literal["turnFinished"] = "turnFinished"
    turn_id: str
    outcome: Outcome
    reason: EndReason | None = None
    badge: Badge
    incidents: tuple[Incident, ...]
    proven_by: tuple[str, ...] = ()
    """The ids of the tests that fail without the turn's change, and pass with it."""
    item: ReceiptItem


Event = Annotated[
    TurnStarted
    | ItemUpdated
    | ItemRemoved
    | Delta
    | PlanUpdated
    | PlanPaused
    | PlanResumed
    | ToolStarted
    | ToolFinished
    | CardOpened
    | CardClosed
    | Noted
    | QueueChanged
    | TodosUpdated
    | StatusChanged
    | Outdated
    | TurnFinished,
    Field(discriminator="type"),
]


class Envelope(Value):
    """The fields that `zengine/event` carries beside those of its event."""

    chat_id: str
    seq: int
    """Rises with each event of a chat. It skips numbers where deltas were merged."""
