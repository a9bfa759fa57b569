"""The Edit tool: replaces quoted text in a file."""

from pathlib import Path

from pydantic import Field

from zengine_lsp.tools.files.file_writing import FileWritingTool, require_text
from zengine_lsp.tools.files.matching import replace
from zengine_lsp.tools.files.notebooks import parse_notebook
from zengine_lsp.tools.tool import Arguments, ToolError


class TextReplacement(Arguments):
    old_string: str
    new_string: str
    replace_all: bool = False


class _FileArguments(Arguments):
    file_path: str


# Models write arguments in the order of the schema, and this order of bases puts the path first.
class EditArguments(TextReplacement, _FileArguments):
    pass


class Edit(FileWritingTool[EditArguments]):
    name = "Edit"
    arguments = EditArguments

    def target(self, arguments: EditArguments) -> str:
        return arguments.file_path

    def rewrite(self, arguments: EditArguments, path: Path, text: str | None) -> str:
        refuse_notebook(path, text)
        return apply_replacement(arguments, text)


def apply_replacement(replacement: TextReplacement, text: str | None) -> str:
    if text is None and not replacement.old_string:
        return replacement.new_string
    return replace(
        require_text(text), replacement.old_string, replacement.new_string, replacement.replace_all
    )


def refuse_notebook(path: Path, text: str | None) -> None:
    """Refuses a text edit of a valid notebook. A broken one may be repaired as JSON."""
    if path.suffix == ".ipynb" and text is not None and parse_notebook(text) is not None:
        raise ToolError("This file is a notebook. Change its cells with NotebookEdit.")


class MultiEditArguments(Arguments):
    file_path: str
    edits: tuple[TextReplacement, ...] = Field(min_length=1)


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
