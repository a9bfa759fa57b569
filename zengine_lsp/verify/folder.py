"""A folder as discovery sees it: its names, and its build files, read forgivingly."""

import json
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from zengine_lsp.system.programs import find_program
from zengine_lsp.text.json_text import as_table
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import read_text

Stamp = tuple[int, int] | None
Table = dict[str, Any]


def stamp_of(path: Path) -> Stamp:
    """It changes when a file is written, or when a folder gains or loses a name."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class DiscoveryContext(Struct):
    """What the folders of one discovery share."""

    search_path: str
    stamps: dict[Path, Stamp] = field(default_factory=dict)
    """All that was looked at. The result holds until one of them changes."""
    listings: dict[Path, frozenset[str]] = field(default_factory=dict)
    problems: dict[Path, str] = field(default_factory=dict)
    installed: dict[str, bool] = field(default_factory=dict)

    def is_installed(self, program: str) -> bool:
        if program not in self.installed:
            self.installed[program] = find_program(program, self.search_path) is not None
        return self.installed[program]


class BuildFolder(Struct, frozen=True):
    path: Path
    names: frozenset[str]
    survey: DiscoveryContext
    parent: "BuildFolder | None" = None
    """None for a root of the workspace."""

    def has(self, *names: str) -> bool:
        return not self.names.isdisjoint(names)

    def lineage(self) -> Iterator["BuildFolder"]:
        """This folder, then each one above it, up to the root."""
        yield self
        yield from self.ancestors()

    def ancestors(self) -> Iterator["BuildFolder"]:
        if self.parent is not None:
            yield from self.parent.lineage()

    def relative(self, path: Path) -> str:
        """How a command that runs here spells the path."""
        return Path(os.path.relpath(path, self.path)).as_posix()

    def text(self, name: str) -> str:
        """Empty for a file that is missing or cannot be read."""
        if name.partition("/")[0] not in self.names:
            return ""
        path = self.path / name
        self.survey.stamps.setdefault(path, stamp_of(path))
        try:
            content = read_text(path, name)
        except WorkspaceError:
            return ""
        return content.text.replace("\r\n", "\n").replace("\r", "\n") if content else ""

    def toml(self, name: str) -> Table:
        try:
            return tomllib.loads(text) if (text := self.text(name)) else {}
        except (ValueError, RecursionError) as error:
            self.survey.problems[self.path / name] = f"is not valid TOML: {error}"
            return {}

    def yaml(self, name: str) -> Table:
        import yaml

        try:
            return as_table(yaml.safe_load(self.text(name)))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            problem = " ".join(str(error).split())
            self.survey.problems[self.path / name] = f"is not valid YAML: {problem}"
            return {}

    def json(self, name: str) -> Table:
        try:
            return as_table(json.loads(self.text(name) or "{}"))
        except (ValueError, RecursionError) as error:
            self.survey.problems[self.path / name] = f"is not valid JSON: {error}"
            return {}
