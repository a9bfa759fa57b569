"""Shows reviews, chats and diagnostics for the engine: in the panel, or in its stand-in."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lsprotocol import types

from zengine_lsp.engine import Diagnostic
from zengine_lsp.protocol import methods
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import Attachment, ChatParams
from zengine_lsp.protocol.editor import Compose
from zengine_lsp.protocol.queries import Empty
from zengine_lsp.protocol.review import ReviewParams
from zengine_lsp.server.plain.client import PlainClient
from zengine_lsp.server.session import Session
from zengine_lsp.text.display import safe_markdown

_ANSWER_SECONDS = 30
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
}
_END_OF_LINE = 10_000
"""Clients cut a column back to the line's length."""


class LspUi:
    def __init__(self, session: Session, plain: PlainClient) -> None:
        self._session = session
        self._plain = plain

    def show_review(self, chat_id: str, turn_id: str | None) -> None:
        review = ReviewParams(chat_id=chat_id, turn_id=turn_id)
        if self._plain.is_in_use:
            self._plain.reviews.show(review)
        else:
            self._ask(methods.SHOW_REVIEW, review)

    def offer_text(self, text: str) -> None:
        if not self._plain.is_in_use:
            self._ask(methods.COMPOSE, Compose(text=text, send=False))

    def offer_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        if not self._plain.is_in_use:
            self._ask(methods.COMPOSE, Compose(text="", attachments=attachments, send=False))

    def show_diagnostics(self, path: Path, diagnostics: Sequence[Diagnostic]) -> None:
        document = self._session.documents.at(path)
        uri = document.uri if document else path.as_uri()
        params = types.PublishDiagnosticsParams(uri, list(map(_lsp_diagnostic, diagnostics)))
        self._session.rpc.text_document_publish_diagnostics(params)

    def show_chat(self, chat_id: str) -> None:
        if self._plain.is_in_use:
            self._plain.switch_to(self._session.engine.chat(chat_id))
        else:
            self._ask(methods.SHOW_CHAT, ChatParams(chat_id=chat_id))

    def _ask(self, method: methods.Method, params: Value) -> None:
        """In the background: the client answers with requests of its own, which must not wait."""
        ask = partial(self._session.rpc.ask_for, method, params, Empty, _ANSWER_SECONDS)
        self._session.in_background(ask)


def _lsp_diagnostic(diagnostic: Diagnostic) -> types.Diagnostic:
    line = max(diagnostic.line - 1, 0)
    return types.Diagnostic(
        types.Range(types.Position(line, 0), types.Position(line, _END_OF_LINE)),
        safe_markdown(diagnostic.message),
        _SEVERITIES[diagnostic.severity],
        source="Z Engine",
    )
