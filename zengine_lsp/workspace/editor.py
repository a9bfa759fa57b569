"""What the workspace needs from an editor. The language server provides it; a terminal has none."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from zengine_lsp.protocol.editor import EditorDiagnostic, EditorLocation


class Editor(Protocol):
    @property
    def can_save(self) -> bool:
        """Whether the client answers a request to save a buffer."""

    @property
    def has_language_features(self) -> bool:
        """Whether `diagnostics` and `locate` can have answers."""

    async def apply(self, path: Path, version: int, text: str) -> bool:
        """Make the open buffer hold `text`, as one undo step that touches only what differs.

        `path` is the real path. False when the buffer has left `version`, or the editor refused.
        When it returns True, `Buffers` already holds the new text.
        """

    async def save(self, path: Path) -> bool: ...

    async def diagnostics(self, path: Path, wait_ms: int) -> tuple[EditorDiagnostic, ...] | None:
        """What the editor's other language servers report. None when it gave no answer."""

    async def locate(
        self, kind: Literal["definition", "references"], path: Path, line: int, prefix: str
    ) -> tuple[EditorLocation, ...] | None: ...
