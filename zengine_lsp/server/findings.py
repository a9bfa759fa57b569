"""Shows failing tests and the findings of a review as diagnostics."""

from pathlib import Path

from lsprotocol import types

from zengine_lsp.server.session import Session
from zengine_lsp.text.display import safe_markdown

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
}
_END_OF_LINE = 10_000
"""Clients cut a column back to the line's length."""


def publish_findings(session: Session, path: Path) -> None:
    document = session.documents.at(path)
    diagnostics = [
        types.Diagnostic(
            types.Range(
                types.Position(max(finding.line - 1, 0), 0),
                types.Position(max(finding.line - 1, 0), _END_OF_LINE),
            ),
            safe_markdown(finding.message),
            _SEVERITIES[finding.severity],
            source="Z Engine",
        )
        for finding in session.engine.host.findings.at(path)
    ]
    uri = document.uri if document else path.as_uri()
    session.rpc.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics))
