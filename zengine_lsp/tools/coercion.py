"""Mends the harmless ways in which models depart from a schema, before validation judges them."""

import json
from contextlib import suppress
from typing import Any

from zengine_lsp.protocol.base import JsonObject


def mended(value: Any, schema: JsonObject) -> Any:
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, strict=False)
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
    properties = schema.get("properties", {})
    result = {}
    for name, value in given.items():
        field = properties.get(name, {})
        is_free_text = field.get("type") == "string" and "enum" not in field
        is_blank = value == "" and not is_free_text and name not in schema.get("required", ())
        if value is not None and not is_blank:
            result[name] = mended(value, field)
    return result
