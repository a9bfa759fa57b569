"""Completes tables, keys and values in a settings file, from the published JSON Schema."""

import json
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from lsprotocol import types

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.server.positions import Positions
from zengine_lsp.text.lines import editor_lines


def is_settings_file(path: Path, config_folder: Path) -> bool:
    in_folder = path.parent.name == ".z-engine" or path.parent == config_folder.resolve()
    return in_folder and path.name in ("settings.toml", "settings.local.toml")


def complete_settings(
    text: str, position: types.Position, positions: Positions
) -> types.CompletionList:
    *above, typed = editor_lines(text[: positions.offset(text, position)])
    headers = [found[1] for line in above if (found := re.match(r"\s*\[+([\w.]+)\]", line))]
    table = headers[-1].split(".") if headers else []
    offers: dict[str, JsonObject] = {}
    if (found := re.fullmatch(r"\s*\[+(?:([\w.]+)\.)?(\w*)", typed)) is not None:
        keys = _keys(found[1].split(".") if found[1] else [])
        offers = {name: node for name, node in keys.items() if "properties" in node}
    elif (found := re.fullmatch(r"\s*()(\w*)", typed)) is not None:
        offers = _keys(table)
    elif (found := re.fullmatch(r'\s*(\w+)\s*=\s*"?(\w*)', typed)) is not None:
        quote = "" if '"' in typed else '"'
        choices = _keys(table).get(found[1], {}).get("enum", ())
        offers = {f"{quote}{choice}{quote}": {} for choice in choices}
    replaced = positions.span(position.line, typed, found.start(2) if found else 0, len(typed))
    items = [
        types.CompletionItem(
            label=name,
            kind=types.CompletionItemKind.Property,
            documentation=node.get("description"),
            text_edit=types.TextEdit(replaced, name),
        )
        for name, node in offers.items()
    ]
    return types.CompletionList(False, items)


@cache
def _schema() -> Any:
    return json.loads(files("zengine_lsp.config").joinpath("settings.schema.json").read_bytes())


def _keys(table: list[str]) -> dict[str, JsonObject]:
    node = _schema()
    for name in table:
        node = _resolved(node.get("properties", {}).get(name, {}))
    return {name: _resolved(child) for name, child in node.get("properties", {}).items()}


def _resolved(node: JsonObject) -> JsonObject:
    """A node with what it refers to, or is optionally, or is an array of."""
    inner = node.get("items") or next(iter(node.get("anyOf", ())), None)
    if "$ref" in node:
        inner = _schema()["$defs"][node["$ref"].rpartition("/")[2]]
    return _resolved(inner) | node if inner else node
