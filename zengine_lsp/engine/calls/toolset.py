"""The tools that a turn offers, and the first stage of a call: checking its arguments."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from anyio.lowlevel import checkpoint

from zengine_lsp.config.extension_settings import WebSettings
from zengine_lsp.engine.record.results import item_id_of
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.planning.plan import Ground
from zengine_lsp.protocol.events import Delta
from zengine_lsp.protocol.messages import ToolCall, ToolSpec
from zengine_lsp.tools.catalog import WORK_TOOLS, parse_arguments, tool_spec
from zengine_lsp.tools.chat.ask_user_question import AskUserQuestion
from zengine_lsp.tools.chat.exit_plan_mode import ExitPlanMode
from zengine_lsp.tools.chat.plan import PlanTool
from zengine_lsp.tools.prepared import PreparedCall, access_of
from zengine_lsp.tools.shell.access import shell_access
from zengine_lsp.tools.tool import Tool, ToolContext, ToolError, ToolHost
from zengine_lsp.tools.web.fetch import WebFetch
from zengine_lsp.tools.web.search import WebSearch
from zengine_lsp.tools.web.services import inquiry
from zengine_lsp.workspace.git.programs import runs_hooks
from zengine_lsp.workspace.workspace import Workspace

_STANDING: tuple[Tool[Any], ...] = (PlanTool(), *WORK_TOOLS, AskUserQuestion(), ExitPlanMode())
TOOL_NAMES = frozenset(
    {tool.name for tool in _STANDING}
    | {"Verify", "Skill", "Agent", "WebFetch", "WebSearch"}
    | {"LoadMcpTools", "ListMcpResources", "ReadMcpResource"}
)
"""Every built-in tool, offered or not."""

Source = Callable[[], Iterable[Tool[Any]]]
"""The tools that one part of the engine has now. It is asked before each request."""


async def prepare_specs() -> None:
    """One at a time, as making them all at once would hold up the event loop."""
    for tool in _STANDING:
        tool_spec(tool)
        await checkpoint()


def fixed_sizes(desk: Desk) -> dict[str, int]:
    """What every request holds, in characters."""
    specs = desk.offered.values() or map(tool_spec, _STANDING)
    tools = sum(len(spec.model_dump_json()) for spec in specs)
    return {"System prompt": len(desk.system), "Tools": tools}


def ground_of(workspace: Workspace, tools: Collection[str] = TOOL_NAMES) -> Ground:
    return Ground(
        root=workspace.root,
        tools=tools,
        real_path=lambda raw: workspace.resolve(raw).real,
        shell_access=lambda line: shell_access(line, workspace.root),
        git_runs_programs=lambda: runs_hooks(workspace.root, os.environ),
    )


class Toolset:
    def __init__(
        self, desk: Desk, port: ToolHost, sources: Sequence[Source], admits: Callable[[str], bool]
    ) -> None:
        self._desk = desk
        self._port = port
        self._sources = sources
        self._admits = admits
        self._tools: dict[str, Tool[Any]] = {}
        self.refresh()

    def refresh(self) -> None:
        """A tool that has gone stays on offer, as taking it out would empty the prompt cache."""
        desk = self._desk
        found = [*_STANDING, *(tool for source in self._sources for tool in source())]
        self._tools = {tool.name: tool for tool in found if self._admits(tool.name)}
        desk.tool_names.update(TOOL_NAMES, self._tools)
        new = [
            tool
            for tool in self._tools.values()
            if not tool.is_deferred and tool.name not in desk.offered
        ]
        for tool in new:
            spec = tool_spec(tool)
            desk.offered[tool.name] = _with_step(spec) if "Plan" in self._tools else spec
        if new:
            desk.recorder.moment.fixed_size = sum(fixed_sizes(desk).values())

    def prepare(self, call: ToolCall) -> PreparedCall:
        """Raises `ToolError` or `WorkspaceError` for a call that can never run."""
        tool = self._tools.get(call.name)
        if tool is None:
            usable = ", ".join(name for name in self._desk.offered if name in self._tools)
            raise ToolError(f"There is no tool named {call.name}. Use: {usable}.")
        if call.unreadable_arguments is not None:
            raise ToolError(
                "The arguments were cut off or are not a JSON object, so nothing ran. Send the "
                "call again, in smaller parts if it was long."
            )
        raw = dict(call.arguments)
        named = str("" if _has_step(tool_spec(tool)) else raw.pop("step", "")).lstrip("#")
        arguments = parse_arguments(tool, raw)
        context = self._context(item_id_of(call))
        named_step = int(named) if named.isdecimal() and len(named) < 10 else None
        access = access_of(tool, arguments, context)
        return PreparedCall(call, tool, arguments, context, access, named_step)

    def _context(self, item_id: str) -> ToolContext:
        desk = self._desk

        def progress(text: str) -> None:
            desk.recorder.show(Delta(type="outputDelta", item_id=item_id, text=text))

        return ToolContext(desk.workspace, desk.shell, self._port, progress)


def _has_step(spec: ToolSpec) -> bool:
    """An MCP tool may have an argument of that name."""
    return "step" in spec.input_schema.get("properties", ())


def _with_step(spec: ToolSpec) -> ToolSpec:
    if spec.name == PlanTool.name or _has_step(spec):
        return spec
    properties = {**spec.input_schema.get("properties", {}), "step": {"type": "integer"}}
    return spec.model_copy(update={"input_schema": {**spec.input_schema, "properties": properties}})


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
