"""Tells the files that a check writes from those that somebody else changes while it runs.

No system says which process changed a file. So a change is the check's own only where something
shows that it is, and any other makes the run void.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.system.git import run_git
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ownership import (
    is_code,
    is_lock_file,
    is_output,
    is_source,
    is_test_file,
    is_tools_own,
)
from zengine_lsp.verify.results.capture import Captured
from zengine_lsp.workspace.checkpoints.versions import Version

Differences = dict[Path, tuple[Version | None, Version | None]]

_RECIPES = ("Makefile", "justfile", "package.json", "Taskfile.yml", "mise.toml", "tox.ini")
_WRITE_OF = (
    r"""(?:>\s*|\b(?:tee|touch|cp|mv|rm)\s[^\n;|&]*?|\s-o\s*|--out\S*[=\s])["']?[\w./$-]*{name}"""
    r"""|(?:[wW]rite|[cC]reate|[aA]ppend|[sS]ave)\w*\((?:[\w.]+\([^()\n]*)?["'`][\w./-]*{name}"""
)
"""A redirect, a program or a call that writes the file with this name."""


class Outputs(Struct):
    """The files that checks write. They are no change, and make no run out of date."""

    root: Path
    paths: set[Path] = field(default_factory=set)
    _rewritten: dict[str, set[Path]] = field(default_factory=dict)
    """The other files that changed under each check's latest run. A run may have read such a file
    before it wrote it, so only the next run, if it writes the file too, shows it to be output."""

    def sift(
        self,
        captured: Captured,
        moved: Differences,
        foreign: Collection[Path],
        files: Iterable[Path],
    ) -> Differences:
        """Take out of what changed under a run all that the check itself has written.

        `foreign` are the files that the agent edited, or that somebody else is known to have.
        `files` are all that the workspace has.
        """
        check, rest = captured.sighting.match.check, {}
        last_time, this_time = self._rewritten.get(check.id, set()), set[Path]()
        own_code = cache(lambda: "\n".join(self._own_code(check, files)))

        def writes(path: Path) -> bool:
            spelled = _WRITE_OF.format(name=rf"(?<![\w.-]){re.escape(path.name)}(?![\w.-])")
            return path in captured.written or re.search(spelled, own_code()) is not None

        for path, (old, new) in moved.items():
            if path in foreign or is_source(path, self.root):
                rest[path] = old, new
            elif (
                self._is_product(path, check, is_new=old is None)
                or _is_program(path, new)
                or (old is None and writes(path))
            ):
                self.paths.add(path)
            elif path not in self.paths:
                this_time.add(path)
                if path not in last_time or not writes(path):
                    rest[path] = old, new
        self._rewritten[check.id] = this_time
        return rest

    def _is_product(self, path: Path, check: Check, is_new: bool) -> bool:
        """A file that git tracks may be a test's data, however much it is named like output."""
        if is_tools_own(path, self.root, is_new):
            return True
        if not is_output(path, self.root):
            return False
        if check.kind != "test" or path in self.paths or is_code(path) or is_lock_file(path):
            return True
        return not run_git(("ls-files", "--", path.name), path.parent, os.environ)

    def _own_code(self, check: Check, files: Iterable[Path]) -> Iterator[str]:
        """The check's command, the scripts that it names, and its tests."""
        commands = (check.command, *check.aliases)
        yield from commands
        named = {check.folder / word for word in (*_RECIPES, *" ".join(commands).split())}
        for path in files:
            is_test = check.kind == "test" and is_code(path) and is_test_file(path, self.root)
            if path in named or (is_test and path.is_relative_to(check.folder)):
                with suppress(OSError):
                    yield path.read_text(errors="replace")


def _is_program(path: Path, version: Version | None) -> bool:
    return not path.suffix and version is not None and bool(version.mode & 0o100)
