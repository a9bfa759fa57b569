"""What removing a step revokes. It is judged from targets, never from step numbers."""

import re
from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.planning.commands import (
    is_given_code,
    is_inspection,
    is_plain_git,
    only_accompanies,
    only_sets_up_the_shell,
    runs_no_more_than,
    usual_form,
    without_interpreter,
)
from zengine_lsp.planning.fitting import (
    covers,
    fits,
    fits_own_tool,
    is_change,
    names_path,
    only_writes_files,
    parts_of,
    path_patterns,
    pattern_of,
    reach_of,
    same_family,
)
from zengine_lsp.planning.plan import Lookups, Plan, StepSpec, Veto
from zengine_lsp.planning.spelling import is_known
from zengine_lsp.planning.words import mentions_command, names_in
from zengine_lsp.protocol.access import Access, CommandUse, PathUse
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.plan import ANY, Step
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.syntax.path_patterns import matches
from zengine_lsp.syntax.shell.parsing import command_words
from zengine_lsp.syntax.shell.programs.git import git_subcommand


def veto_for(step: Step, lookups: Lookups) -> Veto | None:
    """What removing this step would revoke. Removing a read revokes nothing."""
    if not is_change(step) or not is_known(step.tool, lookups.tools):
        return None
    if step.tool == ANY:
        files = (name for name in sorted(names_in([step.label])) if "." in name or "/" in name)
        return Veto(step=step, paths=tuple(it for name in files for it in reach_of(name, lookups)))
    if step.tool != "Bash" and step.tool not in FILE_WRITING_TOOLS:
        return Veto(step=step)
    if step.target is None:
        return Veto(step=step, every_write=True)
    if step.tool == "Bash":
        writes = lookups.shell_access(step.target).writes
        return Veto(step=step, paths=tuple(pattern_of(use.real, lookups) for use in writes))
    # The path as written stays, so that it is guarded in a folder that git ignores too.
    patterns = (*path_patterns(step.target, lookups), *reach_of(step.target, lookups))
    return Veto(step=step, paths=tuple(dict.fromkeys(patterns)))


def revoked(veto: Veto) -> str:
    """What a veto revokes, as a phrase."""
    step = veto.step
    if step.tool == ANY:
        return "what it names, and any change that no other step covers"
    if veto.every_write:
        commands = " and every command that no other step names" if step.tool == "Bash" else ""
        return f"every write{commands}"
    if step.tool == "Bash":
        files = f" and changes to {', '.join(veto.paths)}" if veto.paths else ""
        return f"running `{step.target}`{files}"
    return f"changes to {step.target}" if veto.paths else f"calls of {step.tool}"


def with_removal_warning(step: Step, lookups: Lookups) -> Step:
    """A step with no target revokes far more than it names, so removing it takes a warning."""
    veto = veto_for(step, lookups) if step.target is None and step.status != "removed" else None
    if veto is None or not veto.every_write:
        return step
    warning = f"This step has no target, so removing it revokes {revoked(veto)} for this turn."
    return step.model_copy(update={"removal_warning": warning})


def veto_of_call(plan: Plan, access: Access, lookups: Lookups) -> Veto | None:
    """The veto that forbids a call, judged on its final arguments."""
    if access.effect == "read":
        return None
    for veto in plan.vetoes:
        if any(fits(step, access, lookups) for step in veto.exceptions):
            continue
        if any(_forbids_write(veto, use, lookups) for use in access.writes):
            return veto
        if _forbids_tool(veto, plan, access, lookups):
            return veto
    return None


def veto_in_doubt(plan: Plan, access: Access, lookups: Lookups) -> Veto | None:
    """A removed command that this call cannot be shown not to run, as through a script."""
    if access.is_own_check:
        return None
    for veto in removed_commands_for(plan, access, lookups):
        kept = [
            step
            for step in plan.live
            if step.target and (step.id < veto.seen_below or step.author == "user")
        ]
        if any(_is_line_of(step, access) for step in kept):
            continue
        opaque = [use for use in access.commands if not _runs_nothing_else(use, access, lookups)]
        unnamed = [
            use for use in opaque if not any(_names(step, use, access, lookups) for step in kept)
        ]
        if unnamed or access.hides_commands:
            return veto
    return None


def removed_commands_for(plan: Plan, access: Access, lookups: Lookups) -> list[Veto]:
    """The vetoes of commands, if this call runs any program that could start another."""
    # A removed command that only wrote files is held by the guard on those files.
    vetoes = [
        veto
        for veto in plan.vetoes
        if veto.step.tool == "Bash" and veto.step.target and not _only_wrote(veto, lookups)
    ]
    if not vetoes or access.tool != "Bash" or access.effect == "read":
        return []
    is_plain = all(_runs_nothing_else(use, access, lookups) for use in access.commands)
    return [] if is_plain and not access.hides_commands else vetoes


def is_spelled_in(text: str, veto: Veto, lookups: Lookups) -> bool:
    """Whether a line of a script or a Makefile has the removed program and its first operand."""
    for use in _removed_by(veto, lookups):
        words = [Path(word).name or word for word in _telling_words(use.words)[:2]]
        pattern = "[^\\n]{0,200}?".join(rf"(?<![\w.]){re.escape(it)}(?![\w-])" for it in words)
        if words and re.search(pattern, text):
            return True
    return False


def _removed_by(veto: Veto, lookups: Lookups) -> list[CommandUse]:
    """The commands that the step was there for, without a `cd` or a filter that went with them."""
    planned = lookups.shell_access(veto.step.target or "")
    removed = [use for use in planned.commands if not only_accompanies(use)]
    return removed or [
        use for use in planned.commands if not use.read_only or planned.effect == "read"
    ]


def _only_wrote(veto: Veto, lookups: Lookups) -> bool:
    return only_writes_files(lookups.shell_access(veto.step.target or ""))


def _runs_nothing_else(use: CommandUse, line: Access, lookups: Lookups) -> bool:
    if is_given_code(use):
        return False
    if use.read_only or use.only_writes or only_sets_up_the_shell(use):
        return True
    # A hook that this very line writes is not there to be seen yet.
    sets_git_up = any({".git", ".gitconfig"} & {*write.real.parts} for write in line.writes)
    return is_inspection(use.words) or (
        is_plain_git(use) and not sets_git_up and not lookups.git_runs_programs()
    )


def _is_line_of(step: Step, access: Access) -> bool:
    return step.tool == "Bash" and (access.subject or "").split() == (step.target or "").split()


def _names(step: Step, use: CommandUse, line: Access, lookups: Lookups) -> bool:
    """Whether a step that the user kept stands for all that one command of a line runs."""
    alone = replace(line, commands=(use,), writes=use.writes, subject=None)
    if not fits_own_tool(step, alone, lookups):
        return False
    planned = lookups.shell_access(step.target or "").commands
    if is_given_code(use):
        return any(use.spellings == each.spellings for each in planned)
    return any(runs_no_more_than(use.words, each.words) for each in planned)


def veto_of_step(plan: Plan, step: Step | StepSpec, lookups: Lookups) -> Veto | None:
    """The veto that leaves a step nothing to do, judged before any call is written."""
    if not is_change(step):
        return None
    if step.tool == "Bash" and step.target is not None:
        return veto_of_call(plan, lookups.shell_access(step.target), lookups)
    for veto in plan.vetoes:
        if any(covers(exception, step, lookups) for exception in veto.exceptions):
            continue
        is_in_words = ANY in (veto.step.tool, step.tool)
        if veto.step.label == step.label if is_in_words else covers(veto.step, step, lookups):
            return veto
        if step.tool in FILE_WRITING_TOOLS and _forbids_target(veto, step.target, lookups):
            return veto
    return None


def is_revoked(plan: Plan, path: Path, lookups: Lookups) -> bool:
    """Whether the file at this real path must stay as it is."""
    return any(_forbids_path(veto, path, lookups) for veto in plan.vetoes)


def _forbids_path(veto: Veto, path: Path, lookups: Lookups) -> bool:
    if not veto.every_write and not any(
        matches(pattern, path, lookups.root) for pattern in veto.paths
    ):
        return False
    return not any(
        step.tool in FILE_WRITING_TOOLS and step.target and names_path(step.target, path, lookups)
        for step in veto.exceptions
    )


def _forbids_target(veto: Veto, target: str | None, lookups: Lookups) -> bool:
    if target is None:
        return veto.every_write
    patterns = reach_of(target, lookups)
    return all(_forbids_path(veto, lookups.root / pattern, lookups) for pattern in patterns)


def _forbids_write(veto: Veto, use: PathUse, lookups: Lookups) -> bool:
    if _forbids_path(veto, use.real, lookups) or _forbids_path(veto, use.named, lookups):
        return True
    return use.recursive and any(
        (lookups.root / pattern).is_relative_to(use.real) for pattern in veto.paths
    )


def _forbids_tool(veto: Veto, plan: Plan, access: Access, lookups: Lookups) -> bool:
    step = veto.step
    if step.tool == ANY:
        return _forbids_plain_words(veto, plan, access, lookups)
    if step.tool == access.via:
        return not _has_own_step(plan, access, lookups)
    if access.tool in FILE_WRITING_TOOLS or not same_family(step.tool, access.tool):
        return False
    if step.tool != "Bash":
        return True
    if step.target is None:
        return not _has_own_step(plan, access, lookups)
    forms = [
        words
        for command in access.commands
        for spelling in command.spellings
        for words in (command.words, usual_form(command.words), *command_words(spelling))
    ]
    # Other operands do not make it another command, unless a step that stayed names them.
    telling = slice(None if _has_own_step(plan, access, lookups) else 2)
    return _is_line_of(step, access) or any(
        _is_form_of(_telling_words(form), _telling_words(use.words)[telling])
        for use in _removed_by(veto, lookups)
        for form in forms
    )


def _forbids_plain_words(veto: Veto, plan: Plan, access: Access, lookups: Lookups) -> bool:
    """Nobody knows what the step would have done, so only what the user left in may change."""
    acting = (use.words for use in access.commands if not use.read_only)
    if any(mentions_command([veto.step.label], words) for words in acting):
        return not _has_own_step(plan, access, lookups)
    kept = [step for step in plan.live if step.id < veto.seen_below or step.author == "user"]
    if access.is_own_check or any(step.tool == ANY and step.status != "done" for step in kept):
        return False
    return not all(any(fits(step, part, lookups) for step in kept) for part in parts_of(access))


def _has_own_step(plan: Plan, access: Access, lookups: Lookups) -> bool:
    return any(other.target and fits_own_tool(other, access, lookups) for other in plan.live)


def _telling_words(words: Sequence[str]) -> tuple[str, ...]:
    """The operands, without the values of git's own options, so that its subcommand is second."""
    is_git = bool(words) and Path(words[0]).name == "git"
    return without_interpreter(("git", *git_subcommand(words[1:])) if is_git else words)


def _is_form_of(given: Sequence[str], removed: Sequence[str]) -> bool:
    """The same program, with the removed operands in order among its own: `make -C . ship`."""
    if not given or not removed or Path(given[0]).name != Path(removed[0]).name:
        return False
    if removed[0] == "git" and len(removed) > 1 and removed[1] not in given[1:2]:
        # Neither `git stash push` nor `git commit -m 'Add push'` is a push.
        return False
    rest = iter(given[1:])
    return all(word in rest for word in removed[1:])
