"""The web tools that the settings allow a chat."""

from typing import Any

from zengine_lsp.config.extension_settings import WebSettings
from zengine_lsp.engine.desk import Desk
from zengine_lsp.tools.tool import Tool, ToolError
from zengine_lsp.tools.web_fetch import WebFetch
from zengine_lsp.tools.web_search import WebSearch
from zengine_lsp.tools.web_services import inquiry


def web_tools(desk: Desk) -> list[Tool[Any]]:
    def settings() -> WebSettings:
        return desk.configuration.settings.web

    tools: list[Tool[Any]] = [WebFetch(settings)]
    if settings().search is not None:
        try:
            inquiry("", settings(), desk.host.environment)
        except ToolError as error:
            desk.warn_once(f"WebSearch is not offered. {error}")
        else:
            tools.append(WebSearch(settings, desk.host.environment))
    return tools
