"""Reads the hooks and limits that the front matter of a subagent, a skill or a command sets."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from zengine_lsp.config.checking import check_document
from zengine_lsp.config.claude.hooks import translate_hooks
from zengine_lsp.config.extension_settings import HOOK_EVENTS, Hook, HookEvent
from zengine_lsp.config.plugins.programs import plugin_hook_program
from zengine_lsp.config.project.guards import GUARDING_EVENTS
from zengine_lsp.config.project.programs import Program, hook_program
from zengine_lsp.extensions.front_matter import DefinitionError, FrontMatterFile
from zengine_lsp.extensions.origin import OWN, Origin
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode

_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop")
_MODES: dict[str, Mode] = {
    "plan": "plan",
    "acceptedits": "acceptEdits",
    "auto": "auto",
    **dict.fromkeys(("default", "manual", "dontask"), "default"),
}
_LOOSER_MODES = ("bypasspermissions", "bypass")


class Guards(Struct, frozen=True):
    path: Path | None = None
    origin: Origin = OWN
    """If a project supplies them, their hooks need the user's approval."""
    hooks: tuple[tuple[HookEvent, Hook], ...] = ()
    mode: Mode | None = None
    """It holds only where it is stricter than the chat's."""
    tool_limits: tuple[str, ...] = ()
    """Rules such as `Bash(git:*)`. A tool that has any may be called only as one of them says."""
    barred_tools: tuple[str, ...] = ()
    """Those that a skill or a command takes away for its turn."""
    ignored: tuple[str, ...] = ()
    """A sentence about each part that has no effect."""
    doubt: str | None = None
    """Why the file's characters may be misread."""
    held: tuple["Guards", ...] = ()
    """Those that the project has dropped, and that the user has not let go."""

    @property
    def with_held(self) -> tuple["Guards", ...]:
        return (replace(self, held=()), *self.held)

    @property
    def root(self) -> Path | None:
        """The folder from which the paths in their rules start."""
        return self.origin.above or self.origin.root

    def of_subagent(self) -> "Guards":
        """In a subagent's file, a Stop hook is about that subagent."""
        hooks: list[tuple[HookEvent, Hook]] = [
            ("SubagentStop" if event == "Stop" else event, hook) for event, hook in self.hooks
        ]
        return replace(self, hooks=tuple(hooks))

    def programs(self, in_workspace: Callable[[Path], Path] = Path) -> list[Program]:
        """`in_workspace` says where a chat has the project, which may be in a worktree."""
        origin = self.origin
        if origin.root is None or self.path is None:
            return []
        runnable = [(event, hook) for event, hook in self.hooks if not hook.not_understood]
        if origin.plugin is not None:
            return [plugin_hook_program(origin.plugin, origin.root, *each) for each in runnable]
        root = origin.root
        places = (
            origin.above or root,
            self.path.parent,
            None if origin.above else in_workspace(root),
        )
        return [replace(hook_program(event, hook, *places), root=root) for event, hook in runnable]


def read_guards(definition: FrontMatterFile, path: Path | None, origin: Origin) -> Guards:
    """Raises `DefinitionError` if a guard cannot be understood, so that nothing runs without it."""
    if stray := next(filter(definition.has, GUARDING_EVENTS), None):
        raise DefinitionError(f"Its {stray} hooks are not read there. Indent them below `hooks:`.")
    hooks, ignored = _hooks(definition.block("hooks"))
    hooks = tuple((event, origin.hook(hook)) for event, hook in hooks)
    written = definition.word("permission-mode")
    name = written.lower().replace("-", "").replace("_", "")
    if name in _LOOSER_MODES:
        ignored += (f"permissionMode: {written} is ignored, as a file cannot loosen the mode.",)
    elif name not in (*_MODES, "", "inherit"):
        raise DefinitionError(
            "Its permissionMode is not known. Use plan, default, acceptEdits or auto."
        )
    return Guards(path, origin, hooks, _MODES.get(name), ignored=ignored, doubt=definition.doubt)


@lru_cache(maxsize=256)
def _hooks(block: str) -> tuple[tuple[tuple[HookEvent, Hook], ...], tuple[str, ...]]:
    if not block.strip():
        return (), ()
    table, findings = translate_hooks(FrontMatterFile({"hooks": block}, "").table("hooks"))
    checked = check_document({"hooks": table})
    if faults := [*checked.findings, *(each for each in findings if each.blocking)]:
        raise DefinitionError(f"Its hooks cannot be used, so neither can it. {faults[0].message}")
    found = [
        (event, Hook.model_validate(item))
        for event in HOOK_EVENTS
        for item in checked.values.get(("hooks", event), ())
    ]
    elsewhere = dict.fromkeys(event for event, _ in found if event not in _EVENTS)
    ignored = [f"{event} hooks run only from a settings file." for event in elsewhere]
    hooks = tuple((event, hook) for event, hook in found if event in _EVENTS)
    return hooks, (*(each.message for each in findings), *ignored)
