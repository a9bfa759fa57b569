"""Reads the instruction files that apply, with their imports and the rules for certain paths."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from zengine_lsp.config.folders import claude_folder
from zengine_lsp.config.project.programs import Program
from zengine_lsp.config.storage import plain_text
from zengine_lsp.config.trust import approvals_of
from zengine_lsp.engine.configuration.project import ProjectSetup
from zengine_lsp.extensions.front_matter import DefinitionError, parse_definition
from zengine_lsp.extensions.instruction_files import (
    MOST_FILES,
    files_in,
    imports_in,
    outside_file_program,
    outside_files,
    rules_in,
)
from zengine_lsp.syntax.braces import expand_braces
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.git.ignoring import repository_of

_MOST_CHARACTERS = 200_000
LONGEST_FILE = 40_000
"""In characters. The model is given no more of one file."""
_MOST_PATTERNS = 100


class _Source(Struct, frozen=True):
    path: Path
    author: Literal["user", "project"]
    """Who chose to bring it in. What the user's own files import may be anywhere."""
    rule_for: Path | None = None
    """For a rule, the folder from which its `paths` start."""


class _PathRule(Struct, frozen=True):
    source: _Source
    patterns: tuple[str, ...]


class InstructionReader:
    """It reads each file once, so a turn has a reader of its own."""

    def __init__(
        self,
        setup: ProjectSetup,
        may_read: Callable[[Path], bool],
        is_protected: Callable[[Path], bool],
        warn: Callable[[str], None],
    ) -> None:
        self.waiting: list[Program] = []
        """The files outside a trusted project that it brings in, and that are not approved yet."""
        self._setup = setup
        self._workspace = setup.workspace
        self._may_read = may_read
        self._is_protected = is_protected
        self._warn = warn
        self._claude = claude_folder(setup.environment)
        self._looked_in: set[Path] = set()
        self._found: dict[Path, str] = {}
        self._path_rules: list[_PathRule] = []

    async def standing(self, known: Sequence[Path] = ()) -> dict[Path, str]:
        """The text of each file for the whole chat, the most general first.

        Those that are `known` from earlier turns are read again, if they still apply.
        """
        own = (self._claude, self._setup.folders.config)
        self._looked_in.update(own)
        sources = [_Source(path, "user") for path in files_in(own[0])]
        sources += (_Source(path, "user", self._workspace.root) for path in rules_in(own[0]))
        sources += (_Source(path, "user") for path in files_in(own[1]))
        for root in self._workspace.roots:
            sources += self._in_folders(_down_to(root, repository_of(root) or root))
        found = await self._read([*sources, *self._in_folders(self._folders_above(known))])
        return found | await self._path_rules_where(lambda rule: rule.source.path in known)

    async def for_files(self, paths: Sequence[Path]) -> dict[Path, str]:
        """What comes to apply now that the agent has touched these files."""
        found = await self._read(self._in_folders(self._folders_above(paths)))
        return found | await self._path_rules_where(lambda rule: self._covers(rule, paths))

    async def every_path_rule(self) -> dict[Path, str]:
        return await self._path_rules_where(lambda _: True)

    def _folders_above(self, paths: Iterable[Path]) -> list[Path]:
        """The folders between a root and each of these files."""
        return [
            folder
            for path in paths
            for root in self._workspace.roots
            if path.parent.is_relative_to(root)
            for folder in _down_to(path.parent, root)[1:]
            if ".claude" not in folder.relative_to(root).parts
        ]

    def _in_folders(self, folders: Iterable[Path]) -> list[_Source]:
        sources: list[_Source] = []
        for folder in folders:
            if folder in self._looked_in:
                continue
            self._looked_in.add(folder)
            sources += (_Source(path, "project") for path in files_in(folder))
            if (claude := folder / ".claude") != self._claude:
                sources += (_Source(path, "project") for path in files_in(claude))
                sources += (_Source(path, "project", folder) for path in rules_in(claude))
        return sources

    async def _path_rules_where(self, applies: Callable[[_PathRule], bool]) -> dict[Path, str]:
        due = list(filter(applies, self._path_rules))
        self._path_rules = [rule for rule in self._path_rules if rule not in due]
        return await self._read([rule.source for rule in due], are_due=True)

    def _covers(self, rule: _PathRule, paths: Sequence[Path]) -> bool:
        """As in `.gitignore`, a folder's name covers all below it."""
        assert rule.source.rule_for is not None
        top = self._workspace.resolve(rule.source.rule_for).real
        if not (below := [path.relative_to(top) for path in paths if path.is_relative_to(top)]):
            return False
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
        written = (each.removeprefix("./").strip("/") for each in rule.patterns[:_MOST_PATTERNS])
        patterns = [each for it in written for each in expand_braces(it) or [it]]
        wanted = [each for each in patterns if not each.startswith("!")] or ["**"]
        unwanted = [each[1:] for each in patterns if each.startswith("!")]

        def matches(path: Path, globs: list[str]) -> bool:
            names = [each.as_posix() for each in (path, *path.parents[:-1])]
            return bool(glob.globfilter(names, globs, flags=flags, limit=0))

        return any(matches(path, wanted) and not matches(path, unwanted) for path in below)

    async def _read(self, sources: list[_Source], are_due: bool = False) -> dict[Path, str]:
        """A file's imports follow it."""
        new: dict[Path, str] = {}
        waiting = sources[::-1]
        while waiting:
            source = waiting.pop()
            path, name = source.path, self._workspace.display(source.path)
            if path in self._found or not self._may_use(source):
                continue
            if (text := await self._text_of(source, are_due)) is None:
                continue
            # CLAUDE.md is often a copy of AGENTS.md, or a link to it.
            beside = (it for place, it in self._found.items() if place.parent == path.parent)
            if not text or text in beside:
                continue
            size = sum(min(len(each), LONGEST_FILE) for each in (*self._found.values(), text))
            if len(self._found) >= MOST_FILES or size > _MOST_CHARACTERS:
                self._warn(
                    f"{name} is left out, as instructions may come to {MOST_FILES} files and "
                    f"{_MOST_CHARACTERS:,} characters. Shorten them, or give rules `paths`."
                )
                continue
            new[path] = self._found[path] = text
            # A file outside the repository is the user's, also where a project brought it in.
            is_users = source.author == "user" or not self._is_inside(path)
            imported = []
            for each in imports_in(text, path.parent):
                if each.path is None:
                    self._warn(f"{name} imports @{each.written}, but there is no such file.")
                else:
                    imported.append(_Source(each.path, "user" if is_users else "project"))
            waiting += imported[::-1]
        return new

    async def _text_of(self, source: _Source, is_due: bool) -> str | None:
        """None if it cannot be read, or is a rule that waits for a file that it is about."""
        name = self._workspace.display(source.path)
        try:
            document = await self._workspace.read(source.path)
        except WorkspaceError as error:
            self._warn(f"The instructions in {name} are left out. {error}")
            return None
        if doubt := document.doubt:
            self._warn(f"{name}: {doubt}")
        text = plain_text(document.text).strip()
        if source.rule_for is None:
            return text
        try:
            rule = parse_definition(text)
        except DefinitionError:
            # What looked like the start of front matter was a horizontal line.
            return text
        if (patterns := rule.globs("paths")) and not is_due:
            self._path_rules.append(_PathRule(source, patterns))
            return None
        if patterns and rule.body:
            return f"For files that match {', '.join(patterns)}:\n\n{rule.body}"
        return rule.body if rule.fields else text

    def _may_use(self, source: _Source) -> bool:
        """A project must not be able to send a private file by importing it or linking to it."""
        path, real = source.path, Path(os.path.realpath(source.path))
        left_out = f"{self._workspace.display(path)} is left out of the instructions"
        if not (self._may_read(real) and self._may_read(path)):
            self._warn(f"{left_out}, as a Read rule keeps it back.")
            return False
        if source.author == "user":
            return True
        if self._is_protected(real):
            self._warn(f"{left_out}, as it is protected.")
            return False
        if self._is_inside(path):
            return True
        setup, root = self._setup, self._setup.roots[0]
        program = outside_file_program(real, root)
        approvals = None if setup.restricted else approvals_of(root, setup.folders)
        if approvals is not None and approvals.allows(program):
            return True
        if approvals is not None and not approvals.awaits(program):
            return False
        can_approve = program in outside_files(root)
        fix = "To allow it, send /trust or run `zengine trust`." if can_approve else "Copy it in."
        self._warn(f"{left_out}, as it is outside the project. {fix}")
        if approvals is not None and can_approve:
            self.waiting.append(program)
        return False

    def _is_inside(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        tops = (repository_of(root) or root for root in self._workspace.roots)
        return any(real.is_relative_to(os.path.realpath(top)) for top in tops)


def _down_to(folder: Path, top: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]
