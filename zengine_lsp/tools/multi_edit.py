"""The MultiEdit tool: several replacements in one file, all or none."""

from pathlib import Path

from pydantic import Field

from zengine_lsp.tools.edit import Replacement, apply_replacement, refuse_notebook
from zengine_lsp.tools.file_writing import FileWritingTool, require_text
from zengine_lsp.tools.tool import Arguments, ToolError


class MultiEditArguments(Arguments):
    file_path: str
    edits: tuple[Replacement, ...] = Field(min_length=1)


class MultiEdit(FileWritingTool[MultiEditArguments]):
    name = "MultiEdit"
    arguments = MultiEditArguments

    def target(self, arguments: MultiEditArguments) -> str:
        return arguments.file_path

    def rewrite(self, arguments: MultiEditArguments, path: Path, text: str | None) -> str:
        refuse_notebook(path, text)
        for number, replacement in enumerate(arguments.edits, 1):
            try:
                text = apply_replacement(replacement, text)
            except ToolError as error:
                raise ToolError(
                    f"Edit {number} of {len(arguments.edits)} failed, so none was made: {error}"
                ) from error
        return require_text(text)
