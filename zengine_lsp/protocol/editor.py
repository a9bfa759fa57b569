"""What a client declares about itself, and what the server may ask of it."""

from typing import Literal

from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import Attachment


class InitializationOptions(Value):
    """The `initializationOptions` of LSP's `initialize`."""

    panel: bool = False
    """The client draws chats and cards, and answers `zengine/editor/save`."""
    language_features: bool = False
    """The client answers `zengine/editor/diagnostics` and `zengine/editor/locate`."""
    restricted: bool = False
    """The editor does not trust the workspace, so no project is trusted, whatever is stored."""


class DocumentParams(Value):
    """Names a file."""

    uri: str


class Saved(Value):
    """The end of a save."""

    saved: bool = True


class DiagnosticsParams(DocumentParams):
    """Asks what the editor's other language servers say of a file."""

    wait_ms: int = 0
    """The file has just changed: wait up to this long for them to publish again."""


class EditorDiagnostic(Value):
    """A problem in a file."""

    line: int
    """Counted from 1."""
    severity: Literal["error", "warning", "information", "hint"]
    message: str
    source: str | None = None


class EditorDiagnostics(Value):
    """All problems in a file."""

    diagnostics: tuple[EditorDiagnostic, ...] = ()


class LocateParams(DocumentParams):
    """Asks the editor's other language servers about the symbol at a place."""

    kind: Literal["definition", "references"]
    line: int
    """Counted from 1."""
    prefix: str
    """The text of that line before the symbol. Its length is the column, in any encoding."""


class EditorLocation(Value):
    """A line of a file."""

    uri: str
    line: int
    """Counted from 1."""


class EditorLocations(Value):
    """Where a symbol is defined or used."""

    locations: tuple[EditorLocation, ...] = ()


class Compose(Value):
    """A message from a code action. Show the panel and put it in the current chat."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    send: bool
    """Submit it at once. Otherwise leave it in the composer for the user to finish."""
