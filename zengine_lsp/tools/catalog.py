"""The tools that do the work, how each is offered to a model, and how its calls are read."""

from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import ToolSpec
from zengine_lsp.tools.arguments.coercion import mended
from zengine_lsp.tools.arguments.schemas import flat_schema
from zengine_lsp.tools.calculate import Calculate
from zengine_lsp.tools.chat.todo_write import TodoWrite
from zengine_lsp.tools.files.edit import Edit, MultiEdit
from zengine_lsp.tools.files.notebook_edit import NotebookEdit
from zengine_lsp.tools.files.read import Read
from zengine_lsp.tools.files.write import Write
from zengine_lsp.tools.search.glob import Glob
from zengine_lsp.tools.search.grep import Grep
from zengine_lsp.tools.search.lsp import Lsp
from zengine_lsp.tools.shell.bash import Bash
from zengine_lsp.tools.shell.jobs import JobKill, JobOutput
from zengine_lsp.tools.tool import Arguments, ArgumentsT, Tool, ToolError

WORK_TOOLS: tuple[Tool[Any], ...] = (
    Read(),
    Write(),
    Edit(),
    MultiEdit(),
    NotebookEdit(),
    Glob(),
    Grep(),
    Bash(),
    JobOutput(),
    JobKill(),
    Lsp(),
    TodoWrite(),
    Calculate(),
)
"""The order is part of every request, so changing it empties the providers' prompt caches."""

_MOST_PROBLEMS = 5


def tool_spec(tool: Tool[Any]) -> ToolSpec:
    """The result is shared: copy its schema before adding to it."""
    arguments: type = tool.arguments
    return tool.own_spec or _built_in_spec(tool.name, arguments)


def parse_arguments(tool: Tool[ArgumentsT], raw: JsonObject) -> ArgumentsT:
    """Raises `ToolError`, naming each wrong field and what it should be."""
    schema = tool_spec(tool).input_schema
    try:
        return tool.arguments.model_validate(mended(raw, schema))
    except ValidationError as error:
        problems = "; ".join(map(_describe, error.errors()[:_MOST_PROBLEMS]))
        required = schema.get("required", ())
        names = (name if name in required else f"{name}?" for name in schema.get("properties", ()))
        raise ToolError(
            f"The call was not run: {problems}. Call it as {tool.name}({', '.join(names)})."
        ) from error


@cache
def _built_in_spec(name: str, arguments: type[Arguments]) -> ToolSpec:
    description = prompt(f"tools/{name}")
    return ToolSpec(name=name, description=description, input_schema=flat_schema(arguments))


def _describe(problem: ErrorDetails) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    field = "".join(steps).lstrip(".") or "the arguments"
    match problem["type"]:
        case "missing":
            return f"{field} is missing"
        case "tuple_type" | "list_type":
            return f"{field} should be a JSON array"
        case "model_type":
            return f"{field} should be a JSON object"
        case _:
            message = problem["msg"].removeprefix("Value error, ").replace("Tuple ", "The array ")
            return f"{field}: {message[:1].lower()}{message[1:]}"
