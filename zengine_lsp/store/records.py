"""What a journal holds: the events that clients saw, and the facts that only the engine needs.

These are a stored format. Fields may be added with defaults. Any other change needs a new
`FORMAT` and a migration.
"""

from typing import Annotated, Literal, get_args

from pydantic import Field, JsonValue
from typing_extensions import TypeIs

from zengine_lsp.planning.plan import Plan
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import Attachment
from zengine_lsp.protocol.events import Event
from zengine_lsp.protocol.messages import AssistantMessage, Content, ToolResult, Usage
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.store.card_records import CardMeant
from zengine_lsp.store.check_records import ChangeJudged, CheckRan, FailuresListed
from zengine_lsp.store.checkpoint_records import CheckpointFact
from zengine_lsp.store.secret_records import Screened
from zengine_lsp.store.view_records import SetAside
from zengine_lsp.store.worktree_records import WorktreeFact, WorktreePlace

FORMAT = 1


class Header(Value):
    """The first line."""

    type: Literal["header"] = "header"
    format: int = FORMAT
    root: str
    worktree: WorktreePlace | None = None


class Said(Value):
    """Content for the model from the user's side: their words, attachments, the engine's notes."""

    type: Literal["said"] = "said"
    content: tuple[Content, ...]


class Briefed(Value):
    """Something that the model must always know. It is told again after a summary."""

    type: Literal["briefed"] = "briefed"
    key: str
    text: str
    source: str = ""
    """A digest of what the text was made from. It is told again only when that changes."""
    file: str | None = None
    """The instruction file that it tells of, if it does."""


class Attached(Value):
    """The files and images of a message, queued or sent."""

    type: Literal["attached"] = "attached"
    message_id: str
    attachments: tuple[Attachment, ...]


class Cleared(Value):
    """Old results gave way to these markers, by call id."""

    type: Literal["cleared"] = "cleared"
    markers: dict[str, str]
    arguments: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The names of the arguments that went too."""


class Summarised(Value):
    """All but the last `kept` messages gave way to this text."""

    type: Literal["summarised"] = "summarised"
    text: str
    kept: int
    briefings: dict[str, str] = Field(default_factory=dict)
    """Those that had to be shortened to fit."""


class Replied(Value):
    type: Literal["replied"] = "replied"
    message: AssistantMessage
    at: float = 0
    """Seconds since the Unix epoch."""
    usage: Usage = Field(default_factory=Usage)


class Resulted(Value):
    type: Literal["resulted"] = "resulted"
    result: ToolResult
    changed: tuple[str, ...] = ()
    may_have_changed: bool = False
    """A command ran whose effects are not known."""


class Spent(Value):
    """The cost of a side request."""

    type: Literal["spent"] = "spent"
    usage: Usage


class ReasoningDropped(Value):
    """The provider rejected the reasoning so far, so it is never replayed again."""

    type: Literal["reasoningDropped"] = "reasoningDropped"


class ProviderRefused(Value):
    """The provider refused these, so they are not sent again."""

    type: Literal["refused"] = "refused"
    pieces: tuple[str, ...] = ()
    """The digests of pieces of the history."""
    tools: dict[str, str] = Field(default_factory=dict)
    """The digest of each tool's definition, by its name."""
    is_request: bool = False
    """The open turn's request was refused."""


class Seen(Value):
    """The model knows this text of a file, and so may edit it."""

    type: Literal["seen"] = "seen"
    path: str
    digest: str


class Titled(Value):
    type: Literal["titled"] = "titled"
    title: str


class Chosen(Value):
    """The user changed the options that are present."""

    type: Literal["chosen"] = "chosen"
    mode: Mode | None = None
    model: str | None = None
    effort: Effort | Literal["auto"] | None = None
    review: bool | None = None


class Granted(Value):
    """Allow rules for this chat."""

    type: Literal["granted"] = "granted"
    rules: tuple[str, ...]


class HooksAdopted(Value):
    """A skill or a command was used, whose hooks hold for the rest of the chat."""

    type: Literal["hooksAdopted"] = "hooksAdopted"
    path: str


class HooksDropped(Value):
    """The file of such hooks is gone, and the user has chosen to go on without them."""

    type: Literal["hooksDropped"] = "hooksDropped"
    path: str


class Drafted(Value):
    """A plan document waits for the next request, or, with no path, no longer does."""

    type: Literal["drafted"] = "drafted"
    path: str | None = None


class Carried(Value):
    """What Continue, an interrupt and queued words take over from a turn that ended early."""

    type: Literal["carried"] = "carried"
    words: tuple[str, ...]
    plan: Plan


class PlanSaved(Value):
    """The running turn's plan, for Continue to take over should the process be killed."""

    type: Literal["planSaved"] = "planSaved"
    words: tuple[str, ...]
    plan: Plan
    document: str | None = None
    """The plan document, while the turn is paused."""


class Remembered(Value):
    """Something that a decision feature keeps for this chat."""

    type: Literal["remembered"] = "remembered"
    feature: str
    key: str
    value: JsonValue = None


class Offered(Value):
    """Only the first release wrote this. It is read as a `CardMeant`."""

    type: Literal["offered"] = "offered"
    card_id: str
    source: str
    rule: str | None = None
    files: tuple[str, ...] = ()


Fact = (
    Header
    | Said
    | Briefed
    | Cleared
    | Summarised
    | SetAside
    | Replied
    | Resulted
    | Spent
    | ReasoningDropped
    | ProviderRefused
    | Seen
    | Titled
    | Chosen
    | Granted
    | HooksAdopted
    | HooksDropped
    | Drafted
    | Carried
    | PlanSaved
    | Remembered
    | Offered
    | CardMeant
    | Attached
    | Screened
    | CheckRan
    | FailuresListed
    | ChangeJudged
    | CheckpointFact
    | WorktreeFact
)
Record = Annotated[Event | Fact, Field(discriminator="type")]
_FACT_TYPES = frozenset(get_args(Fact))


def is_fact(record: Record) -> TypeIs[Fact]:
    """`isinstance` with a union of pydantic models is slow enough to delay opening a chat."""
    return type(record) in _FACT_TYPES
