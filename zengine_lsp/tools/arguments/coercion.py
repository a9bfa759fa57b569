"""Gives each argument the type that its schema asks for, where that loses nothing.

Validation, or an MCP server, judges what comes out. A server's schema may have any shape.
"""

import json
import re
from typing import Any

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.text.json_text import parse_json

_KINDS: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_NEVER_JSON = ("file_path", "notebook_path", "path", "command", "url")
"""An object here is a mistake, and its JSON would name a file or a program that nobody meant."""


def mended(arguments: JsonObject, schema: JsonObject) -> JsonObject:
    return _mended_object(arguments, schema, schema)


def _mended(value: Any, schema: object, top: JsonObject) -> Any:
    forms = _forms(schema, top)
    kinds = _kinds(forms)
    if kinds and _KINDS.get(type(value)) not in kinds:
        value = _converted(value, kinds)
    fitting = [form for form in forms if _KINDS.get(type(value)) in _kinds([form])]
    if isinstance(value, dict):
        # Of several kinds of object, the one that has most of these names.
        form = max(fitting, key=lambda each: len(value.keys() & _fields(each)), default={})
        return _mended_object(value, form, top)
    if isinstance(value, list) and fitting:
        items = fitting[0].get("items")
        first = fitting[0].get("prefixItems", items)
        schemas = [*(first if isinstance(first, list) else ()), *[items] * len(value)]
        return [_mended(item, each, top) for item, each in zip(value, schemas, strict=False)]
    return value


def _converted(value: Any, kinds: set[str]) -> Any:
    if isinstance(value, str):
        parsed = _parsed(value)
        if _KINDS[type(parsed)] in kinds:
            return parsed
        value = parsed if isinstance(parsed, dict | float) and "string" not in kinds else value
    if "integer" in kinds and isinstance(value, float) and value.is_integer():
        return int(value)
    if "string" in kinds and value is not None:
        return json.dumps(value, ensure_ascii=False, indent=2)
    is_broken_array = isinstance(value, str) and value.lstrip().startswith("[")
    if "array" in kinds and value is not None and not is_broken_array:
        return [value]
    return value


def _parsed(text: str) -> Any:
    """Parses a text as JSON, or returns it unchanged if it is not."""
    is_word = re.fullmatch(r"\s*(?:true|false)\s*", text, re.IGNORECASE)
    try:
        value = parse_json(text.lower() if is_word else text, strict=False)
        # Python reads NaN and lone surrogates, which could be neither stored nor sent.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        return text
    return value


def _mended_object(given: JsonObject, schema: JsonObject, top: JsonObject) -> JsonObject:
    """Unknown names stay as they are, since a model of arguments ignores them."""
    fields, required = _fields(schema), schema.get("required")
    result = {}
    for name, value in given.items():
        field = fields.get(name, schema.get("additionalProperties"))
        is_required = isinstance(required, list) and name in required
        takes = _kinds([form for form in _forms(field, top) if "enum" not in form])
        is_blank = value == "" and not is_required and "string" not in takes
        if name in fields and (is_blank or (value is None and "null" not in takes)):
            continue
        is_mistake = name in _NEVER_JSON and isinstance(value, dict | list) and takes == {"string"}
        result[name] = value if is_mistake else _mended(value, field, top)
    return result


def _forms(schema: object, top: JsonObject) -> list[JsonObject]:
    """A schema, and all that it refers to or chooses among."""
    forms: list[JsonObject] = []
    waiting = [schema]
    for each in waiting:
        if not isinstance(each, dict) or any(each is form for form in forms):
            continue
        forms.append(each)
        if isinstance(reference := each.get("$ref"), str) and reference.startswith("#"):
            target: object = top
            for part in reference.split("/")[1:]:
                target = target.get(part) if isinstance(target, dict) else None
            waiting.append(target)
        for combinator in ("anyOf", "oneOf", "allOf"):
            waiting += branches if isinstance(branches := each.get(combinator), list) else []
    return forms


def _kinds(forms: list[JsonObject]) -> set[str]:
    kinds: set[str] = set()
    for form in forms:
        named, choices = form.get("type"), form.get("enum")
        if named is not None:
            kinds.update(map(str, named if isinstance(named, list) else [named]))
        elif isinstance(choices, list):
            kinds.update(_KINDS[type(choice)] for choice in choices)
        elif "properties" in form:
            kinds.add("object")
    return kinds | {"integer"} if "number" in kinds else kinds


def _fields(schema: JsonObject) -> JsonObject:
    fields = schema.get("properties")
    return fields if isinstance(fields, dict) else {}
