"""Code actions on source files: each starts a turn from a comment, a diagnostic or a selection."""

from lsprotocol import types

from zengine_lsp.protocol import methods
from zengine_lsp.protocol.commands import FileAttachment
from zengine_lsp.protocol.editor import Compose
from zengine_lsp.protocol.items import ReceiptItem
from zengine_lsp.protocol.queries import Empty
from zengine_lsp.server.documents import OpenDocument
from zengine_lsp.server.plain.client import PlainClient
from zengine_lsp.server.plain.comments import Comment, comment_within, new_comment
from zengine_lsp.server.session import Session, server_command
from zengine_lsp.text.display import harmless
from zengine_lsp.text.lines import editor_lines
from zengine_lsp.text.wording import shortened

_CONTEXT_LINES = 20
_MOST_PROBLEMS = 10


class CodeActions:
    def __init__(self, session: Session, plain: PlainClient) -> None:
        self._session = session
        self._plain = plain
        session.command("compose", self._compose)

    async def offered(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document = self._session.documents.get(params.text_document.uri)
        if document is None or self._plain.is_transcript(document.path):
            return []
        start, end = params.range.start, params.range.end
        # A selection of whole lines ends at the start of the line after them.
        first, last = start.line + 1, max(end.line + (end.character > 0), start.line + 1)
        found = []
        lines = editor_lines(document.text)
        if comment := comment_within(document.path, lines, first, last):
            found += self._for_comment(document, comment, last)
        if problems := await self._problems(document, params, first, last):
            listed = "\n".join(f"> {' '.join(problem.split())}" for problem in problems)
            name = self._session.engine.workspace.display(document.path)
            around = _lines(document, max(first - _CONTEXT_LINES, 1), last + _CONTEXT_LINES)
            message = Compose(
                text=f"Fix this in {name}:\n{listed}", attachments=(around,), send=True
            )
            found.append(self._action("Fix with Z Engine", "quickfix", message))
        if start != end:
            selection = (_lines(document, first, last),)
            explain = Compose(text="Explain this code.", attachments=selection, send=True)
            found.append(self._action("Explain with Z Engine", "refactor", explain))
            if not self._plain.is_in_use:
                edit = Compose(text="Change this code: ", attachments=selection, send=False)
                found.append(self._action("Edit with Z Engine", "refactor.rewrite", edit))
            elif comment is None and first <= len(lines):
                found.append(self._start_comment(document, lines[first - 1], first, last))
        chats = self._session.engine.chats
        is_suggested = any(chat.has_suggestion_for(document.path) for chat in chats)
        if is_suggested or self._was_just_changed(document):
            review = Compose(
                text=f"/review {self._session.engine.workspace.display(document.path)}", send=True
            )
            found.append(self._action("Run a review?", "quickfix", review))
        return found

    def _was_just_changed(self, document: OpenDocument) -> bool:
        """Whether the last thing in some chat is the receipt of a turn that changed the file."""
        chats = self._session.engine.chats
        latest = (chat.last_item for chat in chats)
        links = (link for item in latest if isinstance(item, ReceiptItem) for link in item.files)
        return any(link.uri == document.path.as_uri() for link in links)

    def _for_comment(
        self, document: OpenDocument, comment: Comment, last: int
    ) -> list[types.CodeAction]:
        first = max(comment.first - _CONTEXT_LINES, 1)
        around = _lines(document, first, max(comment.last + _CONTEXT_LINES, last))
        message = Compose(text=comment.words, attachments=(around,), send=True)
        title = f"Send to Z Engine: {harmless(shortened(comment.words, 50))}"
        found = [self._action(title, "quickfix", message)]
        if self._plain.is_in_use:
            found += self._plain.menus.actions_with(comment.words)
            if self._plain.has_conversation:
                title = "Send to Z Engine in a new chat"
                found.append(self._action(title, "refactor", message, "sendToNewChat"))
                title = "Rewind the last turn, and send this in its place"
                found.append(self._action(title, "refactor", message, "replaceMessage"))
        return found

    def _start_comment(
        self, document: OpenDocument, line: str, first: int, last: int
    ) -> types.CodeAction:
        """Standard LSP cannot ask for words, so the user gets a comment to finish and send."""
        what = "line" if first == last else f"{last - first + 1} lines"
        comment = new_comment(document.path, f"Change the next {what}: ")
        indent = line[: len(line) - len(line.lstrip())]
        ending = "\r\n" if "\r\n" in document.text else "\n"
        place = types.Position(first - 1, 0)
        insertion = types.TextEdit(types.Range(place, place), f"{indent}{comment}{ending}")
        edit = self._session.editor.workspace_edit(document, [insertion])
        title = "Edit with Z Engine: start an @z comment"
        return types.CodeAction(title, "refactor.rewrite", edit=edit)

    def _action(
        self, title: str, kind: str, message: Compose, plain_command: str = "send"
    ) -> types.CodeAction:
        name = plain_command if self._plain.is_in_use else "compose"
        command = server_command(title, name, message.to_wire())
        return types.CodeAction(title, kind, command=command)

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
    count = len(editor_lines(document.text.removesuffix("\n")))
    return FileAttachment(uri=document.uri, start_line=min(first, count), end_line=min(last, count))
