"""The tools that a turn offers, and the first stage of a call: checking its arguments."""

import json
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.results import item_id_of
from zengine_lsp.planning.plan import Ground
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.events import Delta
from zengine_lsp.protocol.messages import ToolCall, ToolSpec
from zengine_lsp.tools.ask_user_question import AskUserQuestion
from zengine_lsp.tools.catalog import WORK_TOOLS, parse_arguments, tool_spec
from zengine_lsp.tools.exit_plan_mode import ExitPlanMode
from zengine_lsp.tools.plan import PlanTool
from zengine_lsp.tools.shell_access import shell_access
from zengine_lsp.tools.tool import Arguments, ChatPort, Tool, ToolContext, ToolError
from zengine_lsp.workspace.workspace import Workspace

_TOOLS: dict[str, Tool[Any]] = {
    tool.name: tool for tool in (PlanTool(), *WORK_TOOLS, AskUserQuestion(), ExitPlanMode())
}
TOOL_NAMES = frozenset(_TOOLS)


@cache
def tool_specs() -> tuple[ToolSpec, ...]:
    return tuple(_with_step(tool_spec(tool)) for tool in _TOOLS.values())


@cache
def fixed_sizes() -> dict[str, int]:
    """What every request holds, in characters."""
    tools = sum(len(spec.model_dump_json()) for spec in tool_specs())
    return {"System prompt": len(prompt("system")), "Tools": tools}


def ground_of(workspace: Workspace) -> Ground:
    return Ground(
        root=workspace.root,
        tools=TOOL_NAMES,
        real_path=lambda raw: workspace.resolve(raw).real,
        shell_access=lambda line: shell_access(line, workspace.root),
    )


@dataclass(frozen=True)
class Prepared:
    """A call with valid arguments."""

    call: ToolCall
    tool: Tool[Any]
    arguments: Arguments
    context: ToolContext
    access: Access
    named_step: int | None

    @property
    def title(self) -> str:
        return self.tool.title(self.arguments, self.context)

    @property
    def identity(self) -> str:
        """The same for two calls that would do the same."""
        arguments = self.arguments.model_dump(mode="json", exclude={"description"})
        return json.dumps([self.tool.name, arguments], sort_keys=True)

    @property
    def runs_with_others(self) -> bool:
        moves = any(use.words[:1] in (("cd",), ("pushd",)) for use in self.access.commands)
        return self.access.effect == "read" and not self.tool.runs_alone and not moves

    def again(self) -> "Prepared":
        """With its paths resolved afresh: a link may have moved while a person was asked."""
        return replace(self, access=self.tool.access(self.arguments, self.context))


class Toolbox:
    def __init__(self, desk: Desk, port: ChatPort) -> None:
        self._desk = desk
        self._port = port

    def prepare(self, call: ToolCall) -> Prepared:
        """Raises `ToolError` or `WorkspaceError` for a call that can never run."""
        tool = _TOOLS.get(call.name)
        if tool is None:
            raise ToolError(f"There is no tool named {call.name}. Use: {', '.join(_TOOLS)}.")
        if call.unreadable_arguments is not None:
            raise ToolError(
                "The arguments were cut off or are not a JSON object, so nothing ran. Send the "
                "call again, in smaller parts if it was long."
            )
        raw = dict(call.arguments)
        named = str(raw.pop("step", "")).lstrip("#")
        arguments = parse_arguments(tool, raw)
        context = self._context(item_id_of(call))
        named_step = int(named) if named.isdecimal() and len(named) < 10 else None
        return Prepared(call, tool, arguments, context, tool.access(arguments, context), named_step)

    def _context(self, item_id: str) -> ToolContext:
        desk = self._desk

        def progress(text: str) -> None:
            desk.recorder.show(Delta(type="outputDelta", item_id=item_id, text=text))

        return ToolContext(desk.workspace, desk.shell, self._port, progress)


def _with_step(spec: ToolSpec) -> ToolSpec:
    if spec.name == PlanTool.name:
        return spec
    properties = {**spec.input_schema.get("properties", {}), "step": {"type": "integer"}}
    return spec.model_copy(update={"input_schema": {**spec.input_schema, "properties": properties}})
