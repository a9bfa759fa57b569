"""Mends the harmless ways in which models depart from a schema, before validation judges them."""

from contextlib import suppress
from typing import Any

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.syntax.json_text import parse_json


def mended(value: Any, schema: object) -> Any:
    """An MCP server's schema may have any shape."""
    if not isinstance(schema, dict):
        return value
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        with suppress(ValueError):
            value = parse_json(value, strict=False)
    if kind == "array" and isinstance(value, dict):
        value = [value]

    if kind == "array" and isinstance(value, list):
        return [mended(item, schema.get("items", {})) for item in value]
    if kind == "object" and isinstance(value, dict):
        return _mended_object(value, schema)
    if kind == "string" and type(value) is int:
        return str(value)
    return value


def _mended_object(given: JsonObject, schema: JsonObject) -> JsonObject:
    """Unknown names stay as they are, since a model of arguments ignores them."""
    properties, required = schema.get("properties"), schema.get("required")
    if not isinstance(properties, dict) or not properties:
        return given
    result = {}
    for name, value in given.items():
        field = properties.get(name, {})
        is_required = isinstance(required, list) and name in required
        is_blank = value == "" and not is_required and not _takes("string", field)
        if not is_blank and (value is not None or _takes("null", field)):
            result[name] = mended(value, field)
    return result


def _takes(kind: str, field: object) -> bool:
    """Whether a field says that it takes any value of a kind."""
    if not isinstance(field, dict) or "enum" in field:
        return False
    kinds, choices = field.get("type"), field.get("anyOf") or field.get("oneOf")
    if isinstance(choices, list):
        return any(_takes(kind, choice) for choice in choices)
    return kind in (kinds if isinstance(kinds, list) else [kinds])
