"""Mends or drops each tool of a listing before the SDK sees it, as one bad tool fails them all."""

import json

from zengine_lsp.extensions.mcp.schemas import object_schema
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.text.json_text import MOST_DEPTH, is_too_deep

_LARGEST_SCHEMA = 200_000


def screened_tools(listed: list[object]) -> tuple[list[JsonObject], list[str]]:
    """Returns the usable tools, without their invalid fields, and a warning for each other."""
    tools, skipped = [], []
    for entry in listed:
        if not isinstance(entry, dict) or not _is_text(entry.get("name")):
            skipped.append("A tool is left out, as it has no name.")
        elif flaw := _flaw(entry.get("inputSchema") or {}):
            skipped.append(f"The tool {entry['name']} is left out, as its input schema {flaw}.")
        else:
            tools.append(_reduced(entry))
    return tools, skipped


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _flaw(schema: object) -> str | None:
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        return "is not that of an object"
    if not isinstance(schema.get("properties") or {}, dict):
        return "has properties that are not a table"
    if is_too_deep(schema):
        return f"is nested more than {MOST_DEPTH} levels deep"
    if len(json.dumps(schema)) > _LARGEST_SCHEMA:
        return f"is over {_LARGEST_SCHEMA:,} characters"
    return None


def _reduced(tool: JsonObject) -> JsonObject:
    annotations = tool.get("annotations")
    hints = annotations if isinstance(annotations, dict) else {}
    return {
        "name": tool["name"],
        "description": next(filter(_is_text, (tool.get("description"), tool.get("title"))), ""),
        "inputSchema": object_schema(tool.get("inputSchema") or {}),
        "annotations": {
            name: hints.get(name) is True for name in ("readOnlyHint", "openWorldHint")
        },
    }
