"""Prompt commands and skills: Markdown that the user, or the model, calls up by name."""

from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.extensions.agents import model_of, tool_names
from zengine_lsp.extensions.front_matter import DefinitionError, FrontMatterFile
from zengine_lsp.extensions.guards import Guards, read_guards
from zengine_lsp.extensions.origin import OWN, Origin
from zengine_lsp.extensions.templates import Inline, fill
from zengine_lsp.protocol.copying import replace

_LONGEST_DESCRIPTION = 1024


class PromptCommand(Struct, frozen=True):
    name: str
    description: str
    template: str
    hint: str = ""
    allowed_tools: tuple[str, ...] = ()
    """Allow rules, as they were written."""
    model: str | None = None
    path: Path | None = None
    """None for a built-in one."""
    root: Path | None = None
    """The project that supplies it, on whose trust it depends. None if no project does."""
    folder: Path | None = None
    """A skill's, by its real path."""
    guards: Guards = field(default_factory=Guards)
    argument_names: tuple[str, ...] = ()
    subagent: str | None = None
    """The subagent that is to carry it out, if it asks for a context of its own."""
    is_for_model: bool = True
    is_for_user: bool = True

    def pieces(self, root: Path, chat_id: str, arguments: str) -> tuple[str | Inline, ...]:
        """The body with its arguments filled in."""
        body = self.body(root).replace("${CLAUDE_SESSION_ID}", chat_id)
        return fill(body, arguments, self.folder is not None, self.argument_names, bool(self.hint))

    def body(self, root: Path) -> str:
        """The template, with its arguments still to fill in."""
        text = self.located(self.template, root)
        return f"{text}\n\nThis skill's own files are in {self.folder}" if self.folder else text

    def located(self, text: str, root: Path) -> str:
        """`root` stands for the project, unless the command has one of its own."""
        text = text.replace("${CLAUDE_PROJECT_DIR}", str(self.root or root))
        return text.replace("${CLAUDE_SKILL_DIR}", str(self.folder)) if self.folder else text


def read_command(
    name: str, definition: FrontMatterFile, path: Path | None, origin: Origin = OWN
) -> PromptCommand:
    if not definition.body:
        raise DefinitionError("It has no instructions. Write them below its front matter.")
    described = f"{definition.text('description')} {definition.text('when-to-use')}".strip()
    barred = tool_names(definition.names("disallowed-tools") or ())
    is_forked = definition.word("context").lower() == "fork"
    return PromptCommand(
        name=name,
        description=(described or definition.first_line)[:_LONGEST_DESCRIPTION],
        template=origin.located(definition.body),
        hint=definition.text("argument-hint"),
        allowed_tools=tuple(map(origin.located, definition.names("allowed-tools") or ())),
        model=model_of(definition),
        path=path,
        root=origin.root,
        guards=replace(read_guards(definition, path, origin), barred_tools=barred),
        argument_names=definition.names("arguments") or (),
        subagent=(definition.word("agent") or "general") if is_forked else None,
        is_for_model=not definition.flag("disable-model-invocation", default=False),
        is_for_user=definition.flag("user-invocable", default=True),
    )


def read_skill(
    name: str, definition: FrontMatterFile, path: Path, origin: Origin = OWN
) -> PromptCommand:
    """A skill is a command with a folder of its own."""
    return replace(read_command(name, definition, path, origin), folder=path.parent.resolve())
