"""Cards: everything that the server asks of a person, as data that a client draws generically."""

from typing import Annotated, Literal

from pydantic import Field

from zengine_lsp.protocol.base import Value


class Action(Value):
    """A button. Choosing it sends `zengine/card/resolve` with its id."""

    id: str
    label: str
    key: str | None = None
    """One character that chooses it from the keyboard, unique on its card."""
    style: Literal["primary", "normal", "danger"] = "normal"
    detail: str | None = None
    """Shown with the label, such as the rule that would be saved."""
    text_prompt: str | None = None
    """When present, the user may add text, and this is the placeholder of its field."""
    needs_text: bool = False
    """The text is no mere note, so ask for it at once."""
    in_menu: bool = False
    """It is seldom wanted, so it goes in a menu beside the other buttons."""


class DiffPreview(Value):
    """A change to one file."""

    type: Literal["diff"] = "diff"
    path: str
    """For display: relative to the workspace where it can be."""
    uri: str
    diff: str
    """Unified hunks, from the first `@@` line on."""
    added: int
    removed: int


class CodePreview(Value):
    """Text to show whole and verbatim, such as a command."""

    type: Literal["code"] = "code"
    text: str
    language: str | None = None


class MarkdownPreview(Value):
    """Markdown from the model. Never render HTML, remote images or command links in it."""

    type: Literal["markdown"] = "markdown"
    text: str


Preview = Annotated[DiffPreview | CodePreview | MarkdownPreview, Field(discriminator="type")]


class Option(Value):
    """One answer that a question offers."""

    label: str
    description: str | None = None


class Question(Value):
    """A question with options to choose from, a field to type in, or both."""

    question: str
    header: str | None = None
    options: tuple[Option, ...] = ()
    multi_select: bool = False
    options_only: bool = False
    """It takes no answer of the user's own."""
    placeholder: str | None = None
    """What a typed answer must be."""
    default: tuple[str, ...] = ()
    """The labels or the text that it starts with. No answer keeps them, and `[""]` clears them."""
    optional: bool = False
    """It may be left empty."""

    @property
    def may_be_skipped(self) -> bool:
        return self.optional or bool(self.default)


CardKind = Literal[
    "approval",
    "lateStep",
    "question",
    "proposal",
    "continue",
    "trust",
    "suggestion",
    "notice",
    "rewindTurn",
    "rewindScope",
    "rewindConflict",
    "editorConflict",
    "discard",
]


class CardCall(Value):
    """The call that a card asks about."""

    item_id: str
    """That of the item which the call gets once the card is answered."""
    tool: str
    title: str


class Card(Value):
    """A request for a decision. Draw it from its fields, whatever its kind."""

    id: str
    kind: CardKind
    title: str
    text: str | None = None
    """Plain text under the title: why the user is asked."""
    preview: Preview | None = None
    """With a `diff`, `zengine/card/diff` gives both sides and the hunks."""
    call: CardCall | None = None
    questions: tuple[Question, ...] = ()
    """A form. Send its `answers` with the first action."""
    document_uri: str | None = None
    """A file that the user may edit before answering. Open it beside the code."""
    actions: tuple[Action, ...]
    """The first accepts. The last declines."""
    waiting: bool = True
    """Whether the turn waits for it. Other cards are offers, and lapse when a turn starts."""


class Hunk(Value):
    """A run of changed lines. Lines count from 0, and either count may be 0."""

    index: int
    before_start: int
    before_count: int
    after_start: int
    after_count: int
    accepted: bool = True
