"""The files that settings come from, and what one of them holds."""

import hashlib
import json
import os
import re
import tomllib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from zengine_lsp.config.checking import Values, check_document
from zengine_lsp.config.claude_files import parse_json, translate_servers, translate_settings
from zengine_lsp.config.folders import Folders
from zengine_lsp.config.problems import Problem, line_in_json, line_of
from zengine_lsp.config.salvage import salvage_rules
from zengine_lsp.config.storage import encoding_of, plain_text, read_small_file

_SERVERS_FILE = ".mcp.json"
_LOOK_ALIKES = {
    "\xa0": "a no-break space",
    "\u200b": "a zero-width space",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "a curly quote"),
}
"""Text that is copied from a web page has these, and the eye does not find them."""


@dataclass(frozen=True)
class Layer:
    values: Values = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    path: Path | None = None


def user_file(folders: Folders) -> Path:
    return folders.config / "settings.toml"


def project_file(root: Path) -> Path:
    return root / ".z-engine" / "settings.toml"


def local_file(root: Path) -> Path:
    return root / ".z-engine" / "settings.local.toml"


def project_files(root: Path) -> tuple[Path, ...]:
    """Each overrides those before it."""
    claude = root / ".claude"
    return (
        root / _SERVERS_FILE,
        claude / "settings.json",
        project_file(root),
        claude / "settings.local.json",
        local_file(root),
    )


def grants_file(root: Path, folders: Folders) -> Path:
    """The rules that the user saved for an untrusted project, out of that project's reach."""
    real = root.resolve()
    digest = hashlib.sha256(os.fsencode(real)).hexdigest()[:16]
    return folders.data / "grants" / f"{real.name[:40]}-{digest}.toml"


def _misnamed(path: Path) -> tuple[Problem, ...]:
    """A file that works on macOS and Windows must not be passed over in silence on Linux."""
    try:
        beside = list(path.parent.iterdir()) if path.name.startswith("settings.") else []
    except OSError:
        return ()
    message = f"It is not read, because of its letter case. Rename it to {path.name}."
    others = (each for each in beside if each != path and each.name.lower() == path.name)
    return tuple(Problem(each, None, message) for each in others)


def read_layer(path: Path) -> Layer:
    try:
        content = read_small_file(path)
    except OSError as error:
        if path.name == _SERVERS_FILE and path.is_dir():
            # The sandbox holds the name with an empty folder while a command runs.
            return Layer()
        if path.name == _SERVERS_FILE:
            message = f"The file cannot be read, so its servers are left out: {error.strerror}."
            return Layer(problems=(Problem(path, None, message),))
        message = (
            f"The file cannot be read, so its deny rules are unknown: {error.strerror}. "
            "Make it a readable text file, or remove it."
        )
        return Layer(problems=(Problem(path, None, message, blocking=True),))
    return Layer(problems=_misnamed(path)) if content is None else _parse(path, content)


@lru_cache(maxsize=64)
def _parse(path: Path, content: bytes) -> Layer:
    text = plain_text(content.decode(encoding_of(content), errors="replace"))
    problems = []
    if "\N{REPLACEMENT CHARACTER}" in text:
        line = text.partition("\N{REPLACEMENT CHARACTER}")[0].count("\n") + 1
        message = "This line has bytes that are not valid text. Save the file as UTF-8."
        problems.append(Problem(path, line, message))
    if path.suffix == ".json":
        return _parse_json(path, text, problems)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return _salvaged(path, text, error)
    checked = check_document(document)
    for finding in checked.findings:
        line = line_of(text, finding.key, finding.value)
        problems.append(Problem(path, line, finding.message, finding.blocking))
    return Layer(checked.values, tuple(problems), path)


def _parse_json(path: Path, text: str, problems: list[Problem]) -> Layer:
    has_servers = path.name == _SERVERS_FILE
    try:
        source = parse_json(text)
    except (ValueError, RecursionError) as error:
        if not has_servers:
            return _salvaged(path, text, error)
        line, fault = _syntax_fault(path, text, error)
        message = f"{fault} Until you correct it, its servers are left out."
        return Layer(problems=(Problem(path, line, message),))
    translation = translate_servers(source) if has_servers else translate_settings(source)
    checked = check_document(translation.document)
    for finding in (*translation.findings, *checked.findings):
        line = line_in_json(text, finding.key, finding.value)
        problems.append(Problem(path, line, finding.message, finding.blocking))
    return Layer(checked.values, tuple(problems), path)


def _syntax_fault(path: Path, text: str, error: Exception) -> tuple[int, str]:
    """The line, and a sentence that holds none of the file's text."""
    place = re.search(r"(?:\(at|:) line (\d+)", str(error))
    line = int(place[1]) if place else text.rstrip().count("\n") + 1
    # What follows the first quote or bracket is text from the file.
    cause = re.split(r"""\s*[("':]""", str(error))[0].removesuffix("Expected") or "Unexpected text"
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg
    for character in "".join(text.split("\n")[line - 1 : line]):
        if character in _LOOK_ALIKES:
            cause += f"; the line has {_LOOK_ALIKES[character]}"
            break
    return line, f"This is not valid {path.suffix[1:].upper()} ({cause[0].lower()}{cause[1:]})."


def _salvaged(path: Path, text: str, error: Exception) -> Layer:
    salvage = salvage_rules(text)
    document = {"permissions": {"deny": salvage.deny, "ask": salvage.ask}}
    if path.suffix == ".json":
        document = translate_settings(document).document
    checked = check_document(document)
    lost = any(finding.blocking for finding in checked.findings)
    blocking = lost or not salvage.complete or "\0" in text
    line, fault = _syntax_fault(path, text, error)
    outcome = (
        "A deny rule may have been lost, so correct it to go on."
        if blocking
        else "Until you correct it, only the file's deny and ask rules apply."
    )
    return Layer(checked.values, (Problem(path, line, f"{fault} {outcome}", blocking),), path)
