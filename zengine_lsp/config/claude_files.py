"""Puts Claude Code's `settings.json` and `.mcp.json` into the shape of a settings document."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from zengine_lsp.config.checking import Finding
from zengine_lsp.config.extension_settings import HOOK_EVENTS, McpServer
from zengine_lsp.config.rules import RULE_LEVELS
from zengine_lsp.config.salvage import resembles_deny

_STRING_OR_SLACK = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])')
_PLAIN_MATCHER = re.compile(r"[\w|, -]*")
_FOREIGN_TOOL = re.compile(
    r"\s*(?:LS|NotebookRead|TodoRead|SlashCommand|EnterPlanMode|ToolSearch|PowerShell|Monitor"
    r"|Task(?:Create|Get|List|Update)|Cron\w+|\w+Worktree)\b"
)
"""Claude Code's tools that have no counterpart here, so that rules for them have nothing to do."""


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
        raise ValueError("Expecting an object")
    return document


def translate_settings(source: dict[str, Any]) -> Translation:
    """Only hooks, permission rules and switched-off servers are taken."""
    result = Translation()
    for name, content in source.items():
        if name == "permissions":
            result.document[name] = _rules(content)
        elif name == "hooks" and source.get("disableAllHooks") is not True:
            result.document[name] = _hooks(content, result)
        elif isinstance(content, dict) and "deny" in content and name != "sandbox":
            # The check will find it misplaced, and say so.
            result.document[name] = {"deny": content["deny"]}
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


def _rules(permissions: object) -> object:
    if not isinstance(permissions, dict):
        return permissions or {}
    return {
        level: [rule for rule in _listed(rules) if not _FOREIGN_TOOL.match(str(rule))]
        for level, rules in permissions.items()
        if level in RULE_LEVELS or resembles_deny(level)
    }


def _hooks(events: object, result: Translation) -> object:
    if not isinstance(events, dict):
        return events or {}
    hooks: dict[str, list[object]] = {}
    for event, groups in events.items():
        if event not in HOOK_EVENTS:
            if groups:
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
