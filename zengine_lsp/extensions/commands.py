"""Prompt commands and skills: Markdown that the user, or the model, calls up by name."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from zengine_lsp.extensions.agents import model_of
from zengine_lsp.extensions.front_matter import DefinitionError, FrontMatterFile
from zengine_lsp.extensions.guards import Guards, read_guards

_LONGEST_DESCRIPTION = 1024


@dataclass(frozen=True)
class PromptCommand:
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

    def body(self, root: Path) -> str:
        """The template, with its arguments still to fill in."""
        text = self.located(self.template, root)
        return f"{text}\n\nThis skill's own files are in {self.folder}" if self.folder else text

    def located(self, text: str, root: Path) -> str:
        """`root` stands for the project, unless the command has one of its own."""
        text = text.replace("${CLAUDE_PROJECT_DIR}", str(self.root or root))
        return text.replace("${CLAUDE_SKILL_DIR}", str(self.folder)) if self.folder else text


@dataclass(frozen=True)
class Skill:
    command: PromptCommand
    is_for_model: bool
    is_for_user: bool

    @property
    def name(self) -> str:
        return self.command.name

    @property
    def description(self) -> str:
        return self.command.description


def read_command(
    name: str, definition: FrontMatterFile, path: Path | None, root: Path | None = None
) -> PromptCommand:
    if not definition.body:
        raise DefinitionError("It has no instructions. Write them below its front matter.")
    described = f"{definition.text('description')} {definition.text('when-to-use')}".strip()
    return PromptCommand(
        name=name,
        description=(described or definition.first_line)[:_LONGEST_DESCRIPTION],
        template=definition.body,
        hint=definition.text("argument-hint"),
        allowed_tools=definition.names("allowed-tools") or (),
        model=model_of(definition),
        path=path,
        root=root,
        guards=read_guards(definition, path, root),
    )


def read_skill(name: str, definition: FrontMatterFile, path: Path, root: Path | None) -> Skill:
    return Skill(
        command=replace(read_command(name, definition, path, root), folder=path.parent.resolve()),
        is_for_model=not definition.flag("disable-model-invocation", default=False),
        is_for_user=definition.flag("user-invocable", default=True),
    )
