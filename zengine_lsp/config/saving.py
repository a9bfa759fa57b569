"""Saves the rules of "Always in this project"."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.layers import grants_file, local_file, read_layer
from zengine_lsp.config.settings import FORMAT_VERSION
from zengine_lsp.config.storage import (
    encoding_of,
    plain_text,
    read_small_file,
    replace_file,
    updating,
)
from zengine_lsp.config.trust import is_trusted
from zengine_lsp.protocol.base import UserError
from zengine_lsp.syntax.permission_rules import RuleError, parse_rule


def save_project_rules(
    root: Path, rules: Sequence[str], folders: Folders, restricted: bool = False
) -> None:
    """Add allow rules for a project, or raise `UserError` and change nothing.

    An untrusted project's own files cannot allow anything, so its rules go to the data folder.
    """
    for rule in rules:
        try:
            parse_rule(rule)
        except RuleError as error:
            raise UserError(f"{rule} {error}.") from error
    in_project = not restricted and is_trusted(root, folders)
    path = local_file(root) if in_project else grants_file(root, folders)
    with updating(path, folders):
        content = read_small_file(path)
        try:
            updated = _with_rules(content or f"version = {FORMAT_VERSION}\n".encode(), rules)
        except ValueError as error:
            problems = read_layer(path).problems
            cause = problems[0] if problems else f"{path} could not be edited. Add it by hand."
            raise UserError(f"The rule was not saved. {cause}") from error
        replace_file(path, updated)
        ignore_file = path.with_name(".gitignore")
        if in_project and content is None and not ignore_file.exists():
            replace_file(ignore_file, f"/.gitignore\n/{path.name}\n".encode())


def _with_rules(content: bytes, rules: Sequence[str]) -> bytes:
    """The file with the rules added, and its comments, encoding and line endings kept."""
    import tomlkit

    encoding = encoding_of(content)
    original = content.decode(encoding)
    document = tomlkit.parse(plain_text(original))
    if str(document.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise ValueError("another version of the format")
    permissions = document.setdefault("permissions", tomlkit.table())
    if not isinstance(permissions, dict):
        raise ValueError("permissions is not a table")
    if not isinstance(permissions.get("allow"), list):
        existing = [permissions["allow"]] if "allow" in permissions else []
        permissions["allow"] = existing
        permissions["allow"].multiline(True)
    for rule in rules:
        if rule not in permissions["allow"]:
            permissions["allow"].append(rule)
    text = tomlkit.dumps(document)
    # Never write what the reader would refuse.
    tomllib.loads(text)
    if "\r\n" in original:
        text = text.replace("\n", "\r\n")
    mark = "\ufeff" if original.startswith("\ufeff") else ""
    return (mark + text).encode(encoding)
