"""Plan: the model drafts or redrafts the steps of its turn."""

import re

from pydantic import Field, field_validator, model_validator

from zengine_lsp.planning.document import MOST_STEPS
from zengine_lsp.planning.plan import StepSpec
from zengine_lsp.planning.spelling import tool_named
from zengine_lsp.protocol.tools import TOOL_NAMES, is_mcp
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolOutput

_VERBS = {
    "Read": "look inspect examine review understand analyze analyse investigate identify locate "
    "explore check",
    "Edit": "fix update add change implement remove delete rename refactor correct apply make",
    "Bash": "test verify commit push install build execute rerun",
    "Answer": "summarize summarise report tell describe",
}
_TOOL_BY_VERB = {verb: tool for tool, verbs in _VERBS.items() for verb in verbs.split()}


def _step_of(line: str) -> dict[str, str] | None:
    """Reads `Round once :: Edit cart.py`, `Edit cart.py` or `Fix the total`."""
    line = re.sub(r"^\s*(?:[-*]|\d+[.)])\s+", "", line).strip()
    label, separator, effect = line.rpartition(" :: ")
    if separator:
        return {"label": label, "tool": effect}
    word, _, rest = line.partition(" ")
    word = word.rstrip(":")
    tool = _TOOL_BY_VERB.get(word.lower()) or tool_named(word, TOOL_NAMES)
    if tool not in (*TOOL_NAMES, "Answer") and not is_mcp(tool):
        return None
    # The rest of a sentence is no target: "Run the tests" may run any command.
    is_target = word.lower() == "bash" or (tool != "Bash" and re.fullmatch(r"\S*[./]\S*\w", rest))
    return {"label": line, "tool": tool, "target": rest if is_target else ""}


class StepArguments(Arguments):
    label: str
    tool: str = Field(description="A tool's name, or Answer")
    target: str | None = Field(default=None, description="A path, glob or command prefix")
    optional: bool = False

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: object) -> object:
        """A step may come as one line of text, or without its label or its tool."""
        if isinstance(given, str):
            return _step_of(given) or given
        if not isinstance(given, dict):
            return given
        if "tool" in given:
            return {"label": given["tool"], **given}
        return {**(_step_of(str(given.get("label", ""))) or {}), **given}


class PlanArguments(Arguments):
    steps: list[StepArguments] = Field(max_length=MOST_STEPS)
    reason: str | None = Field(default=None, description="Why pending steps are left out")

    @property
    def specs(self) -> list[StepSpec]:
        return [StepSpec(step.label, step.tool, step.target, step.optional) for step in self.steps]

    @field_validator("steps", mode="before")
    @classmethod
    def _split_lines(cls, given: object) -> object:
        match given:
            case [str(text)]:
                return [line for line in text.splitlines() if line.strip()]
            case _:
                return given


class PlanTool(Tool[PlanArguments]):
    name = "Plan"
    arguments = PlanArguments

    def title(self, arguments: PlanArguments, context: ToolContext) -> str:
        return ", ".join(step.label for step in arguments.steps)

    async def run(self, arguments: PlanArguments, context: ToolContext) -> ToolOutput:
        reason = (arguments.reason or "").strip() or None
        return await context.chat.redraft(arguments.specs, reason)
