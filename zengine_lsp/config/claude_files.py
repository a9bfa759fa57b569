"""Puts Claude Code's `settings.json` and `.mcp.json` into the shape of a settings document."""

import json
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from zengine_lsp.config.checking import Finding
from zengine_lsp.config.claude_guards import translate_guards
from zengine_lsp.config.extension_settings import HOOK_EVENTS, McpServer

_STRING_OR_SLACK = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])')
_PLAIN_MATCHER = re.compile(r"[\w|, -]*")


@dataclass
class Translation:
    document: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def leave_out(self, name: str, message: str) -> None:
        self.findings.append(Finding((), message, value=name))


def parse_json(text: str) -> dict[str, Any]:
    """Comments and trailing commas are forgiven. Raises `ValueError`."""
    for pattern in (_STRING_OR_SLACK, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    document = json.loads(text.strip(" ") if text.strip() else "{}", object_pairs_hook=_joined)
    if not isinstance(document, dict):
        raise json.JSONDecodeError("Expecting an object in braces", text, 0)
    return document


def translate_settings(source: dict[str, Any]) -> Translation:
    """Takes hooks, permission rules, switched-off servers, and what makes things stricter."""
    result = Translation(*translate_guards(source))
    if "hooks" in source and source.get("disableAllHooks") is not True:
        result.document["hooks"] = _hooks(source["hooks"], result)
    if isinstance(names := source.get("disabledMcpjsonServers"), list) and names:
        result.document["mcp"] = {"servers": {str(name): {"enabled": False} for name in names}}
    return result


def translate_servers(source: dict[str, Any]) -> Translation:
    servers = source.get("mcpServers", source.get("servers", source))
    if isinstance(servers, dict):
        servers = {name: _server(entry) for name, entry in servers.items() if name != "$schema"}
    return Translation({"mcp": {"servers": servers}})


def _joined(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is written twice would otherwise lose its first rules without a word."""
    joined: dict[str, Any] = {}
    for name, value in pairs:
        match joined.get(name), value:
            case list(first), list():
                joined[name] = first + value
            case dict(first), dict():
                joined[name] = _joined([*first.items(), *value.items()])
            case _:
                joined[name] = value
    return joined


def _hooks(events: object, result: Translation) -> object:
    if not isinstance(events, dict):
        return events or {}
    hooks: dict[str, list[object]] = {}
    for event, groups in events.items():
        if event not in HOOK_EVENTS:
            names = {each.casefold(): each for each in HOOK_EVENTS}
            if groups and (near := get_close_matches(event.casefold(), names, n=1, cutoff=0.88)):
                message = f"hooks.{event} is not an event. Did you mean {names[near[0]]}?"
                result.findings.append(Finding(("hooks", event), message, blocking=True))
            elif groups:
                known = ", ".join(HOOK_EVENTS)
                result.leave_out(event, f"Hooks for {event} never run. The events are: {known}.")
            continue
        hooks[event] = [hook for group in _listed(groups) for hook in _in_group(group, result)]
    return hooks


def _in_group(group: object, result: Translation) -> list[object]:
    if not isinstance(group, dict):
        return [group]
    hooks: list[object] = []
    for entry in _listed(group.get("hooks", group)):
        if not isinstance(entry, dict):
            hooks.append(entry)
        elif (kind := str(entry.get("type") or "command").strip().lower()) != "command":
            result.leave_out(kind, f"A hook of type {kind} never runs. Only commands do.")
        else:
            names = {"command": "command", "timeout": "timeout_secs", "if": "only_if"}
            hook = {ours: entry[theirs] for theirs, ours in names.items() if entry.get(theirs)}
            matcher = _matcher(group.get("matcher") or "")
            hooks.append({"matcher": matcher, **hook} if matcher else hook)
    return hooks


def _matcher(written: object) -> object:
    """There, a list of names matches exactly, and an expression may match a part of a name."""
    if not isinstance(written, str) or written.strip() == "*":
        return written
    if _PLAIN_MATCHER.fullmatch(written):
        return "|".join(re.findall(r"[\w-]+", written))
    return written if written.startswith(("(?", ".*")) else f".*(?:{written}).*"


def _server(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    server = {name: entry[name] for name in entry if name in McpServer.model_fields}
    return server | {"enabled": False} if entry.get("disabled") is True else server


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
