"""Puts one server of `.mcp.json` into the shape of `[mcp.servers.NAME]`.

Such entries are copied from the manuals of many clients, so their other spellings are taken too.
"""

from difflib import get_close_matches
from typing import Any

from zengine_lsp.config.checking import SettingFault
from zengine_lsp.config.extension_settings import McpOAuth, McpServer
from zengine_lsp.config.problems import Key
from zengine_lsp.config.shapes import squashed
from zengine_lsp.text.scalars import may_be_grouped, read_number, read_switch

_OTHER_NAMES = {"transport": "type", "serverurl": "url", "httpurl": "url"}
_TYPES = {"stdio": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http"}
_TOOL_LISTS = ("disabledtools", "excludetools", "enabledtools", "includetools")
_FEWEST_MILLISECONDS = 1000
"""Claude Code ignores a smaller `timeout`, and the clients that write one mean seconds."""


def server_table(name: str, entry: object, findings: list[SettingFault]) -> object:
    """The table is still to be checked. What is wrong so far is added to `findings`."""
    if not isinstance(entry, dict):
        return entry
    key = ("mcp", "servers", name)
    server = _renamed(entry, [*McpServer.model_fields, "disabled", "timeout"], key, findings)
    if (kind := squashed(str(server.pop("type", "")))) in _TYPES:
        server["type"] = _TYPES[kind]
    elif kind not in ("", "local", "remote"):
        fault = f"The type of {name} is ignored. Write stdio, http or sse."
        findings.append(SettingFault((*key, "type"), fault))
    if isinstance(oauth := server.pop("oauth", None), dict):
        server["oauth"] = _renamed(oauth, list(McpOAuth.model_fields), (*key, "oauth"), findings)
    if (timeout := server.pop("timeout", None)) is not None:
        number = read_number(timeout)
        if number is None or number <= 0 or may_be_grouped(number):
            fault = f"The timeout of {name} is ignored. Write milliseconds, such as 90000."
            findings.append(SettingFault((*key, "timeout"), fault))
        else:
            is_seconds = number < _FEWEST_MILLISECONDS
            server.setdefault("timeout_secs", number if is_seconds else number / 1000)
    is_off = read_switch(server.pop("disabled", None) or False)
    if is_off is None:
        fault = f"{name} is not started, because its disabled is neither true nor false."
        findings.append(SettingFault((*key, "disabled"), fault))
    return server if is_off is False else server | {"enabled": False}


def _renamed(
    entry: dict[str, Any], names: list[str], key: Key, findings: list[SettingFault]
) -> dict[str, Any]:
    """Other clients' keys are dropped. One that would be missed, or looks misspelt, is reported."""
    ours = _OTHER_NAMES | {squashed(name): name for name in names}
    table: dict[str, Any] = {}
    for written, value in entry.items():
        if name := ours.get(squashed(written)):
            table |= {} if value is None else {name: value}
        elif value and (instead := _instead_of(squashed(written), str(key[2]))):
            fault = f"{written} of the server {key[2]} is not read. {instead}"
            findings.append(SettingFault((*key, written), fault))
        elif near := get_close_matches(squashed(written), ours, n=1, cutoff=0.8):
            fault = f"{written} of the server {key[2]} is not read. Did you mean {ours[near[0]]}?"
            findings.append(SettingFault((*key, written), fault))
    return table


def _instead_of(name: str, server: str) -> str | None:
    if name in _TOOL_LISTS:
        return f'To keep a tool from the model, deny it with a rule such as "mcp__{server}__TOOL".'
    return "Put its variables in env." if name == "envfile" else None
