"""Rewrites a tool's input schema into a form that every provider takes.

A provider refuses the whole request for one schema. The server still checks its own arguments.
"""

from collections.abc import Iterator

from zengine_lsp.protocol.base import JsonObject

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
