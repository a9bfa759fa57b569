"""Puts Claude Code's `settings.json` and `.mcp.json` into the shape of a settings document."""

import json
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct, field

from zengine_lsp.config.checking import SettingFault
from zengine_lsp.config.claude.guards import translate_guards
from zengine_lsp.config.claude.hooks import translate_hooks
from zengine_lsp.config.claude.server_entries import server_table
from zengine_lsp.text.scalars import read_switch


class Translation(Struct):
    document: dict[str, Any] = field(default_factory=dict)
    findings: list[SettingFault] = field(default_factory=list)


def translate_settings(source: dict[str, Any]) -> Translation:
    """Takes hooks, permission rules, `env`, plugins, switched-off servers, and what tightens."""
    result = Translation(*translate_guards(source))
    are_hooks_off = read_switch(source.get("disableAllHooks") or False)
    if are_hooks_off is None:
        message = "disableAllHooks should be true or false. Correct or remove it."
        result.findings.append(SettingFault(("disableAllHooks",), message, blocking=True))
    if "hooks" in source and not are_hooks_off:
        result.document["hooks"], findings = translate_hooks(source["hooks"])
        result.findings += findings
    if variables := source.get("env"):
        result.document["shell"] = {"env": _each(variables, _variable)}
    if plugins := source.get("enabledPlugins"):
        listed = dict.fromkeys(map(str, plugins), True) if isinstance(plugins, list) else plugins
        # A list in place of `true` names the versions that will do.
        result.document["plugins"] = _each(
            listed, lambda it: bool(it) if isinstance(it, list) else it
        )
    if names := source.get("disabledMcpjsonServers"):
        names = names if isinstance(names, list) else re.split(r"\s*,\s*", str(names).strip())
        result.document["mcp"] = {
            "servers": {str(name).strip(): {"enabled": False} for name in names}
        }
    return result


def _each(table: object, convert: Callable[[object], object]) -> object:
    if not isinstance(table, dict):
        return table
    return {name: convert(value) for name, value in table.items() if value is not None}


def _variable(value: object) -> object:
    return json.dumps(value) if isinstance(value, bool | int | float) else value


def translate_servers(source: dict[str, Any]) -> Translation:
    servers = source.get("mcpServers", source.get("servers", source))
    findings: list[SettingFault] = []
    if isinstance(servers, dict):
        names = (name for name in servers if name != "$schema")
        servers = {name: server_table(name, servers[name], findings) for name in names}
    return Translation({"mcp": {"servers": servers}}, findings)
