"""The Skill tool: hands the model the instructions that it so far knows only by name."""

from collections.abc import Callable
from difflib import get_close_matches

from zengine_lsp.extensions import commands
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.extensions.library import Library
from zengine_lsp.extensions.templates import Inline, as_written, fill
from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput


class SkillArguments(Arguments):
    skill: str
    args: str = ""


class SkillTool(Tool[SkillArguments]):
    name = "Skill"
    arguments = SkillArguments

    def __init__(self, library: Callable[[], Library], adopt: Callable[[Guards], None]) -> None:
        self._library = library
        self._adopt = adopt

    def title(self, arguments: SkillArguments, context: ToolContext) -> str:
        return arguments.skill

    def access(self, arguments: SkillArguments, context: ToolContext) -> Access:
        """A rule sees the skill's own name, however the call spells it."""
        return Access(self.name, "read", subject=self._find(arguments.skill).name)

    async def run(self, arguments: SkillArguments, context: ToolContext) -> ToolOutput:
        command = self._find(arguments.skill).command
        self._adopt(command.guards)
        pieces = fill(command.body(context.workspace.root), arguments.args, is_skill=True)
        text = f"Follow the user's skill {command.name}:\n\n{as_written(pieces)}"
        if any(isinstance(piece, Inline) for piece in pieces):
            text += "\n\n[Each !`command` above has not been run. Run those that you need.]"
        link = context.workspace.link(command.path) if command.path else None
        return ToolOutput(text, "loaded", link=link)

    def _find(self, written: str) -> commands.Skill:
        skills = {skill.name.lower(): skill for skill in self._library().skills_for_model}
        name = written.strip().lstrip("/").lower()
        if name in skills:
            return skills[name]
        close = ", ".join(get_close_matches(name, skills))
        advice = f"Did you mean {close}?" if close else "Use one that is listed, or go on without."
        raise ToolError(f"There is no skill named {written}. {advice}")
