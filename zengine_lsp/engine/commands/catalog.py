"""The commands that start a turn, as they are on disk and on the MCP servers at this moment."""

from functools import cache

from anyio import to_thread

from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.extensions.commands import PromptCommand, read_command
from zengine_lsp.extensions.front_matter import parse_definition
from zengine_lsp.extensions.library import Library, load_library
from zengine_lsp.extensions.mcp.offers import RemotePrompt
from zengine_lsp.prompts import prompt

Prompt = PromptCommand | RemotePrompt

REVIEWS = ("review", "security-review")
_BUILT_IN = ("init", *REVIEWS, "commit")


async def library_of(host: Host) -> Library:
    return await to_thread.run_sync(load_library, host.workspace.roots, host.environment)


async def prompts_of(host: Host) -> dict[str, Prompt]:
    """By name in lower case. Of two with one name, the user's comes first, and a server's last."""
    library = await library_of(host)
    found: dict[str, Prompt] = {}
    in_order: list[Prompt] = [*library.callable_by_user, *_built_in(), *host.mcp.prompts]
    for each in in_order:
        found.setdefault(each.name.lower(), each)
    return found


@cache
def _built_in() -> tuple[PromptCommand, ...]:
    return tuple(
        read_command(name, parse_definition(prompt(f"commands/{name}")), None) for name in _BUILT_IN
    )
