"""Judges a call, in this order: deny, plan mode, bypass, ask, allow or sandbox, the mode."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from zengine_lsp.config.rules import RuleLevel, SourcedRule
from zengine_lsp.policy.allowances import Cover, Gap, allows_whole_line, gaps, line_rule, risk_of
from zengine_lsp.policy.auto import edits_files, is_undoable, why_left_to_user, why_outside
from zengine_lsp.policy.confinement import Confinement
from zengine_lsp.policy.matching import Matcher, compile_rule
from zengine_lsp.policy.places import Places
from zengine_lsp.policy.restrictions import first_match, match_below, may_hide_a_match, path_uses
from zengine_lsp.policy.suggestions import is_worth_saving
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode
from zengine_lsp.syntax.permission_rules import RuleError, parse_rule

_PLAN_MODE = "plan mode is read-only; use ExitPlanMode to propose the plan"
_OUTSIDE = "The command would run outside the sandbox."
_MOST_SUGGESTIONS = 8
_LEAVING = ("dangerouslyDisableSandbox", "true")


class Permissions(Struct, frozen=True):
    deny: tuple[Matcher, ...]
    ask: tuple[Matcher, ...]
    allow: tuple[Matcher, ...]
    places: Places
    unreadable: tuple[Matcher, ...]
    """The deny and ask rules that are about reading files."""
    missing_sandbox: str | None = None
    """Why there is no sandbox, although the settings turn it on."""
    sandbox: Confinement | None = None
    """The one that is on in the mode that is judged."""
    is_trusted: bool = False


def build_permissions(
    rules: Sequence[SourcedRule],
    roots: tuple[Path, ...],
    home: Path,
    protected: tuple[Path, ...] = (),
    readable: tuple[Path, ...] = (),
) -> Permissions:
    """Every path given must be a real one, with no link in it.

    `protected` folders always ask. `readable` ones may be read freely, wherever they are.
    """

    def compiled(level: RuleLevel) -> tuple[Matcher, ...]:
        matchers = (compile_rule(rule, home) for rule in rules if rule.level == level)
        return tuple(dict.fromkeys(matchers))

    deny, ask = compiled("deny"), compiled("ask")
    return Permissions(
        deny=deny,
        ask=ask,
        allow=compiled("allow"),
        places=Places(roots, home, protected, readable),
        unreadable=tuple(rule for rule in deny + ask if rule.governs("Bash", writing=False)),
    )


def may_read(path: Path, permissions: Permissions) -> bool:
    """False for a file that a search must leave out."""
    return not any(rule.covers(path) for rule in permissions.unreadable)


def may_search(path: Path, permissions: Permissions) -> bool:
    """False for a file whose text a search must not show: by a rule, or as it is protected."""
    return may_read(path, permissions) and not permissions.places.protects_text(path)


def is_confined(access: Access, permissions: Permissions, mode: Mode) -> bool:
    """Whether the call runs in the sandbox, if it may run at all."""
    stays = permissions.sandbox is not None and not access.leaves_sandbox
    return stays and _why_it_leaves(access, permissions, mode) is None


def judge(access: Access, permissions: Permissions, mode: Mode) -> Verdict:
    places, sandbox = permissions.places, permissions.sandbox
    if leaving := _why_it_leaves(access, permissions, mode):
        # A rule against leaving the sandbox holds although the model did not ask to leave.
        access = replace(access, parameters=(*access.parameters, _LEAVING))
    if denied := first_match(access, permissions.deny, places):
        return Verdict(Level.DENY, f"The rule {denied[0]} denies {denied[1]}.")
    if mode == "plan" and (risk := next(filter(None, map(risk_of, access.commands)), None)):
        return Verdict(Level.DENY, f"{risk} So it cannot run in Plan mode.")
    if mode == "plan" and access.effect != "read":
        return Verdict(Level.DENY, _PLAN_MODE)
    if sandbox is not None and leaving and sandbox.is_required:
        return Verdict(Level.ASK, leaving)
    if sandbox is not None and access.leaves_sandbox:
        return Verdict(Level.ASK, "The command would run outside the sandbox, which always asks.")
    if permissions.missing_sandbox and access.tool == "Bash" and access.effect != "read":
        why = permissions.missing_sandbox
        return Verdict(Level.ASK, f"The command would run without the sandbox, as {why}.")
    if mode == "bypass":
        return _in_bypass(access, permissions)
    return _by_rules(access, permissions, mode, leaving)


def _by_rules(access: Access, permissions: Permissions, mode: Mode, leaving: str | None) -> Verdict:
    """What Auto mode leaves to the user is judged by their rules alone."""
    places, sandbox, held = permissions.places, permissions.sandbox, leaving
    if mode == "auto" and held is None:
        held = why_left_to_user(access, places, sandbox is not None and sandbox.network)
    cover = Cover() if held else _cover(access, permissions, mode)
    if reason := _why_it_always_asks(access, permissions, cover):
        return Verdict(Level.ASK, f"{reason} {_OUTSIDE}" if leaving else reason)
    missing = list(gaps(access, permissions.allow, places, cover))
    if not allows_whole_line(access, permissions.allow):
        reason = match_below(access, permissions.deny + permissions.ask, places)
        if reason := reason or _protected_below(access, places):
            missing.insert(0, Gap(reason, line_rule(access)))
    if missing:
        return replace(_asking(missing), reason=held or missing[0].reason)
    if access.effect == "read":
        return Verdict(Level.ALLOW, "The call changes nothing.")
    if cover.sandbox is not None:
        return Verdict(Level.ALLOW, "The command runs in the sandbox.")
    return Verdict(Level.ALLOW, "The rules and the mode allow all that the call does.")


def _why_it_leaves(access: Access, permissions: Permissions, mode: Mode) -> str | None:
    """Auto mode does not first let a command fail in a sandbox that cannot suit it."""
    if mode != "auto" or access.tool != "Bash" or permissions.sandbox is None:
        return None
    reason = why_outside(access, permissions.sandbox, permissions.places)
    return reason and f"{reason} {_OUTSIDE}"


def _cover(access: Access, permissions: Permissions, mode: Mode) -> Cover:
    sandbox, is_trusted = permissions.sandbox, permissions.is_trusted
    if access.tool == "Bash" and sandbox is not None and (mode == "auto" or sandbox.auto_allow):
        return Cover(sandbox)
    if mode == "auto":
        is_check = access.is_own_check and is_trusted
        return Cover(edits=True, command=lambda it: is_check or is_undoable(it, is_trusted))
    return Cover(edits=True, command=edits_files) if mode == "acceptEdits" else Cover()


def _in_bypass(access: Access, permissions: Permissions) -> Verdict:
    """Judges a call in Bypass mode.

    It asks only if a deny rule may match what the call hides, or a file below a folder that it
    names.
    """
    if may_hide_a_match(access, permissions.deny):
        reason = f"The deny rules cannot be checked, as {access.unknown}."
        return Verdict(Level.ASK, reason)
    below = match_below(access, permissions.deny, permissions.places)
    if below and not allows_whole_line(access, permissions.allow):
        return _asking([Gap(below, line_rule(access))])
    return Verdict(Level.ALLOW, "Bypass mode allows what no rule denies.")


def _why_it_always_asks(access: Access, permissions: Permissions, cover: Cover) -> str | None:
    if asked := first_match(access, permissions.ask, permissions.places):
        return f"The rule {asked[0]} asks before {asked[1]}."
    for use, writing in path_uses(access):
        if name := permissions.places.protection(use, writing):
            return f"{name} is protected, so {'changing' if writing else 'reading'} it always asks."
    may_break_a_rule = may_hide_a_match(access, permissions.deny + permissions.ask)
    if access.unknown is not None and (may_break_a_rule or cover.sandbox is None):
        return f"The call could not be checked, as {access.unknown}."
    return None


def _protected_below(access: Access, places: Places) -> str | None:
    for use in access.writes:
        if use.recursive and places.holds_protected(use.real):
            folder = places.shown(use.real)
            return f"The command changes files throughout {folder}, which may hold protected ones."
    return None


def _asking(missing: list[Gap]) -> Verdict:
    rules = tuple(dict.fromkeys(gap.rule or "" for gap in missing))
    helps = len(rules) <= _MOST_SUGGESTIONS and all(map(_survives_saving, rules))
    offered = rules if helps and all(map(is_worth_saving, rules)) else ()
    return Verdict(Level.ASK, missing[0].reason, offered, lacks_only_rules=helps)


def _survives_saving(rule: str) -> bool:
    # A path pattern is one line, and a command's loses its last space even after a backslash.
    if rule.endswith("\\)") or (len(rule.splitlines()) > 1 and not rule.startswith("Bash(")):
        return False
    try:
        rule.encode()
        return str(parse_rule(rule)) == rule
    except (RuleError, UnicodeError):
        return False
