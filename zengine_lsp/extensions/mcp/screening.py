"""Repairs or drops each listed tool before the SDK sees it, as one bad tool fails them all."""

import json
from collections.abc import Iterator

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


_COMBINATORS = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_COMBINATORS, "$ref", "$schema", "not", "enum", "const")
_DEFINITIONS = ("$defs", "definitions")


def object_schema(schema: JsonObject) -> JsonObject:
    """One object, with the properties of all that the top refers to or chooses among."""
    properties: JsonObject = {}
    required: list[object] = []
    for part, always_holds in _parts(schema):
        for name, each in _table(part.get("properties")).items():
            properties.setdefault(name, each if isinstance(each, dict) else {})
        required += _list(part.get("required")) if always_holds else []
    kept = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_AT_THE_TOP}
    names = list(dict.fromkeys(name for name in required if isinstance(name, str)))
    return _with_items({**kept, "type": "object", "properties": properties, "required": names})


def _parts(top: JsonObject) -> Iterator[tuple[JsonObject, bool]]:
    """The top and its branches, each with whether all arguments must fit it."""
    unvisited = {
        f"#/{place}/{name}": each
        for place in _DEFINITIONS
        for name, each in _table(top.get(place)).items()
    }
    parts = [(top, True)]
    for part, always_holds in parts:
        yield part, always_holds
        if target := _table(unvisited.pop(str(part.get("$ref")), None)):
            parts.append((target, always_holds))
        for combinator in _COMBINATORS:
            holds = always_holds and combinator == "allOf"
            parts += [(_table(branch), holds) for branch in _list(part.get(combinator))]


def _with_items(schema: JsonObject) -> JsonObject:
    """OpenAI and Gemini refuse an array that does not say what its items are."""

    def mended(inner: object) -> object:
        return _with_items(inner) if isinstance(inner, dict) else inner

    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("properties", *_DEFINITIONS):
            result[keyword] = {name: mended(each) for name, each in _table(value).items()}
        elif keyword in _COMBINATORS:
            result[keyword] = list(map(mended, _list(value)))
        elif keyword in ("items", "additionalProperties"):
            result[keyword] = mended(value)
    if schema.get("type") == "array" or "array" in _list(schema.get("type")):
        result.setdefault("items", {})
    return result


def _table(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[object]:
    return value if isinstance(value, list) else []
