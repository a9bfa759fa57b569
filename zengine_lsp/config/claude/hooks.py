"""Puts hooks that are written in Claude Code's form into the shape of our settings."""

from difflib import get_close_matches
from typing import Any

from zengine_lsp.config.checking import SettingFault
from zengine_lsp.config.extension_settings import HOOK_EVENTS, NAME_LIST, RULE_AS_MATCHER
from zengine_lsp.text.regex import Regex

_OUR_NAMES = {
    "command": "command",
    "args": "args",
    "timeout": "timeout_secs",
    "if": "only_if",
    "onFailure": "on_failure",
}
_HARMLESS_KEY = Regex(
    r"type|matcher|hooks|statusMessage|once|async|asyncRewake|rewake(Message|Summary)"
    r"|name|id|description|comment|[_$/#].*"
)
"""Without these, a hook still runs the same program on the same input."""
_IN_PLACE_OF_A_GUARD = {
    "PreToolUse": " The calls that it would check ask you instead.",
    "UserPromptSubmit": " You are asked before each message is sent instead.",
}


def translate_hooks(events: object) -> tuple[object, list[SettingFault]]:
    """The `hooks` table, still to be checked, and what is wrong or left out so far."""
    if not isinstance(events, dict):
        return events or {}, []
    hooks: dict[str, list[object]] = {}
    findings: list[SettingFault] = []
    for event, groups in events.items():
        if event in HOOK_EVENTS:
            found = (_in_group(event, group, findings) for group in _listed(groups))
            hooks[event] = [hook for group in found for hook in group]
        elif groups:
            findings.append(_unknown_event(str(event)))
    return hooks, findings


def _unknown_event(event: str) -> SettingFault:
    names = {each.casefold(): each for each in HOOK_EVENTS}
    if near := get_close_matches(event.casefold(), names, n=1, cutoff=0.88):
        message = f"hooks.{event} is not an event. Did you mean {names[near[0]]}?"
        return SettingFault(("hooks", event), message, blocking=True)
    message = f"Hooks for {event} never run. The events are: {', '.join(HOOK_EVENTS)}."
    return SettingFault((), message, value=event)


def _in_group(event: str, group: object, findings: list[SettingFault]) -> list[object]:
    if not isinstance(group, dict):
        return [group]
    matcher = _matcher(group.get("matcher") or "")
    hooks: list[object] = []
    for entry in _listed(group.get("hooks", group)):
        if not isinstance(entry, dict):
            hooks.append(entry)
            continue
        hook = _hook(event, group | entry, findings)
        if "not_understood" not in hook or event in _IN_PLACE_OF_A_GUARD or "on_failure" in hook:
            hooks.append({"matcher": matcher, **hook} if matcher else hook)
    return hooks


def _hook(event: str, entry: dict[str, Any], findings: list[SettingFault]) -> dict[str, object]:
    hook = {ours: entry[theirs] for theirs, ours in _OUR_NAMES.items() if entry.get(theirs)}
    if entry.get("args") == []:
        hook["args"] = []
    if event != "UserPromptSubmit":
        hook["is_claudes"] = True
    if entry.get("async") is True or entry.get("asyncRewake") is True:
        # Here the agent waits for it.
        hook.setdefault("timeout_secs", 60)
    instead = _IN_PLACE_OF_A_GUARD.get(event, "")
    if (kind := str(entry.get("type") or "command").strip().lower()) != "command":
        message = f"A hook of type {kind} never runs. Only commands do.{instead}"
        findings.append(SettingFault((), message, value=kind))
        return hook | {"command": f"({kind})", "not_understood": ["type"]}
    unknown = [str(key) for key, value in entry.items() if not _is_understood(str(key), value)]
    if unknown:
        message = (
            f"A {event} hook does not run, because Z Engine does not understand its "
            f"{', '.join(unknown)}. Remove that, or correct its spelling.{instead}"
        )
        findings.append(SettingFault(("hooks", event), message, value=unknown[0]))
        hook["not_understood"] = unknown
    return hook


def _is_understood(key: str, value: object) -> bool:
    if (key, value) in (("shell", "bash"), ("enabled", True)):
        return True
    return value is None or key in _OUR_NAMES or _HARMLESS_KEY.fullmatch(key) is not None


def _matcher(written: object) -> object:
    """Translates a matcher.

    In Claude Code, a list of names matches exactly, and an expression may match a part of a name.
    """
    if not isinstance(written, str) or written.strip() == "*":
        return written
    if NAME_LIST.fullmatch(written) or RULE_AS_MATCHER.fullmatch(written.strip()):
        return written
    # Letter case never counts here, and a flag is allowed only at the very start.
    return written if written == ".*" else f".*(?:{written.removeprefix('(?i)')}).*"


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
