"""Whether a change may join a plan late, once files or pages may have had their say."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from zengine_lsp.planning.fitting import covers, fits, path_patterns, pattern_of
from zengine_lsp.planning.plan import Ground, Plan, Sketch
from zengine_lsp.planning.words import (
    asked_for_change,
    change_tokens,
    spells_out,
    wants_change,
)
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS, Access
from zengine_lsp.syntax.path_patterns import matches
from zengine_lsp.syntax.runners import without_runner


def is_up_front(plan: Plan, words: Sequence[str]) -> bool:
    """Whether any change may still join: nothing was read, or the user wants a change anyway."""
    return plan.stage == "drafting" and not is_suspect(plan, words)


def is_suspect(plan: Plan, words: Sequence[str]) -> bool:
    """Only a file that the user did not attach could have asked for a change."""
    return plan.is_primed and not wants_change(words)


def step_has_standing(plan: Plan, sketch: Sketch, words: Sequence[str], ground: Ground) -> bool:
    """An earlier step covers it, or the user asked for a change and named its target."""
    earlier = [step for step in plan.steps if not plan.is_taken_out(step)]
    if any(covers(step, sketch, ground) for step in (*earlier, *plan.replaced)):
        return True
    if sketch.target is None:
        return False
    if sketch.tool == "Bash":
        return _line_was_named(ground.shell_access(sketch.target), words, ground)
    paths = [ground.root / pattern for pattern in path_patterns(sketch.target, ground)]
    return sketch.tool in FILE_WRITING_TOOLS and _were_named(paths, words, ground)


def call_has_standing(plan: Plan, access: Access, words: Sequence[str], ground: Ground) -> bool:
    if any(fits(step, access, ground) for step in plan.replaced):
        return True
    if access.tool == "Bash":
        return _line_was_named(access, words, ground)
    return bool(access.writes) and _were_named([use.real for use in access.writes], words, ground)


def _line_was_named(access: Access, words: Sequence[str], ground: Ground) -> bool:
    """Each command was spelled out by the user, or only writes files that they named."""
    if access.unknown is not None or not access.commands:
        return False
    tokens = change_tokens(words)
    for command in access.commands:
        spelled_out = spells_out(words, without_runner(command.words))
        is_plain_write = bool(ground.shell_access(shlex.join(command.words)).writes)
        if not (command.read_only or spelled_out or is_plain_write):
            return False
    paths = [use.real for use in access.writes]
    return _were_named(paths, words, ground) if paths else bool(tokens)


def _were_named(paths: Sequence[Path], words: Sequence[str], ground: Ground) -> bool:
    tokens = change_tokens(words)
    return asked_for_change(words) and all(_is_named(path, tokens, ground) for path in paths)


def _is_named(path: Path, tokens: Collection[str], ground: Ground) -> bool:
    shown = pattern_of(path, ground)
    if shown in tokens or path.as_posix() in tokens:
        return True
    if not path.is_relative_to(ground.root):
        return False
    for token in tokens:
        is_file_name = "." in token or "/" in token
        if is_file_name and shown.endswith(f"/{token}"):
            return True
        is_pattern = ("/" in token or "*." in token) and token.strip("/.*") != ""
        if is_pattern and matches(token, path, ground.root):
            return True
    return False
