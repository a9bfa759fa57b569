"""The LoadMcpTools tool: gives the model the specs of MCP tools that it knows only by name."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from pydantic import Field

from zengine_lsp.extensions.mcp.offers import RemoteTool
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput

_MOST_BY_QUERY = 5
_MOST_AT_ONCE = 30
_WEIGHT_OF_A_NAME = 3


class Shelf(Protocol):
    def usable(self) -> Sequence[RemoteTool]: ...

    def load(self, names: Iterable[str]) -> None: ...


class LoadMcpToolsArguments(Arguments):
    names: tuple[str, ...] = Field(default=(), max_length=_MOST_AT_ONCE)
    query: str = Field(default="", description="Or what a tool should do")


class LoadMcpTools(Tool[LoadMcpToolsArguments]):
    name = "LoadMcpTools"
    arguments = LoadMcpToolsArguments

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def title(self, arguments: LoadMcpToolsArguments, context: ToolContext) -> str:
        return ", ".join(filter(None, (*arguments.names, arguments.query)))

    async def run(self, arguments: LoadMcpToolsArguments, context: ToolContext) -> ToolOutput:
        tools = self._shelf.usable()
        named = {name: _named(name, tools) for name in arguments.names}
        found = [tool for each in named.values() for tool in each]
        found += _best_matches(arguments.query, tools)
        names = list(dict.fromkeys(tool.name for tool in found))
        if not names:
            raise ToolError("No MCP tool matches. Give names from the list, or other words.")
        self._shelf.load(names[:_MOST_AT_ONCE])
        lines = [f"You can now call: {', '.join(names[:_MOST_AT_ONCE])}."]
        if rest := len(names[_MOST_AT_ONCE:]):
            lines.append(f"{rest} more were not loaded. Name those that you need.")
        if unknown := [name for name, each in named.items() if not each]:
            lines.append(f"There is no MCP tool named {', '.join(unknown)}.")
        return ToolOutput("\n".join(lines), counted(len(names) - rest, "tool"))


def _named(name: str, tools: Sequence[RemoteTool]) -> list[RemoteTool]:
    """Finds tools by their full name, their name without the server, or their server's name."""
    return [
        tool
        for tool in tools
        if name in (tool.name, tool.own_name)
        or tool.name.endswith(f"__{name}")
        or tool.name.startswith(f"{name}__")
    ]


def _best_matches(query: str, tools: Sequence[RemoteTool]) -> list[RemoteTool]:
    wanted = _words(query)

    def score(tool: RemoteTool) -> int:
        in_name = len(wanted & _words(f"{tool.server} {tool.own_name}"))
        return _WEIGHT_OF_A_NAME * in_name + len(wanted & _words(tool.description))

    return sorted(filter(score, tools), key=score, reverse=True)[:_MOST_BY_QUERY] if wanted else []


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]{2,}", spaced.casefold())}
