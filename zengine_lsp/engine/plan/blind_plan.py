"""The blind plan: the kinds of change that a request calls for, asked with no file in view."""

from collections.abc import Collection, Sequence

from zengine_lsp.context.request import blind_plan_request
from zengine_lsp.planning.fitting import kind_of
from zengine_lsp.planning.plan import StepSpec
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.protocol.tools import is_mcp
from zengine_lsp.providers.port import Connection, ProviderError
from zengine_lsp.tools.arguments.aliases import canonical_call
from zengine_lsp.tools.catalog import parse_arguments, tool_spec
from zengine_lsp.tools.chat.plan import PlanArguments, PlanTool
from zengine_lsp.tools.tool import ToolError


async def draft_blind_plan(
    connection: Connection,
    model: str,
    words: Sequence[str],
    agent_last: str,
    tools: Collection[str],
) -> tuple[list[StepSpec], Usage]:
    """The steps of the answer, and its cost. An answer that cannot be used has no steps."""
    tool = PlanTool()
    servers = sorted({kind_of(name) for name in tools if is_mcp(name)})
    specs = {tool.name: tool_spec(tool)}
    request = blind_plan_request(words, agent_last, servers, specs[tool.name])
    try:
        reply = await connection.complete(model, request, lambda _: None)
    except ProviderError:
        return [], Usage()
    steps: list[StepSpec] = []
    for call in reply.message.calls:
        try:
            arguments = parse_arguments(tool, canonical_call(call, specs, specs).arguments)
        except ToolError:
            continue
        assert isinstance(arguments, PlanArguments)
        steps += arguments.specs
    return steps, reply.usage
