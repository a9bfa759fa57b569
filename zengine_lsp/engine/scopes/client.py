"""What the engine may ask an editor to show. None of these calls may block."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from zengine_lsp.engine.checks.diagnostics import Diagnostic
from zengine_lsp.protocol.commands import Attachment


class ClientUi(Protocol):
    def show_chat(self, chat_id: str) -> None:
        """Switch to a chat that the engine has opened, such as a fork."""

    def show_review(self, chat_id: str, turn_id: str | None) -> None: ...

    def show_diagnostics(self, path: Path, diagnostics: Sequence[Diagnostic]) -> None:
        """These replace all that were shown for the file."""

    def offer_text(self, text: str) -> None:
        """Put a message where the user can change it and send it again."""

    def offer_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        """Put these back with the message that the user is writing."""
