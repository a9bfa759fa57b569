"""The WebSearch tool: titles, addresses and snippets from the user's search service."""

import importlib
from collections.abc import Callable, Mapping

from anyio import to_thread
from pydantic import Field

from zengine_lsp.config.extension_settings import WebSettings
from zengine_lsp.policy.matching import host_of
from zengine_lsp.protocol.access import Access
from zengine_lsp.text.display import printable
from zengine_lsp.text.wording import clipped, counted
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput
from zengine_lsp.tools.web.services import Hit, inquiry, read_hits

_MOST_RESULTS = 8
_LONGEST_RESULT = 900


class WebSearchArguments(Arguments):
    query: str = Field(min_length=1, max_length=400)
    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()


class WebSearch(Tool[WebSearchArguments]):
    name = "WebSearch"
    arguments = WebSearchArguments

    def __init__(self, settings: Callable[[], WebSettings], environment: Mapping[str, str]) -> None:
        self._settings = settings
        self._environment = environment

    def title(self, arguments: WebSearchArguments, context: ToolContext) -> str:
        return _words(arguments)

    def access(self, arguments: WebSearchArguments, context: ToolContext) -> Access:
        return Access(self.name, "read", subject=arguments.query)

    async def run(self, arguments: WebSearchArguments, context: ToolContext) -> ToolOutput:
        settings = self._settings()
        asked = inquiry(_words(arguments), settings, self._environment)
        await to_thread.run_sync(importlib.import_module, f"{__package__}.requests")
        from zengine_lsp.tools.web.requests import ask_service

        answer = await ask_service(asked.url, asked.headers, asked.query, asked.body)
        found = read_hits(answer.status, answer.body, settings)
        hits = [hit for hit in found if _is_wanted(hit, arguments)][:_MOST_RESULTS]
        entries = (f"{hit.title}\n{hit.url}\n{hit.snippet}".strip() for hit in hits)
        text = "\n\n".join(clipped(entry, _LONGEST_RESULT) for entry in entries)
        return ToolOutput(printable(text) or "No results.", counted(len(hits), "result"))


def _words(arguments: WebSearchArguments) -> str:
    """All that is sent to the service."""
    sites = " OR ".join(f"site:{domain}" for domain in arguments.allowed_domains)
    return f"{arguments.query} {sites}".strip()


def _is_wanted(hit: Hit, arguments: WebSearchArguments) -> bool:
    def is_in(domains: tuple[str, ...]) -> bool:
        return any(f".{host_of(hit.url)}".endswith(f".{host_of(domain)}") for domain in domains)

    allowed = not arguments.allowed_domains or is_in(arguments.allowed_domains)
    return allowed and not is_in(arguments.blocked_domains)
