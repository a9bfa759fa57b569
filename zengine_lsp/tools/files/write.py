"""The Write tool: creates a file, or replaces all of its text."""

from pathlib import Path

from pydantic import model_validator

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.text.lines import carry_endings, ending_near
from zengine_lsp.tools.files.file_writing import FileWritingTool
from zengine_lsp.tools.tool import Arguments


class WriteArguments(Arguments):
    file_path: str
    content: str

    @model_validator(mode="before")
    @classmethod
    def _refuse_appending(cls, given: JsonObject) -> JsonObject:
        """Other agents' tools can append. To ignore that argument would lose the file's text."""
        if given.get("append") in (True, "true") or given.get("mode") in ("a", "append"):
            raise ValueError("it replaces the whole file and cannot append, so use Edit for that")
        return given


class Write(FileWritingTool[WriteArguments]):
    name = "Write"
    arguments = WriteArguments
    matches_again = False

    def target(self, arguments: WriteArguments) -> str:
        return arguments.file_path

    def rewrite(self, arguments: WriteArguments, path: Path, text: str | None) -> str:
        # Read hides line endings, so LF says nothing of what the model wants, but CRLF does.
        if text is None or "\r\n" in arguments.content:
            return arguments.content
        return carry_endings(text, arguments.content, ending_near(text, 0))
