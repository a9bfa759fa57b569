"""Whether a call fits a step, and whether one step covers another."""

from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.planning.plan import ANSWER, Ground, Sketch
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS, Access
from zengine_lsp.protocol.plan import Step
from zengine_lsp.syntax.path_patterns import matches
from zengine_lsp.syntax.runners import without_runner
from zengine_lsp.syntax.shell import command_words
from zengine_lsp.syntax.shell_effects import is_read_only

_READING_TOOLS = frozenset(
    {ANSWER, "Read", "Glob", "Grep", "LSP", "calculate", "TodoWrite", "AskUserQuestion"}
    | {"Plan", "ExitPlanMode", "JobOutput", "JobKill", "Skill", "WebFetch", "WebSearch"}
    | {"LoadMcpTools", "ListMcpResources", "ReadMcpResource"}
)
_READING_AGENTS = ("explore", "plan", "review")

_MOSTLY_WRITING = ("git", "sed")
"""Programs that change nothing when run bare, but as a prefix stand for changes."""


def is_change(step: Step | Sketch) -> bool:
    """A tool that is not known to only read counts as changing things."""
    if step.tool == "Bash":
        if step.target is None or step.target in _MOSTLY_WRITING or _only_prints(step.target):
            return True
        return not is_read_only(step.target)
    if step.tool == "Agent":
        return (step.target or "").lower() not in _READING_AGENTS
    return step.tool not in _READING_TOOLS


def same_family(step_tool: str, tool: str) -> bool:
    both_write = step_tool in FILE_WRITING_TOOLS and tool in FILE_WRITING_TOOLS
    return step_tool == tool or both_write or is_of_server(tool, step_tool)


def has_effect_of(sketch: Sketch, step: Step) -> bool:
    return same_family(step.tool, sketch.tool) and step.target == sketch.target


def fits(step: Step, access: Access, ground: Ground) -> bool:
    if step.tool == access.via:
        return True
    if not same_family(step.tool, access.tool):
        return False
    if step.target is None:
        return True
    if access.tool == "Agent":
        return access.effect == "read" or is_change(step)
    if access.tool == "WebFetch" and "." in step.target and " " not in step.target:
        return _address(access.subject or "").startswith(_address(step.target))
    if access.tool == "Bash":
        # `find . -delete` starts as `find .` does, but a reading step vouches for no change.
        is_licensed = access.effect == "read" or is_change(step)
        return is_licensed and _line_fits(step.target, access, ground)
    if access.tool in FILE_WRITING_TOOLS:
        return all(names_path(step.target, use.real, ground) for use in access.writes)
    if access.tool == "Read":
        return all(names_path(step.target, use.real, ground) for use in access.reads)
    # The target of a search or a sum is a hint, as there is nothing in it to enforce.
    return True


def covers(wide: Step | Sketch, narrow: Step | Sketch, ground: Ground) -> bool:
    """Whether every call that fits `narrow` fits `wide`."""
    if not same_family(wide.tool, narrow.tool):
        return False
    if wide.target is None or wide.target == narrow.target:
        return True
    if narrow.target is None:
        return False
    if narrow.tool == "Agent":
        return is_change(wide) or not is_change(narrow)
    if narrow.tool == "Bash":
        is_licensed = is_change(wide) or not is_change(narrow)
        return is_licensed and _line_fits(wide.target, ground.shell_access(narrow.target), ground)
    return all(
        names_path(wide.target, ground.root / pattern, ground)
        for pattern in path_patterns(narrow.target, ground)
    )


def names_path(target: str, path: Path, ground: Ground) -> bool:
    return any(matches(pattern, path, ground.root) for pattern in path_patterns(target, ground))


def path_patterns(target: str, ground: Ground) -> tuple[str, ...]:
    """The patterns of real paths that a target stands for. Commas separate several."""
    return tuple(
        part if "*" in part and "/" not in part else pattern_of(ground.real_path(part), ground)
        for part in (piece.strip() for piece in target.split(", "))
        if part
    )


def pattern_of(path: Path, ground: Ground) -> str:
    inside = path.is_relative_to(ground.root)
    return (path.relative_to(ground.root) if inside else path).as_posix()


def operands(words: Sequence[str]) -> tuple[str, ...]:
    """A command's program and operands, without its runner and its flags."""
    return tuple(
        word.removeprefix("./").rstrip("/") or word
        for word in without_runner(words)
        if not word.startswith("-")
    )


def _address(url: str) -> str:
    return url.lower().rpartition("://")[2].removeprefix("www.").rstrip("/")


def _line_fits(target: str, access: Access, ground: Ground) -> bool:
    if access.subject is not None and access.subject.split() == target.split():
        return True
    prefixes = command_words(target)
    named = [
        command
        for command in access.commands
        if any(_starts_with(command.words, prefix) for prefix in prefixes)
    ]
    if not named or any(not use.read_only and use not in named for use in access.commands):
        return False
    # A redirect must not ride on a step: `pytest > app.py` is no run of the tests.
    expected = {use.real for use in ground.shell_access(target).writes}
    redirected = {use.real for use in access.writes if use not in access.operand_writes}
    return redirected <= expected or (not expected and _only_prints(target))


def _only_prints(target: str) -> bool:
    """A step for `echo` has no use but to write through a redirect."""
    return target.partition(" ")[0] in ("echo", "printf")


def _starts_with(words: Sequence[str], prefix: Sequence[str]) -> bool:
    """A prefix match in which further flags may stand anywhere, and a last path may go deeper."""
    wanted, given = operands(prefix), operands(words)
    if not wanted or len(given) < len(wanted) or given[: len(wanted) - 1] != wanted[:-1]:
        return False
    last = given[len(wanted) - 1]
    deeper = len(wanted) > 1 and last.startswith((f"{wanted[-1]}/", f"{wanted[-1]}::"))
    flags = {word for word in without_runner(prefix) if word.startswith("-")}
    return (last == wanted[-1] or (deeper and ".." not in last)) and flags <= set(words)
