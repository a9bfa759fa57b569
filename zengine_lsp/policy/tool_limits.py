"""Holds an agent to the patterns in its list of tools, such as `Bash(git:*)`."""

from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.policy.matching import Matcher, compile_rule
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.tools import FILE_TOOLS


def exceeded(access: Access, limits: Sequence[str], root: Path, home: Path) -> list[str]:
    """Returns the agent's patterns for a tool if the call matches none. A match is no approval."""
    tool = "Verify" if access.check is not None else access.tool
    matchers = (compile_rule(SourcedRule("allow", text, root), home) for text in limits)
    own = [matcher for matcher in matchers if matcher.rule.tool == tool]
    return [] if not own or _fits(access, own) else list(map(str, own))


def _fits(access: Access, own: list[Matcher]) -> bool:
    if access.tool in FILE_TOOLS:
        uses = access.writes or access.reads
        return all(any(rule.covers(use.real) for rule in own) for use in uses)
    if access.tool != "Bash" or access.check is not None:
        return any(rule.matches_call(access) for rule in own)
    if access.hides_commands or not access.operand_writes.issuperset(access.writes):
        return False
    others = [
        command
        for command in access.commands
        if not any(rule.matches_command(command.allowable) for rule in own)
    ]
    # A filter such as `| head` may go with a command that is named.
    return len(others) < len(access.commands) and all(each.read_only for each in others)
