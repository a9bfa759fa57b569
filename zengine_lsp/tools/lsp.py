"""The LSP tool: asks the editor's other language servers about a file or a symbol."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

import anyio
from anyio import to_thread
from pydantic import Field, field_validator

from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.editor import EditorLocation
from zengine_lsp.tools.listing import protection_note
from zengine_lsp.tools.new_errors import ask_diagnostics, describe
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput
from zengine_lsp.tools.wording import clipped, counted
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.lines import split_lines
from zengine_lsp.workspace.paths import path_from_uri

_MOST_RESULTS = 100
_LOCATE_SECONDS = 15.0
_DIAGNOSTICS_WAIT_MILLISECONDS = 1_000
_SEVERITIES = ("error", "warning", "information", "hint")
_NO_ANSWER = "The editor gave no answer. Use Grep, or run the project's own checks."


class LspArguments(Arguments):
    operation: Literal["diagnostics", "definition", "references"]
    file_path: str
    line: int | None = Field(default=None, ge=0, description="A line that has the symbol, from 1")
    symbol: str | None = None

    @field_validator("operation", mode="before")
    @classmethod
    def _accept_other_names(cls, name: object) -> object:
        return {"goToDefinition": "definition", "findReferences": "references"}.get(str(name), name)


class Lsp(Tool[LspArguments]):
    name = "LSP"
    arguments = LspArguments

    def title(self, arguments: LspArguments, context: ToolContext) -> str:
        name = context.workspace.display(context.workspace.resolve(arguments.file_path).named)
        if arguments.operation == "diagnostics" or not arguments.symbol:
            return f"{arguments.operation} in {name}"
        return f"{arguments.operation} of {arguments.symbol} in {name}"

    def access(self, arguments: LspArguments, context: ToolContext) -> Access:
        return Access(self.name, "read", reads=(context.workspace.resolve(arguments.file_path),))

    async def run(self, arguments: LspArguments, context: ToolContext) -> ToolOutput:
        editor = context.workspace.editor
        if editor is None or not editor.has_language_features:
            raise ToolError(
                "No editor with language servers is connected. Use Grep, or the project's checks."
            )
        document = await context.workspace.read(Path(arguments.file_path))
        if arguments.operation == "diagnostics":
            return await _diagnostics(document.path, context)

        line, prefix = await to_thread.run_sync(_place, document.text, arguments)
        locations = None
        with anyio.move_on_after(_LOCATE_SECONDS):
            locations = await editor.locate(arguments.operation, document.path, line, prefix)
        if locations is None:
            raise ToolError(_NO_ANSWER)
        return await _listing(locations, context)


async def _diagnostics(path: Path, context: ToolContext) -> ToolOutput:
    found = await ask_diagnostics(context.workspace, path, _DIAGNOSTICS_WAIT_MILLISECONDS)
    if found is None:
        raise ToolError(_NO_ANSWER)
    ordered = sorted(found, key=lambda each: (_SEVERITIES.index(each.severity), each.line))
    rows = [describe(each) for each in ordered[:_MOST_RESULTS]]
    if len(found) > _MOST_RESULTS:
        rows.append(f"[{len(found) - _MOST_RESULTS} more are not shown.]")
    nothing = "No problems are reported. That is also so when no language server covers the file."
    return ToolOutput(
        "\n".join(rows) or nothing,
        counted(len(found), "problem"),
        link=context.workspace.link(path),
    )


def _place(text: str, arguments: LspArguments) -> tuple[int, str]:
    """The symbol's line and the text before it. Models miscount, so the nearest line serves."""
    if not arguments.symbol:
        raise ToolError(f"symbol is missing. Give the name whose {arguments.operation} you want.")
    # For `module.name`, a language server must be pointed at `name`.
    name = re.split(r"\.|::|->", arguments.symbol.removesuffix("()"))[-1] or arguments.symbol
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    places = [
        (number, line[: match.start()])
        for number, line in enumerate(split_lines(text), 1)
        if (match := pattern.search(line))
    ]
    if not places:
        raise ToolError(f"{name} is not in the file. Name a file and a line that use the symbol.")
    return min(places, key=lambda place: abs(place[0] - (arguments.line or 1)))


async def _listing(locations: tuple[EditorLocation, ...], context: ToolContext) -> ToolOutput:
    workspace = context.workspace
    places = sorted(
        {(path, each.line) for each in locations if (path := path_from_uri(each.uri)) is not None}
    )
    paths = {path for path, _ in places}
    readable = await to_thread.run_sync(lambda: set(filter(context.chat.may_read, paths)))
    shown = [place for place in places if place[0] in readable]

    texts: dict[Path, list[str]] = {}
    rows = []
    for path, line in shown[:_MOST_RESULTS]:
        if path not in texts:
            texts[path] = []
            # Reading a file outside the workspace needs the user's leave, so it is only named.
            if workspace.contains(path):
                with suppress(WorkspaceError):
                    document = await workspace.read(path)
                    texts[path] = await to_thread.run_sync(split_lines, document.text)
        source = "".join(texts[path][line - 1 : line]).strip()
        rows.append(f"{workspace.display(path)}:{line}: {clipped(source, 200)}".removesuffix(": "))
    if len(shown) > _MOST_RESULTS:
        rows.append(f"[{len(shown) - _MOST_RESULTS} more are not shown.]")
    if hidden := len(paths - readable):
        rows.append(protection_note(hidden))
    nothing = "Nothing was found. The language server may not cover this file: try Grep."
    return ToolOutput("\n".join(rows) or nothing, counted(len(shown), "place"))
