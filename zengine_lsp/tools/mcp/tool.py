"""One tool of an MCP server, as a tool of the agent."""

import json
import re

from pydantic import ConfigDict

from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.names import full_name, plain_names
from zengine_lsp.extensions.mcp.offers import McpError, RemoteTool
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import ToolSpec
from zengine_lsp.text.display import printable
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.wording import clipped
from zengine_lsp.tools.mcp.results import output_of
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput

_LONGEST_DESCRIPTION = 2_000
_LONGEST_ARGUMENT_NAME = 64
_LONGEST_TITLE = 120
_ADDRESS = Regex(r'\b(?:https?|wss?|ftp)://|"(?:url|href)s?": ', re.IGNORECASE)


class McpArguments(Arguments):
    """Accepts any arguments, since the server validates them."""

    model_config = ConfigDict(extra="allow")


class McpTool(Tool[McpArguments]):
    arguments = McpArguments

    def __init__(self, remote: RemoteTool, servers: McpServers, asker: Asker) -> None:
        self.name = remote.name
        self.remote = remote
        self._servers = servers
        self._asker = asker
        properties = remote.schema.get("properties", {})
        names = plain_names(properties, _LONGEST_ARGUMENT_NAME)
        self._own_names = {plain: own for own, plain in names.items()}
        schema = {
            **remote.schema,
            "properties": {names[own]: each for own, each in properties.items()},
            "required": [names[own] for own in remote.schema.get("required", ()) if own in names],
        }
        description = printable(clipped(remote.description, _LONGEST_DESCRIPTION))
        self.own_spec = ToolSpec(
            name=self.name, description=description or remote.own_name, input_schema=schema
        )

    def title(self, arguments: McpArguments, context: ToolContext) -> str:
        values = (arguments.model_extra or {}).items()
        text = ", ".join(f"{name}: {json.dumps(each, ensure_ascii=False)}" for name, each in values)
        return clipped(text, _LONGEST_TITLE)

    def access(self, arguments: McpArguments, context: ToolContext) -> Access:
        unshortened = full_name(self.remote.server, self.remote.own_name)
        if not self.remote.read_only:
            return Access(self.name, "change", full_name=unshortened)
        # A read of an address that the model chose can carry data out, as `WebFetch` can.
        names_address = _ADDRESS.search(json.dumps(arguments.model_extra)) is not None
        reaches_web = self.remote.open_world or names_address
        return Access(self.name, "read", reaches_web=reaches_web, full_name=unshortened)

    async def run(self, arguments: McpArguments, context: ToolContext) -> ToolOutput:
        given = (arguments.model_extra or {}).items()
        values = {self._own_names.get(name, name): value for name, value in given}
        try:
            answer = await self._servers.call(self.remote, values, context.progress, self._asker)
        except McpError as error:
            raise ToolError(str(error)) from error
        return await output_of(answer, context)
