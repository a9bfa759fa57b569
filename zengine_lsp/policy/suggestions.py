"""The narrow rules that "Always" offers to save."""

import re
from pathlib import Path

from zengine_lsp.policy.matching import host_of
from zengine_lsp.policy.places import Places
from zengine_lsp.protocol.access import Access, CommandUse
from zengine_lsp.syntax.path_patterns import escape
from zengine_lsp.syntax.permission_rules import exact_pattern

_RUNNER = r"(?:(?:uv|poetry|pipenv|pdm|hatch) run |(?:pnpm|npm|yarn|bundle) exec |npx |bunx )?"
_MODULE = r"(?:(?:[\w./-]*/)?python[\d.]* -m )?"
_CHECKER = r"""(?:[\w./-]*/)?(?:pytest|unittest|mypy|pyright|flake8|pylint|black|isort|jest|vitest
    |mocha|tsc|eslint|prettier|rspec|rubocop|phpunit|ctest|shellcheck|stylua|luacheck)"""
_TASK = "|".join(
    [
        r"ruff (?:check|format)",
        r"(?:npm|pnpm|yarn|bun) (?:test|run \w[\w:.-]*)",
        r"(?:cargo|go|dotnet|swift|mix|deno) (?:test|build|check|clippy|fmt|vet|lint)",
        r"(?:make|just|mvn|gradle|\./gradlew) \w[\w:.-]*",
        r"git (?:add|commit|switch)",
        r"mkdir|touch",
    ]
)
_SAFE_PREFIX = re.compile(
    rf"{_RUNNER}{_MODULE}(?:{''.join(_CHECKER.split())}|{_TASK})(?= |$)", re.ASCII
)
"""Commands whose further arguments choose what to check or build. All else is saved exactly."""


def command_rule(command: CommandUse, line: str) -> str | None:
    """Returns a prefix rule for a command, or None if any prefix would allow too much."""
    if not command.allowable:
        return None
    form = command.allowable[0]
    if prefix := _SAFE_PREFIX.match(form):
        return f"Bash({prefix[0]}:*)"
    # What `python <<EOF` or `… | node` does is in its input, which the command's rule leaves open.
    has_operand = any(not word.startswith("-") for word in command.words[1:])
    is_fed = "<<" in line or (not has_operand and re.search(r"[<|]", line))
    return None if is_fed else exact_rule(form)


def exact_rule(line: str) -> str:
    return f"Bash({exact_pattern(line)})"


def path_rule(path: Path, writing: bool, places: Places) -> str | None:
    """Returns a rule for a path.

    There is none for the home folder or above, which would cover too much.
    """
    tool = "Edit" if writing else "Read"
    if places.home.is_relative_to(path):
        return None
    if places.roots and path.is_relative_to(places.roots[0]):
        return f"{tool}(./{escape(path.relative_to(places.roots[0]).as_posix())})"
    if path.is_relative_to(places.home):
        return f"{tool}(~/{escape(path.relative_to(places.home).as_posix())})"
    drive = f"{path.drive[0].lower()}/" if path.drive else ""
    return f"{tool}(//{drive}{escape('/'.join(path.parts[1:]))})"


def tool_rule(access: Access) -> str | None:
    if access.tool == "WebFetch":
        host = host_of(access.subject or "")
        return f"WebFetch(domain:{host})" if host else None
    if access.tool == "WebSearch" or access.tool.startswith("mcp__") or not access.subject:
        return access.tool
    return f"{access.tool}({exact_pattern(access.subject)})"
