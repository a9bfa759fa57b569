"""The base class of all tools, and the values that they take and return.

A call goes through three stages. `access` says what it would do, without doing it, so that the gate
can judge it. `propose` works out a file's new text once the call may read the file. `run` acts.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from msgspec import Struct
from pydantic import BaseModel, ConfigDict

from zengine_lsp.planning.plan import StepSpec
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.cards import Preview, Question
from zengine_lsp.protocol.items import FileLink
from zengine_lsp.protocol.messages import ImagePart, ToolSpec
from zengine_lsp.protocol.plan import Todo
from zengine_lsp.protocol.tools import ToolInfo, tool_info

if TYPE_CHECKING:
    from zengine_lsp.index.index import WorkspaceIndex
    from zengine_lsp.process.jobs import Jobs
    from zengine_lsp.process.shell import CommandResult, Shell
    from zengine_lsp.workspace.changes import FileChange
    from zengine_lsp.workspace.documents import Document
    from zengine_lsp.workspace.workspace import Workspace


class ToolError(Exception):
    """The call could not be carried out. The message tells the model why, and what to do."""


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class MoreToRead(Struct, frozen=True):
    next_line: int
    footer: str
    """The end of the result's text, which tells the model so."""


class ToolOutput(Struct, frozen=True):
    """The result of a call that was carried out. A command that exits with 1 is one too."""

    text: str
    """For the model."""
    summary: str
    """For the user, in a few words, such as `12 lines` or `exit 1`."""
    went_badly: bool = False
    images: tuple[ImagePart, ...] = ()
    preview: Preview | None = None
    link: FileLink | None = None
    changed: tuple[Path, ...] = ()
    """The files that a file-writing tool changed."""
    notice: str | None = None
    """A warning that the user must see too, such as that an edit is not saved yet."""
    command: "CommandResult | None" = None
    """Of a shell command that ran to its end."""
    more: MoreToRead | None = None
    """Of a Read that stopped before the end of its file."""


class Reviewed(Struct, frozen=True):
    """The change that was proposed at the gate, and the part of it that may be applied."""

    change: "FileChange"
    hunks: frozenset[int] | None = None
    """None stands for all of them."""


LinesOf = Callable[[Sequence[Path]], Awaitable[Mapping[Path, Sequence[str]]]]
"""Gives the first matching lines of some of a search's files."""


class ToolHost(Protocol):
    """What a tool may know of its chat, and do to it."""

    @property
    def index(self) -> "WorkspaceIndex": ...

    @property
    def jobs(self) -> "Jobs": ...

    @property
    def trusted_roots(self) -> tuple[Path, ...]: ...

    def seen_digest(self, path: Path) -> str | None:
        """The digest of a file's text when the model last read or wrote it."""

    def seen_text(self, path: Path) -> str | None:
        """That text itself, if it is still in memory."""

    def mark_seen(self, document: "Document") -> None: ...

    def is_protected(self, path: Path) -> bool:
        """Whether reading a file always asks, so that a search must not show its text."""

    def may_read(self, path: Path) -> bool:
        """False for a file that a search must leave out, as a `Read` rule denies or asks for it.

        A search calls it from a worker thread, for up to thousands of files.
        """

    def may_withhold_below(self, folder: Path) -> bool:
        """Whether `may_read` could be false for anything in a folder."""

    def new_artifact(self, suffix: str) -> Path:
        """An unused path in the chat's folder, for output that is too long to send."""

    async def telling_excerpt(self, command: str, excerpt: str, saved: Path | None) -> str:
        """Returns the part of a command's output to send: `excerpt`, or a better selection."""

    async def useful_first(
        self, pattern: str, paths: Sequence[Path], lines_of: LinesOf
    ) -> Sequence[Path]:
        """Which files of a search that is about to be cut should come first, if any."""

    def set_todos(self, todos: tuple[Todo, ...]) -> None: ...

    async def redraft(self, specs: Sequence[StepSpec], reason: str | None) -> ToolOutput: ...

    async def ask(self, questions: tuple[Question, ...]) -> ToolOutput: ...

    async def propose(self, markdown: str) -> ToolOutput: ...


class ToolContext(Struct, frozen=True):
    workspace: "Workspace"
    shell: "Shell"
    chat: ToolHost
    progress: Callable[[str], None]
    """Takes live output for the user. Call it on the event loop."""
    reviewed: Reviewed | None = None
    rewrite: Callable[[str], str] = str
    """Gives the shell line to run in place of one. It does the same, and records its checks."""


ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)


class Tool(ABC, Generic[ArgumentsT]):
    """Its description is `prompts/tools/<name>.md`, and its entry is in `protocol/tools.py`."""

    name: str
    arguments: type[ArgumentsT]
    is_deferred: bool = False
    """It can be planned and called, but the model has not been given its spec."""
    own_spec: ToolSpec | None = None
    """For a tool that is described at run time."""

    @property
    def info(self) -> ToolInfo:
        return tool_info(self.name)

    @abstractmethod
    def title(self, arguments: ArgumentsT, context: ToolContext) -> str:
        """What the call acts on, for the transcript: a path, a pattern, a command."""

    def access(self, arguments: ArgumentsT, context: ToolContext) -> Access:
        """What the call would do. It may look at the disk, but changes nothing."""
        return Access(self.name, self.info.effect)

    async def propose(self, arguments: ArgumentsT, context: ToolContext) -> "FileChange | None":
        """The change that a file-writing tool would make. Raises `ToolError` if it cannot."""
        return None

    @abstractmethod
    async def run(self, arguments: ArgumentsT, context: ToolContext) -> ToolOutput:
        """Carry the call out, or raise `ToolError`. Cancelling stops all that it started."""
