"""The one list of Z Engine's own LSP methods. The clients' types and the reference come from it."""

from typing import Literal

from msgspec import Struct

from zengine_lsp.protocol import commands, editor, jobs, queries, review
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import ChatParams
from zengine_lsp.protocol.queries import Empty

EVENT = "zengine/event"
"""The one notification: an `Envelope` and an `Event`, in one flat object."""


class Method(Struct, frozen=True):
    name: str
    params: type[Value]
    result: type[Value]
    summary: str
    sender: Literal["client", "server"] = "client"


def _command(name: str, params: type[Value]) -> Method:
    return Method(name, params, Empty, params.__doc__ or "")


COMMANDS = (
    _command("zengine/chat/submit", commands.Submit),
    _command("zengine/chat/interrupt", commands.Interrupt),
    _command("zengine/chat/cancel", commands.Cancel),
    _command("zengine/chat/editQueue", commands.EditQueue),
    _command("zengine/chat/holdQueued", commands.HoldQueued),
    _command("zengine/chat/stopJob", commands.StopJob),
    _command("zengine/chat/setMode", commands.SetMode),
    _command("zengine/chat/setModel", commands.SetModel),
    _command("zengine/chat/setEffort", commands.SetEffort),
    _command("zengine/chat/rename", commands.Rename),
    _command("zengine/card/resolve", commands.ResolveCard),
    _command("zengine/plan/pause", commands.PausePlan),
    _command("zengine/plan/resume", commands.ResumePlan),
    _command("zengine/plan/edit", commands.EditPlan),
    _command("zengine/chat/rewind", commands.Rewind),
    _command("zengine/chat/editMessage", commands.EditMessage),
)

REVIEW = Method(
    "zengine/review/get",
    review.ReviewParams,
    review.ChangeReview,
    "Get all that a turn or a chat changed.",
)
DECIDE = Method(
    "zengine/review/decide",
    review.DecideReview,
    review.ChangeReview,
    "Keep or revert hunks, files or everything, and get the review as it then stands.",
)
LIVE = Method(
    "zengine/review/live",
    review.LiveParams,
    review.LiveFile,
    "Get the chat's undecided hunks in one file, to mark in its buffer.",
)
COMMENT = _command("zengine/review/comment", review.SendComments)

OPEN = Method("zengine/chat/open", queries.OpenChat, queries.OpenedChat, "Open or start a chat.")
FORK = Method("zengine/chat/fork", queries.ForkChat, queries.OpenedChat, "Open a copy of a chat.")
CLOSE = Method(
    "zengine/chat/close", ChatParams, Empty, "Cancel a chat's turn and let other windows have it."
)
LEAVE = Method(
    "zengine/chat/leave",
    ChatParams,
    queries.LeftChat,
    "Say that a chat is no longer shown. It goes on working, or is closed if it was never used.",
)
DELETE = Method("zengine/chat/delete", ChatParams, Empty, "Delete a chat and its saved output.")
LIST = Method("zengine/chat/list", queries.ListChats, queries.ChatList, "List or search chats.")
EXPORT = Method("zengine/chat/export", ChatParams, queries.ExportedChat, "Get a chat as Markdown.")
COMPLETE = Method(
    "zengine/chat/complete", queries.CompleteParams, queries.Completions, "Complete `/` and `@`."
)
CHOICES = Method(
    "zengine/chat/choices", queries.ChoicesParams, queries.Choices, "Get the rows of a picker."
)
CONTEXT = Method("zengine/chat/context", ChatParams, queries.View, "Get the Context view.")
CARD_DIFF = Method(
    "zengine/card/diff", queries.CardDiffParams, queries.CardDiff, "Get both sides of an edit."
)
INBOX = Method("zengine/inbox", Empty, queries.Inbox, "Get the cards of all open chats.")
JOBS = Method("zengine/jobs", Empty, jobs.RunningJobs, "Get the running jobs of all open chats.")
SETUP = Method(
    "zengine/setup", Empty, queries.Setup, "Look for a model again, and say how it went."
)

SAVE = Method(
    "zengine/editor/save",
    editor.DocumentParams,
    editor.Saved,
    "Save a buffer as it is, without formatting it. Refuse if its file has changed meanwhile.",
    "server",
)
DIAGNOSTICS = Method(
    "zengine/editor/diagnostics",
    editor.DiagnosticsParams,
    editor.EditorDiagnostics,
    "Get a file's diagnostics from the editor's other language servers.",
    "server",
)
LOCATE = Method(
    "zengine/editor/locate",
    editor.LocateParams,
    editor.EditorLocations,
    "Get definitions or references from the editor's other language servers.",
    "server",
)
COMPOSE = Method(
    "zengine/editor/compose", editor.Compose, Empty, "Take a message from a code action.", "server"
)
SHOW_REVIEW = Method(
    "zengine/editor/showReview", review.ReviewParams, Empty, "Open this review.", "server"
)
SHOW_CHAT = Method(
    "zengine/editor/showChat", ChatParams, Empty, "Open this chat, and show it.", "server"
)

METHODS = (
    OPEN,
    *COMMANDS,
    REVIEW,
    DECIDE,
    LIVE,
    COMMENT,
    FORK,
    CLOSE,
    LEAVE,
    DELETE,
    LIST,
    EXPORT,
    COMPLETE,
    CHOICES,
    CONTEXT,
    CARD_DIFF,
    INBOX,
    JOBS,
    SETUP,
    SAVE,
    DIAGNOSTICS,
    LOCATE,
    COMPOSE,
    SHOW_REVIEW,
    SHOW_CHAT,
)
