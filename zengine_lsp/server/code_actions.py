"""Code actions on source files: each starts a turn about a diagnostic or a selection."""

from lsprotocol import types

from zengine_lsp.protocol import methods
from zengine_lsp.protocol.commands import FileAttachment
from zengine_lsp.protocol.editor import Compose
from zengine_lsp.protocol.queries import Empty
from zengine_lsp.server.documents import OpenDocument
from zengine_lsp.server.session import COMMAND_PREFIX, Session

_CONTEXT_LINES = 20
_MOST_PROBLEMS = 10


class CodeActions:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._workspace = session.engine.host.workspace
        session.command("compose", self._compose)

    async def offered(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document = self._session.documents.get(params.text_document.uri)
        if document is None:
            return []
        start, end = params.range.start, params.range.end
        # A selection of whole lines ends at the start of the line after them.
        first, last = start.line + 1, max(end.line + (end.character > 0), start.line + 1)
        found = []
        if problems := await self._problems(document, params, first, last):
            listed = "\n".join(f"> {' '.join(problem.split())}" for problem in problems)
            name = self._workspace.display(document.path)
            around = _lines(document, max(first - _CONTEXT_LINES, 1), last + _CONTEXT_LINES)
            message = Compose(
                text=f"Fix this in {name}:\n{listed}", attachments=(around,), send=True
            )
            found.append(_action("Fix with Z Engine", "quickfix", message))
        if start != end:
            selection = (_lines(document, first, last),)
            explain = Compose(text="Explain this code.", attachments=selection, send=True)
            edit = Compose(text="Change this code: ", attachments=selection, send=False)
            found.append(_action("Explain with Z Engine", "refactor", explain))
            found.append(_action("Edit with Z Engine", "refactor.rewrite", edit))
        return found

    async def _problems(
        self, document: OpenDocument, params: types.CodeActionParams, first: int, last: int
    ) -> list[str]:
        editor = self._session.editor
        found = [(each.range.start.line + 1, each.message) for each in params.context.diagnostics]
        is_automatic = params.context.trigger_kind == types.CodeActionTriggerKind.Automatic
        # Some clients hand a server only the diagnostics that it published itself.
        if not found and editor.has_language_features and not is_automatic:
            reported = await editor.diagnostics(document.path, 0) or ()
            found = [(each.line, each.message) for each in reported if first <= each.line <= last]
        return [f"line {line}: {message}" for line, message in found[:_MOST_PROBLEMS]]

    async def _compose(self, raw: object) -> None:
        await self._session.rpc.ask_for(methods.COMPOSE, Compose.model_validate(raw), Empty, 30)


def _lines(document: OpenDocument, first: int, last: int) -> FileAttachment:
    return FileAttachment(uri=document.uri, start_line=first, end_line=last)


def _action(title: str, kind: str, message: Compose) -> types.CodeAction:
    command = types.Command(title, f"{COMMAND_PREFIX}compose", arguments=[message.to_wire()])
    return types.CodeAction(title, kind, command=command)
