"""Tries deny and ask rules on a call. One match anywhere in the call is enough."""

from collections.abc import Iterator

from zengine_lsp.policy.matching import Matcher
from zengine_lsp.policy.places import Places
from zengine_lsp.protocol.access import Access, PathUse
from zengine_lsp.protocol.tools import FILE_READING_TOOLS, FILE_TOOLS

_MOST_SHOWN = 80


def path_uses(access: Access) -> Iterator[tuple[PathUse, bool]]:
    """Each path, and whether it is written. Writes come first."""
    yield from ((use, True) for use in access.writes)
    yield from ((use, False) for use in access.reads)


def quoted(command: str) -> str:
    """A command, cut to fit into a sentence."""
    text = " ".join(command.split())
    return f"`{text}`" if len(text) <= _MOST_SHOWN else f"`{text[:_MOST_SHOWN]}…`"


def first_match(
    access: Access, matchers: tuple[Matcher, ...], places: Places
) -> tuple[Matcher, str] | None:
    """A rule that matches, and the part of the call that it matches, as a phrase."""
    for matcher in matchers:
        for command in access.commands:
            if matcher.restricts_command(command):
                return matcher, f"running {quoted(' '.join(command.words))}"
        for use, writing in path_uses(access):
            if matcher.governs(access.tool, writing) and (
                matcher.covers(use.named) or matcher.covers(use.real)
            ):
                return matcher, f"{'changing' if writing else 'reading'} {places.shown(use.named)}"
        if matcher.matches_call(access):
            return matcher, f"this {access.tool} call"
    return None


def match_below(access: Access, matchers: tuple[Matcher, ...], places: Places) -> str | None:
    """Why a call that goes through a whole folder could reach a file that a rule names."""
    if access.tool in FILE_READING_TOOLS:
        # The search tools leave such files out by themselves.
        return None
    for use, writing in path_uses(access):
        for matcher in matchers if use.recursive else ():
            pattern = matcher.pattern
            if pattern is None or not matcher.governs(access.tool, writing):
                continue
            if pattern.may_match_below(use.named) or pattern.may_match_below(use.real):
                reason = (
                    f"The command {'changes' if writing else 'reads'} files throughout "
                    f"{places.shown(use.named)}, where the rule {matcher} could match one."
                )
                return reason if writing else f"{reason} The Grep tool leaves such files out."
    return None


def may_hide_a_match(access: Access, matchers: tuple[Matcher, ...]) -> bool:
    """Whether the part of a call that could not be analysed is of a kind that a rule is about."""
    if access.unknown is None:
        return False
    tools = {matcher.rule.tool for matcher in matchers}
    return bool(tools & FILE_TOOLS) or (access.hides_commands and "Bash" in tools)
