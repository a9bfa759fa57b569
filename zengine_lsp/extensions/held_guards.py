"""Keeps the guards in a trusted project's front matter in force, until the user lets them go.

The trust store has them beside the guards of the settings files. One belongs to its file and also
to its name, so that neither renaming a definition nor putting another before it shakes it off.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.config.project.guards import COMMANDS, SUBAGENTS, Guard, essentials_of
from zengine_lsp.config.project.programs import Program, removal_program, rule_program
from zengine_lsp.config.project.tightening import STRICTEST_FIRST
from zengine_lsp.config.trust import Approvals
from zengine_lsp.extensions.agents import AgentDefinition, tool_names
from zengine_lsp.extensions.commands import PromptCommand
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.extensions.origin import Origin
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.tools import is_mcp
from zengine_lsp.syntax.permission_rules import command_matches, parse_rule

Definition = PromptCommand | AgentDefinition
_Held = TypeVar("_Held", PromptCommand, AgentDefinition)


def unrecorded(definitions: Sequence[Definition], root: Path, approvals: Approvals) -> list[Guard]:
    """The guards that the project has gained. A hook guards nothing until it is approved."""
    guarding = {it.name.lower() for it in definitions if _is_guarding_skill(it)}
    found = []
    for definition in (it for it in definitions if _is_of(it, root)):
        for guard in _guards_of(definition, guarding):
            if any(_is_lifted_by(guard, it) for it in definitions if it is not definition):
                # A skill and a command can share a name, and each has its own guards.
                guard = replace(guard, name="")
            if guard not in approvals.guards and all(
                map(approvals.allows, _as_limits(guard, root).programs())
            ):
                found.append(guard)
    return found


def removals(definitions: Sequence[Definition], root: Path, approvals: Approvals) -> list[Program]:
    """A definition that is gone as a whole lifts nothing, as nothing can use it any more."""
    return [
        replace(
            removal_program(guard, root),
            key=f"the guards of {_title(it)}",
            text=f"Remove from {_title(it)}: {_shown(guard)}",
        )
        for it in definitions
        for guard in _lost_by(it, definitions, approvals)
    ]


def rule_programs(definitions: Sequence[Definition], root: Path) -> list[Program]:
    """The rules in the `allowed-tools` of the project's commands and skills."""
    return [
        rule_program(rule, root, it.name)
        for it in definitions
        if isinstance(it, PromptCommand) and _is_of(it, root)
        for rule in it.allowed_tools
    ]


def as_approved(
    definition: _Held, among: Sequence[Definition], root: Path, approvals: Approvals
) -> _Held:
    """With the guards that it has lost."""
    for guard in _lost_by(definition, among, approvals):
        definition = _holding(guard, definition, root)
    return definition


def command_as_approved(command: PromptCommand, root: Path, approvals: Approvals) -> PromptCommand:
    """It is also without the allow rules that it has gained."""
    if _is_of(command, root):
        rules = command.allowed_tools
        kept = (it for it in rules if approvals.allows(rule_program(it, root, command.name)))
        command = replace(command, allowed_tools=tuple(kept))
    return as_approved(command, (), root, approvals)


def _lost_by(
    definition: Definition, among: Sequence[Definition], approvals: Approvals
) -> list[Guard]:
    """A subagent also loses the guards of one of its skills that is gone."""
    lost = [guard for guard in approvals.guards if _is_lifted_by(guard, definition)]
    if isinstance(definition, AgentDefinition) and definition.skills:
        present = {it.name.lower() for it in among if isinstance(it, PromptCommand)}
        missing = set(map(str.lower, definition.skills)) - present
        theirs = (it for it in approvals.guards if it.table == COMMANDS and it.name in missing)
        lost += (it for it in theirs if it.value.keys() & {"hook", "mode", "barred"})
    return lost


def _is_of(definition: Definition, root: Path) -> bool:
    origin = definition.guards.origin
    return origin.root == root and origin.plugin is None


def _is_guarding_skill(definition: Definition) -> bool:
    guards = definition.guards
    has_any = bool(guards.hooks or guards.mode or guards.barred_tools)
    return has_any and isinstance(definition, PromptCommand)


def _table_of(definition: Definition) -> str:
    return SUBAGENTS if isinstance(definition, AgentDefinition) else COMMANDS


def _title(definition: Definition) -> str:
    is_agent = isinstance(definition, AgentDefinition)
    return f"the subagent {definition.name}" if is_agent else f"/{definition.name}"


def _guards_of(definition: Definition, guarding_skills: set[str]) -> Iterator[Guard]:
    project = definition.guards.origin.project
    assert project is not None
    assert definition.path is not None
    file, name = definition.path.relative_to(project).as_posix(), definition.name.lower()
    for part in _parts_of(definition):
        if "skill" not in part or part["skill"] in guarding_skills:
            written = json.dumps({"file": file, **part}, sort_keys=True)
            yield Guard(str(project.resolve()), _table_of(definition), name, written)


def _parts_of(definition: Definition) -> Iterator[Mapping[str, object]]:
    guards = definition.guards
    for event, hook in guards.hooks:
        if not hook.not_understood:
            yield {"event": event, "hook": _written(hook)}
    if guards.mode is not None:
        yield {"mode": guards.mode}
    if isinstance(definition, AgentDefinition):
        if definition.tools is not None:
            yield {"tools": _tools_of(definition)}
        yield from ({"barred": tool} for tool in definition.disallowed_tools)
        yield from ({"skill": name.lower()} for name in definition.skills)
        return
    yield from ({"barred": tool} for tool in guards.barred_tools)
    if not definition.is_for_model:
        yield {"only_for_user": True}
    if definition.subagent not in (None, "general", "general-purpose"):
        yield {"subagent": definition.subagent}


def _written(hook: Hook) -> dict[str, object]:
    return hook.model_dump(mode="json", include=set(Hook.model_fields), exclude_defaults=True)


def _tools_of(agent: AgentDefinition) -> list[str]:
    """Its `tools`, as rules."""
    limits = agent.guards.tool_limits
    whole = set(agent.tools or ()).difference(tool_names(limits))
    return sorted({*whole, *limits})


def _is_lifted_by(guard: Guard, definition: Definition) -> bool:
    if guard.table != _table_of(definition):
        return False
    if guard.name == definition.name.lower():
        return not _is_kept_by(guard, definition)
    project, path = definition.guards.origin.project, definition.path
    is_its_file = project and path and path == project / guard.value.get("file", "")
    if not (project and is_its_file) or _is_kept_by(guard, definition):
        return False
    return str(project.resolve()) == guard.folder


def _is_kept_by(guard: Guard, definition: Definition) -> bool:
    """Whether the definition has the guard, or a stricter one of its kind."""
    own = definition.guards
    match guard.value:
        case {"event": event, "hook": hook}:
            present = (_written(it) for each, it in own.hooks if each == event)
            essentials = [essentials_of(Hook.model_validate(it)) for it in (hook, *present)]
            return essentials[0] in essentials[1:]
        case {"mode": mode}:
            return own.mode in STRICTEST_FIRST[: STRICTEST_FIRST.index(mode) + 1]
        case {"tools": earlier} if isinstance(definition, AgentDefinition):
            is_within = all(_is_among(it, earlier) for it in _tools_of(definition))
            return definition.tools is not None and is_within
        case {"barred": tool} if isinstance(definition, AgentDefinition):
            is_listed = definition.tools is None or bool(_common([tool], definition.tools))
            return _is_among(tool, definition.disallowed_tools) or not is_listed
        case {"barred": tool}:
            return _is_among(tool, own.barred_tools)
        case {"skill": name} if isinstance(definition, AgentDefinition):
            return name in map(str.lower, definition.skills)
        case {"only_for_user": _} if isinstance(definition, PromptCommand):
            return not definition.is_for_model
        case {"subagent": name} if isinstance(definition, PromptCommand):
            return bool(name == definition.subagent)
        case _:
            return True


def _is_among(written: str, rules: Sequence[str]) -> bool:
    """Whether one of the rules names all that `written` does."""
    rule = parse_rule(written)
    for other in map(parse_rule, rules):
        server = other.tool.removesuffix("__*")
        if is_mcp(server) and f"{rule.tool}__".startswith(f"{server}__"):
            return True
        if other.tool == rule.tool and other.specifier in (None, rule.specifier):
            return True
        is_command = other.tool == rule.tool == "Bash" and rule.specifier is not None
        if is_command and command_matches(
            other.specifier or "", (rule.specifier or "").replace(":*", " *")
        ):
            return True
    return False


def _common(one: Sequence[str], other: Sequence[str]) -> tuple[str, ...]:
    """The tools that both lists name."""
    shared = [
        *(it for it in one if _is_among(it, other)),
        *(it for it in other if _is_among(it, one)),
    ]
    return tuple(dict.fromkeys(shared))


def _as_limits(guard: Guard, root: Path) -> Guards:
    """What of a guard is checked at each call. A hook runs as it did from its own file."""
    folder = Path(guard.folder)
    origin = Origin(root, None if folder == root.resolve() else folder)
    limits = Guards((origin.project or root) / guard.value["file"], origin)
    match guard.value:
        case {"event": event, "hook": hook}:
            return replace(limits, hooks=((event, origin.hook(Hook.model_validate(hook))),))
        case {"mode": mode}:
            return replace(limits, mode=mode)
        case {"tools": tools}:
            patterns = (it for it in tools if parse_rule(it).specifier is not None)
            return replace(limits, tool_limits=tuple(patterns))
        case {"barred": tool} if guard.table == COMMANDS:
            return replace(limits, barred_tools=(tool,))
        case _:
            return limits


def _holding(guard: Guard, definition: _Held, root: Path) -> _Held:
    changes: dict[str, Any] = {}
    match guard.value:
        case {"tools": earlier} if isinstance(definition, AgentDefinition):
            tools, names = definition.tools, tool_names(tuple(earlier))
            changes["tools"] = names if tools is None else _common(tools, names)
        case {"barred": tool} if isinstance(definition, AgentDefinition):
            changes["disallowed_tools"] = (*definition.disallowed_tools, tool)
        case {"skill": name} if isinstance(definition, AgentDefinition):
            changes["skills"] = (*definition.skills, name)
        case {"only_for_user": _}:
            changes["is_for_model"] = False
        case {"subagent": name}:
            changes["subagent"] = name
        case _:
            pass
    held = (*definition.guards.held, _as_limits(guard, root))
    return replace(definition, guards=replace(definition.guards, held=held), **changes)


def _shown(guard: Guard) -> str:
    match guard.value:
        case {"event": event, "hook": written}:
            hook = Hook.model_validate(written)
            return f"{event} hook{f' on {hook.matcher}' if hook.matcher else ''}: {hook.written}"
        case {"mode": mode}:
            return f"permissionMode: {mode}"
        case {"tools": tools}:
            return f"the limit to these tools: {', '.join(tools) or 'none'}"
        case {"barred": tool}:
            return f"{tool} in its disallowed tools"
        case {"skill": name}:
            return f"the skill {name}, with its guards"
        case {"subagent": name}:
            return f"running in the subagent {name}"
        case _:
            return "disable-model-invocation"
