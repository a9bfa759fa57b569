"""Writes the settings' JSON Schema and the reference in docs/settings.md from the docstrings.

Run it as `python -m scripts.settings_reference`.
"""

import ast
import inspect
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from zengine_lsp.config import settings

Schema = dict[str, Any]

_REPOSITORY = Path(__file__).resolve().parents[1]
_SCHEMA = _REPOSITORY / "zengine_lsp" / "config" / "settings.schema.json"
_PAGE = _REPOSITORY / "docs" / "settings.md"
_MARKER = "<!-- The rest of this page is written by `python -m scripts.settings_reference`. -->"
_TYPE_NAMES = {"string": "text", "integer": "whole number", "object": "table"}


def generated_files() -> dict[Path, str]:
    schema = _schema()
    introduction = _PAGE.read_text(encoding="utf-8").partition(_MARKER)[0]
    return {
        _SCHEMA: json.dumps(schema, indent=2) + "\n",
        _PAGE: f"{introduction}{_MARKER}\n" + "".join(f"{line}\n" for line in _reference(schema)),
    }


def _schema() -> Schema:
    generated = settings.Settings.model_json_schema()
    tables = generated.pop("$defs")
    for (table, key), description in _attribute_docstrings():
        tables[table]["properties"][key]["description"] = description
    schema = _for_toml(generated, tables)
    schema["properties"]["version"] = {
        "const": settings.FORMAT_VERSION,
        "description": "The version of this file's format.",
    }
    for name in settings.UNUSED_KEYS:
        table, _, key = name.rpartition(".")
        parent = schema["properties"][table] if table else schema
        parent["properties"][key] = {"description": "Not used by this version."}
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema}


def _attribute_docstrings() -> Iterator[tuple[tuple[str, str], str]]:
    for table in ast.parse(inspect.getsource(settings)).body:
        if not isinstance(table, ast.ClassDef):
            continue
        for field, following in pairwise(table.body):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                description = " ".join(ast.literal_eval(following.value).split())
                yield (table.name, ast.unparse(field.target)), description


def _for_toml(schema: Schema, tables: dict[str, Schema]) -> Schema:
    """The schema with references filled in, unknown keys refused, and no null, which TOML lacks."""
    if "anyOf" in schema:
        (only,) = (choice for choice in schema["anyOf"] if choice.get("type") != "null")
        schema = {**only, **schema}
    if "$ref" in schema:
        schema = {**tables[schema["$ref"].rpartition("/")[2]], **schema}
    left_out = ("anyOf", "$ref", "title", "format", "writeOnly")
    result = {key: value for key, value in schema.items() if key not in left_out}
    if "default" in result and result["default"] is None:
        del result["default"]
    if "items" in result:
        result["items"] = _for_toml(result["items"], tables)
    if "properties" in result:
        keys = result["properties"]
        result["properties"] = {key: _for_toml(keys[key], tables) for key in keys}
        result["additionalProperties"] = False
    return result


def _reference(schema: Schema) -> Iterator[str]:
    for name, table in schema["properties"].items():
        if "properties" in table:
            yield from ("", f"### `[{name}]`", "", table["description"], "")
            yield from ("| Key | Value | Default | Meaning |", "|---|---|---|---|")
            yield from _rows(table, prefix="")


def _rows(table: Schema, prefix: str) -> Iterator[str]:
    for name, key in table["properties"].items():
        if "type" not in key:
            continue
        default = f"`{json.dumps(key['default'])}`" if "default" in key else ""
        if name in table.get("required", ()):
            default = "required"
        yield f"| `{prefix}{name}` | {_kind(key)} | {default} | {key['description']} |"
        inner = key.get("items", key)
        if "properties" in inner:
            yield from _rows(inner, f"{prefix}{name}.")


def _kind(key: Schema) -> str:
    if "enum" in key:
        return ", ".join(f"`{choice}`" for choice in key["enum"])
    if key["type"] == "array":
        return f"list of {_kind(key['items'])}s"
    return _TYPE_NAMES.get(key["type"], str(key["type"]))


def main() -> None:
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
