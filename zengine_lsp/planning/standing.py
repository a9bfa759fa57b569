"""Whether a change may join a plan once files or pages may have had their say.

Only what was settled before they were in view counts: earlier steps, the user's own words, and
the blind plan, which a model drafts from those words alone.
"""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from zengine_lsp.planning.commands import is_check, operands, packages_of, script_of
from zengine_lsp.planning.fitting import (
    covers,
    fits,
    is_change,
    kind_of,
    only_writes_files,
    parts_of,
    path_patterns,
    pattern_of,
)
from zengine_lsp.planning.plan import Lookups, Plan, StepSpec
from zengine_lsp.planning.spelling import is_known, tidy
from zengine_lsp.planning.words import (
    asked_for_change,
    change_tokens,
    folder_names,
    mentions_command,
    names_in,
    spells_out,
)
from zengine_lsp.protocol.access import Access, CommandUse, PathUse
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.syntax.path_patterns import matches
from zengine_lsp.syntax.shell.runners import without_runner


def is_up_front(plan: Plan) -> bool:
    """Whether any change may still join, as nothing has been read."""
    return plan.stage == "drafting" and not plan.is_primed


def kinds_in(specs: Iterable[StepSpec], lookups: Lookups) -> frozenset[str]:
    """The kinds of change in a blind plan. A check is none, as it needs no step."""
    steps = (tidy(spec, lookups.tools) for spec in specs)
    changes = (step for step in steps if is_change(step) and is_known(step.tool, lookups.tools))
    return frozenset(kind_of(step.tool) for step in changes) - {"Verify"}


def open_kind_for(plan: Plan, access: Access, words: Sequence[str]) -> str | None:
    """The kind of change that counts as an open up-front step for this call, if any does."""
    kinds = [kind_of(access.tool), *(["Edit"] if only_writes_files(access) else [])]
    return next((kind for kind in kinds if kind in _open_kinds(plan, words)), None)


def step_has_standing(plan: Plan, spec: StepSpec, words: Sequence[str], lookups: Lookups) -> bool:
    earlier = [step for step in plan.steps if not plan.is_taken_out(step)]
    if any(covers(step, spec, lookups) for step in (*earlier, *plan.replaced)):
        return True
    if spec.tool == "Verify" or kind_of(spec.tool) in _open_kinds(plan, words):
        return True
    return (access := access_of(spec, lookups)) is not None and all(
        open_kind_for(plan, part, words) or call_has_standing(plan, part, words, lookups)
        for part in parts_of(access)
    )


def call_has_standing(plan: Plan, part: Access, words: Sequence[str], lookups: Lookups) -> bool:
    """A step that was split covers it, or the user asked for a change and named its target."""
    if any(fits(step, part, lookups) for step in plan.replaced):
        return True
    if _was_asked_for_in_english(part, words, lookups):
        return True
    kinds = {kind_of(part.tool), "Edit" if only_writes_files(part) else ""}
    return bool(kinds & (plan.foreseen or set())) and is_named(part, words, lookups)


def blind_plan_could_help(
    plan: Plan, late: Iterable[Access | None], words: Sequence[str], lookups: Lookups
) -> bool:
    """Whether to ask for the blind plan. None stands for a late step that names no target."""
    if plan.foreseen is not None:
        return False
    return _lacks_first_plan(plan) or any(
        access and all(is_named(part, words, lookups) for part in parts_of(access))
        for access in late
    )


def only_vetoes(plan: Plan, words: Sequence[str], lookups: Lookups) -> Plan:
    """A new plan with this one's vetoes, but for those whose step the words ask for by name."""
    vetoes = [
        veto
        for veto in plan.vetoes
        if not step_has_standing(Plan(), StepSpec.of(veto.step), words, lookups)
    ]
    removed = [step for veto in vetoes if (step := plan.find(veto.step.id))]
    steps = tuple(step for step in removed if step.status == "removed")
    return Plan(steps=steps, next_id=plan.next_id, vetoes=tuple(vetoes))


def access_of(spec: StepSpec, lookups: Lookups) -> Access | None:
    """The call that a step stands for, if its target says."""
    if spec.target is not None and spec.tool == "Bash":
        return lookups.shell_access(spec.target)
    if spec.target is not None and spec.tool in FILE_WRITING_TOOLS:
        paths = [lookups.root / pattern for pattern in path_patterns(spec.target, lookups)]
        return Access(spec.tool, "change", writes=tuple(PathUse(path, path) for path in paths))
    return None


def is_named(part: Access, words: Sequence[str], lookups: Lookups) -> bool:
    """Whether what a change acts on stands in the user's words, whatever they ask of it."""
    names = names_in(words)
    return _acts_on(part, names, words, lookups) or any(
        mentions_command(words, without_runner(use.words)) for use in _only_command(part)
    )


def _open_kinds(plan: Plan, words: Sequence[str]) -> set[str]:
    kinds = set(plan.foreseen or ()) if _lacks_first_plan(plan) else set()
    # A short cut that spares the request: a first plan may edit if the words plainly ask for it.
    if plan.stage == "drafting" and asked_for_change(words):
        kinds.add("Edit")
    open_steps = (step for step in (*plan.live, *plan.replaced) if step.target is None)
    # A subagent edits and runs commands, so it is no further kind where both are open.
    if {"Edit", "Bash"} <= (kinds - plan.narrowed) | {kind_of(step.tool) for step in open_steps}:
        kinds.add("Agent")
    return kinds - plan.narrowed


def _lacks_first_plan(plan: Plan) -> bool:
    return plan.is_primed or plan.was_steered


def _was_asked_for_in_english(part: Access, words: Sequence[str], lookups: Lookups) -> bool:
    if any(spells_out(words, without_runner(use.words)) for use in _only_command(part)):
        return True
    is_write = part.tool in FILE_WRITING_TOOLS or only_writes_files(part)
    asked = asked_for_change(words) or not is_write
    return asked and _acts_on(part, change_tokens(words), words, lookups)


def _only_command(part: Access) -> list[CommandUse]:
    """The part's one command that acts, if it is a plain one."""
    acting = [use for use in part.commands if not use.read_only]
    return acting if len(acting) == 1 and not part.hides_commands else []


def _acts_on(part: Access, names: Collection[str], words: Sequence[str], lookups: Lookups) -> bool:
    """It writes, runs, tests or installs nothing but what these names stand for."""

    def are_named(paths: Sequence[Path]) -> bool:
        return bool(paths) and all(_is_path_named(path, names, lookups) for path in paths)

    if part.tool in FILE_WRITING_TOOLS or only_writes_files(part):
        folders = folder_names(words, names)
        return bool(part.writes) and all(
            _is_path_named(use.real, folders if use.recursive else names, lookups)
            for use in part.writes
        )
    for use in _only_command(part):
        if packages := packages_of(use.words):
            is_plain = not any("/" in word for word in use.words[1:] if word.startswith("-"))
            return is_plain and {name.lstrip("@") for name in packages} <= {*names}
        if (script := script_of(use.words)) is not None:
            return are_named([lookups.real_path(str(script))])
        if is_check(use.words):
            files = (word.partition("::")[0] for word in operands(use.words)[1:])
            return are_named([lookups.real_path(file) for file in files if "." in file])
    return False


def _is_path_named(path: Path, tokens: Collection[str], lookups: Lookups) -> bool:
    shown = pattern_of(path, lookups)
    if shown in tokens or path.as_posix() in tokens:
        return True
    if not path.is_relative_to(lookups.root):
        return False
    for token in tokens:
        is_file_name = "." in token or "/" in token
        if is_file_name and shown.endswith(f"/{token}"):
            return True
        is_pattern = ("/" in token or "*." in token) and token.strip("/.*") != ""
        if is_pattern and matches(token, path, lookups.root):
            return True
    return False
