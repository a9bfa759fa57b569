"""The transcript, as items that are ready to draw."""

from typing import Annotated, Literal

from pydantic import Field

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.cards import Action, Preview
from zengine_lsp.protocol.messages import Usage

ToolStatus = Literal["ok", "error", "denied", "cancelled"]
Outcome = Literal["completed", "failed", "stopped", "cancelled", "interrupted"]
EndReason = Literal[
    "answered",
    "user",
    "error",
    "refusal",
    "outputLimit",
    "requestLimit",
    "costLimit",
    "hook",
    "stuck",
    "closed",
]
Badge = Literal["verified", "unverified", "failed", "notApplicable"]
Tone = Literal["neutral", "good", "warning", "error"]


class Incident(Value):
    """Something that the user should know before relying on a turn."""

    text: str
    kind: Literal["refused", "unfinished", "error", "disclosure"] = "disclosure"


class Chip(Value):
    """A short label."""

    text: str
    tone: Tone = "neutral"
    tooltip: str | None = None


class FileLink(Value):
    """A place in a file."""

    path: str
    """For display: relative to the workspace where it can be."""
    uri: str
    line: int | None = None
    """Counted from 1."""
    deleted: bool = False
    """The file is gone. Open it in the review of its item's turn, and not in an editor."""


class ItemBase(Value):
    id: str
    turn_id: str | None = None
    actions: tuple[Action, ...] = ()
    """Buttons on the item. Resolve one as a card's, with the item's id as `cardId`."""


class UserItem(ItemBase):
    """What the user sent, as plain text."""

    kind: Literal["user"] = "user"
    text: str
    attachments: tuple[str, ...] = ()
    """A label for each."""
    steering: bool = False


class TextItem(ItemBase):
    """Markdown: the model's answer, its reasoning (fold it), or the output of a command."""

    kind: Literal["assistant", "reasoning", "output"]
    text: str


class ToolItem(ItemBase):
    """One call of a tool."""

    kind: Literal["tool"] = "tool"
    tool: str
    label: str | None = None
    """Draw it in the place of `tool`, which is then a name that only a model should see."""
    title: str
    """What it acts on: a path, a pattern, a command."""
    status: Literal["running", "ok", "error", "denied", "cancelled"] = "running"
    summary: str | None = None
    """The result in a few words, such as `12 lines` or `exit 1`."""
    went_badly: bool = False
    """It was carried out, so its status is `ok`, but to no good end: a command's exit code."""
    text: str = ""
    """Its output, as plain text, cut to a size that is fit to show."""
    preview: Preview | None = None
    link: FileLink | None = None
    step: int | None = None
    only_reads: bool = False
    """The call changes nothing."""


class NoteItem(ItemBase):
    """Plain text from the engine: a notice, a chip, or a divider across the transcript."""

    kind: Literal["notice", "chip", "divider"]
    text: str
    tone: Tone = "neutral"
    files: tuple[FileLink, ...] = ()
    """Links to draw after the text, such as the files that were read ahead."""


class ReceiptItem(ItemBase):
    """The end of a turn."""

    kind: Literal["receipt"] = "receipt"
    outcome: Outcome
    badge: Badge
    chips: tuple[Chip, ...]
    """The outcome, badge, time, tokens and cost, worded for display."""
    warnings: tuple[str, ...] = ()
    """Why the badge is not Verified, for a client that cannot show the chips' tooltips."""
    files: tuple[FileLink, ...] = ()
    """The files that the turn's edits changed."""
    incidents: tuple[Incident, ...] = ()
    usage: Usage


Item = Annotated[
    UserItem | TextItem | ToolItem | NoteItem | ReceiptItem, Field(discriminator="kind")
]
