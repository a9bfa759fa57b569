"""The rules for a chat in a worktree: the checkout's own hold there, and changing it asks."""

from pathlib import Path, PurePath

from zengine_lsp.policy.matching import Matcher
from zengine_lsp.policy.permissions import Permissions
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.syntax.path_patterns import PathPatterns


class _Mirrored(PathPatterns, frozen=True):
    """It also matches a path of the worktree whose counterpart in the checkout it would match."""

    worktree: Path
    checkout: Path

    def covers(self, path: PurePath) -> bool:
        return any(map(super().covers, self._spellings(path)))

    def may_match_below(self, folder: PurePath) -> bool:
        above = (self.worktree,) if self.worktree.is_relative_to(folder) else ()
        spellings = (each for place in (folder, *above) for each in self._spellings(place))
        return any(map(super().may_match_below, spellings))

    def _spellings(self, path: PurePath) -> tuple[PurePath, ...]:
        if path.is_relative_to(self.worktree):
            return path, self.checkout / path.relative_to(self.worktree)
        return (path,)


def _mirrored(rule: Matcher, worktree: Path, checkout: Path) -> Matcher:
    if rule.pattern is None:
        return rule
    return replace(rule, pattern=_Mirrored(rule.pattern.patterns, worktree, checkout))


def for_worktree(permissions: Permissions, worktree: Path, checkout: Path) -> Permissions:
    """Both paths are top folders."""

    def mirrored(rules: tuple[Matcher, ...]) -> tuple[Matcher, ...]:
        return tuple(_mirrored(rule, worktree, checkout) for rule in rules)

    return replace(
        permissions,
        deny=mirrored(permissions.deny),
        ask=mirrored(permissions.ask),
        allow=mirrored(permissions.allow),
        unreadable=mirrored(permissions.unreadable),
    )


def guarding_checkout(verdict: Verdict, access: Access, worktree: Path, checkout: Path) -> Verdict:
    """No rule and no mode lets a call change the checkout, or a folder that holds it, unasked."""
    for use in access.writes if verdict.level < Level.DENY else ():
        is_above = use.recursive and checkout.is_relative_to(use.real)
        if (is_above or use.real.is_relative_to(checkout)) and not use.real.is_relative_to(
            worktree
        ):
            reason = f"This chat has a worktree, so changing your checkout always asks: {use.real}."
            return Verdict(Level.ASK, reason)
    return verdict
