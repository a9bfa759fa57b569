"""Requests that ask for something to draw, and their results."""

from typing import Literal

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.cards import Action, Card, Hunk
from zengine_lsp.protocol.commands import ChatParams
from zengine_lsp.protocol.status import ChatSummary, Snapshot


class Empty(Value):
    """No fields."""


class OpenChat(Value):
    """Which chat to open."""

    chat_id: str | None = None
    """Without one, a new chat. It is stored once something happens in it."""
    worktree: bool | None = None
    """Whether the new chat works in a git worktree of its own."""


class ForkChat(ChatParams):
    """Which chat to copy, and how much of it. Files are left as they are."""

    turn_id: str | None = None
    """The copy ends before this turn. Without one, it holds the whole chat."""


class OpenedChat(Value):
    """A chat whose events this client now gets."""

    chat_id: str
    snapshot: Snapshot


class LeftChat(Value):
    """What became of a chat that is no longer shown."""

    is_closed: bool


class ListChats(Value):
    """A search of this workspace's chats."""

    query: str | None = None
    """Words that the title or the conversation must all hold."""


class ChatList(Value):
    """Chats, the latest first."""

    chats: tuple[ChatSummary, ...]


class ExportedChat(Value):
    """A transcript as Markdown."""

    file_name: str
    markdown: str


class CardDiffParams(ChatParams):
    """Names an open card that has a `diff` preview."""

    card_id: str
    hunks: tuple[int, ...] | None = None
    """The hunks that are accepted so far. Without it, all of them."""


class CardDiff(Value):
    """Both sides of a proposed edit."""

    path: str
    uri: str
    before: str
    after: str
    """With only the accepted hunks applied."""
    hunks: tuple[Hunk, ...]
    """All of them, accepted or not, placed in `before` and in this `after`."""


class CompleteParams(ChatParams):
    """A message that is being typed."""

    text: str
    """All of it up to the cursor."""


class Completion(Value):
    """A slash command, an argument of one, or an `@` file or symbol."""

    label: str
    detail: str | None = None
    insert: str


class Completions(Value):
    """Ways to go on, the best first."""

    replace: str
    """The end of `text` that a completion's `insert` takes the place of."""
    completions: tuple[Completion, ...]


Picker = Literal["mode", "model", "effort"]


class ChoicesParams(ChatParams):
    """Names a picker."""

    picker: Picker


class Choice(Value):
    """A row of a picker."""

    id: str
    """The value for `setMode`, `setModel` or `setEffort`."""
    label: str
    description: str | None = None
    current: bool = False
    confirm: str | None = None
    """A warning that the user must accept before this is chosen."""


class Choices(Value):
    """The rows of a picker."""

    choices: tuple[Choice, ...]


class InboxEntry(Value):
    """A card that is open in some chat."""

    chat_id: str
    chat_title: str
    card: Card


class Inbox(Value):
    """What needs the user, across the open chats, the most pressing first."""

    entries: tuple[InboxEntry, ...]


class Row(Value):
    """A line of a view."""

    id: str
    label: str
    value: str | None = None
    share: float | None = None
    """From 0 to 1, to draw as a bar."""
    detail: str | None = None
    actions: tuple[Action, ...] = ()
    """Resolve one as a card's, with the row's id as `cardId`, and then ask for the view again."""


class Section(Value):
    """A titled group of rows."""

    title: str
    text: str | None = None
    rows: tuple[Row, ...] = ()


class View(Value):
    """A page of sections."""

    sections: tuple[Section, ...]
    refresh_ms: int | None = None
    """Set while the page shows progress. If it is still open by then, ask for it again."""


class ProviderOffer(Value):
    """A hosted provider that a key connects."""

    label: str
    key_variable: str
    """Start the server with the key in this environment variable."""


class Setup(Value):
    """What a first-run guide needs."""

    model: str | None = None
    """The model that was found."""
    help: str | None = None
    """How to connect one, when none was."""
    providers: tuple[ProviderOffer, ...]
    settings_uri: str
    """The user's `settings.toml`, which may not exist yet."""
