"""The tools that a turn offers, and the first stage of a call: checking its arguments."""

import os
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

from zengine_lsp.config.extension_settings import WebSettings
from zengine_lsp.engine.mcp_tools import asker_for
from zengine_lsp.engine.record.results import item_id_of
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.planning.plan import Lookups
from zengine_lsp.protocol.events import Delta
from zengine_lsp.protocol.messages import ToolCall, ToolSpec
from zengine_lsp.protocol.tools import TOOL_NAMES
from zengine_lsp.tools.catalog import (
    STANDARD_TOOLS,
    built_in_spec,
    parse_arguments,
    standard_tool,
    tool_spec,
)
from zengine_lsp.tools.chat.skill import SkillTool
from zengine_lsp.tools.prepared import PreparedCall, find_access
from zengine_lsp.tools.shell.access import shell_access
from zengine_lsp.tools.tool import Tool, ToolContext, ToolError, ToolHost
from zengine_lsp.tools.web.fetch import WebFetch
from zengine_lsp.tools.web.search import WebSearch
from zengine_lsp.tools.web.services import inquiry
from zengine_lsp.workspace.git.programs import runs_hooks
from zengine_lsp.workspace.workspace import Workspace

ToolSource = Callable[[], Iterable[Tool[Any]]]
"""The tools that one part of the engine has now. It is asked before each request."""


def fixed_sizes(agent: Agent) -> dict[str, int]:
    """The sizes, in characters, of the parts that every request repeats."""
    specs = agent.offered.values() or map(built_in_spec, STANDARD_TOOLS)
    tools = sum(len(spec.model_dump_json()) for spec in specs)
    return {"System prompt": len(agent.system), "Tools": tools}


def lookups_of(workspace: Workspace, tools: Collection[str] = TOOL_NAMES) -> Lookups:
    return Lookups(
        root=workspace.root,
        tools=tools,
        real_path=lambda raw: workspace.locate(raw).real,
        exists=os.path.lexists,
        shell_access=lambda line: shell_access(line, workspace.root),
        git_runs_programs=lambda: runs_hooks(workspace.root, os.environ),
    )


class Toolset:
    def __init__(self, agent: Agent, host: ToolHost, subagents: ToolSource) -> None:
        chat = agent.chat
        skill = SkillTool(
            lambda: chat.setup.library, agent.hooks.front_matter.adopt, chat.folder.chat_id
        )
        self._agent = agent
        self._host = host
        self._sources: list[ToolSource] = [
            lambda: [chat.checks.tool],
            subagents,
            partial(_web_tools, agent),
            lambda: [skill] if chat.setup.library.skills_for_model else [],
            lambda: agent.mcp.tools(asker_for(agent.cards, agent.recorder, chat.folder.chat_id)),
        ]
        self._built: dict[str, Tool[Any]] = {}
        self._usable: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """A tool that has gone stays on offer, as taking it out would empty the prompt cache."""
        agent = self._agent
        self._built = {tool.name: tool for source in self._sources for tool in source()}
        self._usable = set(filter(agent.may_use, (*STANDARD_TOOLS, *self._built)))
        agent.tool_names.update(TOOL_NAMES, self._usable)
        specs = [
            *map(built_in_spec, STANDARD_TOOLS),
            *(tool_spec(tool) for tool in self._built.values() if not tool.is_deferred),
        ]
        new = [it for it in specs if it.name in self._usable and it.name not in agent.offered]
        for spec in new:
            agent.offered[spec.name] = _with_step(spec) if "Plan" in self._usable else spec
        if new:
            agent.recorder.live.fixed_size = sum(fixed_sizes(agent).values())

    async def prepare(self, call: ToolCall) -> PreparedCall:
        """Raises `ToolError` or `WorkspaceError` for a call that can never run."""
        if call.name not in self._usable:
            usable = ", ".join(name for name in self._agent.offered if name in self._usable)
            raise ToolError(f"There is no tool named {call.name}. Use: {usable}.")
        if call.unreadable_arguments is not None:
            raise ToolError(
                "The arguments were cut off or are not a JSON object, so nothing ran. Send the "
                "call again, in smaller parts if it was long."
            )
        tool = self._built.get(call.name) or standard_tool(call.name)
        raw = dict(call.arguments)
        named = str("" if _has_step(tool_spec(tool)) else raw.pop("step", "")).lstrip("#")
        arguments = parse_arguments(tool, raw)
        context = self._context(item_id_of(call.id))
        named_step = int(named) if named.isdecimal() and len(named) < 10 else None
        access = await find_access(tool, arguments, context)
        return PreparedCall(call, tool, arguments, context, access, named_step)

    def _context(self, item_id: str) -> ToolContext:
        agent = self._agent

        def progress(text: str) -> None:
            agent.recorder.show(Delta(type="outputDelta", item_id=item_id, text=text))

        return ToolContext(agent.workspace, agent.shell, self._host, progress)


def _has_step(spec: ToolSpec) -> bool:
    """An MCP tool may have an argument of that name."""
    return "step" in spec.input_schema.get("properties", ())


def _with_step(spec: ToolSpec) -> ToolSpec:
    if spec.name == "Plan" or _has_step(spec):
        return spec
    properties = {**spec.input_schema.get("properties", {}), "step": {"type": "integer"}}
    return spec.model_copy(update={"input_schema": {**spec.input_schema, "properties": properties}})


def _web_tools(agent: Agent) -> list[Tool[Any]]:
    def settings() -> WebSettings:
        return agent.settings.web

    tools: list[Tool[Any]] = [WebFetch(settings)]
    if settings().search is not None:
        try:
            inquiry("", settings(), agent.project.services.environment)
        except ToolError as error:
            agent.recorder.warn_once(f"WebSearch is not offered. {error}")
        else:
            tools.append(WebSearch(settings, agent.project.services.environment))
    return tools
