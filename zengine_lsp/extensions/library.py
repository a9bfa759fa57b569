"""Finds the commands, skills and subagents of a workspace and of its user."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

from zengine_lsp.config.folders import claude_folder, find_folders
from zengine_lsp.config.programs import Program, hooks_above
from zengine_lsp.config.storage import plain_text, read_small_file
from zengine_lsp.config.trust import present_programs
from zengine_lsp.extensions.agents import BUILT_IN_AGENTS, AgentDefinition, read_agent
from zengine_lsp.extensions.commands import PromptCommand, Skill, read_command, read_skill
from zengine_lsp.extensions.front_matter import DefinitionError, FrontMatterFile, parse_definition
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.process.output import without_escapes
from zengine_lsp.prompts import prompt
from zengine_lsp.text.encodings import (
    readable,
)

_MOST_FILES = 500
_MOST_ENTRIES = 5000
_DEEPEST = 4
_NAME = re.compile(r"\w[\w.:-]*")

_Found = TypeVar("_Found")


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class Library:
    """What was on disk at one moment. Of two with one name, it holds the first that was found."""

    commands: tuple[PromptCommand, ...] = ()
    skills: tuple[Skill, ...] = ()
    agents: tuple[AgentDefinition, ...] = ()
    skipped: tuple[Skipped, ...] = ()

    @property
    def skills_for_model(self) -> tuple[Skill, ...]:
        return tuple(skill for skill in self.skills if skill.is_for_model)

    @property
    def callable_by_user(self) -> tuple[PromptCommand, ...]:
        return (*self.commands, *(skill.command for skill in self.skills if skill.is_for_user))

    @property
    def readable_folders(self) -> tuple[Path, ...]:
        """Returns the skills' folders that need no approval to read.

        A link to a protected one is left out.
        """
        places = ((skill.command.folder, skill.command.root) for skill in self.skills)
        return tuple(
            folder
            for folder, root in places
            if folder and (root is None or "skills" in folder.parent.parts[len(root.parts) :])
        )

    @property
    def guards(self) -> tuple[Guards, ...]:
        skills = (skill.command.guards for skill in self.skills)
        return (
            *(each.guards for each in self.commands),
            *skills,
            *(it.guards for it in self.agents),
        )

    def agent(self, name: str) -> AgentDefinition | None:
        agents = {agent.name.lower(): agent for agent in self.agents}
        # Claude Code's name for it, which commands and skills that were written there use.
        fallback = agents.get("general") if name.lower() == "general-purpose" else None
        return agents.get(name.strip().lower(), fallback)


@dataclass(frozen=True)
class _Shelf:
    folder: Path
    root: Path | None = None
    """The project that it belongs to."""


def load_library(roots: Sequence[Path], environment: Mapping[str, str]) -> Library:
    """Reads every file afresh, and parses only those that changed. Call it in a worker thread."""
    own = [find_folders(environment).config, Path.home() / ".z-engine", claude_folder(environment)]
    shelves = [
        _Shelf(root / name, root)
        for root in roots
        for name in (".z-engine", ".claude")
        if root / name not in own
    ]
    search = _Search([*shelves, *map(_Shelf, dict.fromkeys(own))])
    commands = search.collect("commands", read_command)
    skills = search.collect("skills", read_skill)
    agents = search.collect("agents", read_agent)
    for agent in _built_in_agents():
        agents.setdefault(agent.name, agent)
    return Library(
        tuple(commands.values()),
        tuple(skills.values()),
        tuple(agents.values()),
        tuple(search.skipped),
    )


def all_programs(root: Path, environment: Mapping[str, str]) -> list[Program]:
    """What trusting a project approves: its settings, its front matter, and the hooks above it."""
    guards = load_library((root,), environment).guards
    in_front_matter = (program for each in guards for program in each.programs())
    above = (program for program, _ in hooks_above(root))
    own = present_programs(root, find_folders(environment))
    return list(dict.fromkeys([*above, *own, *in_front_matter]))


class _Search:
    def __init__(self, shelves: list[_Shelf]) -> None:
        self._shelves = shelves
        self.skipped: list[Skipped] = []

    def collect(
        self, kind: str, read: Callable[[str, FrontMatterFile, Path, Path | None], _Found]
    ) -> dict[str, _Found]:
        found: dict[str, _Found] = {}
        paths: dict[str, Path] = {}
        for shelf in self._shelves:
            for path in self._files(shelf, kind):
                try:
                    definition = _definition_in(path)
                    name = _name_of(kind, path.relative_to(shelf.folder / kind), definition)
                    if first := paths.get(name.lower()):
                        raise DefinitionError(f"{first} has the same name, and comes first.")
                    if len(found) >= _MOST_FILES:
                        raise DefinitionError(f"There are more than {_MOST_FILES} {kind}.")
                    found[name.lower()] = read(name, definition, path, shelf.root)
                    paths[name.lower()] = path
                except DefinitionError as error:
                    self.skipped.append(Skipped(path, str(error)))
        return found

    def _files(self, shelf: _Shelf, kind: str) -> Iterator[Path]:
        top = shelf.folder / kind
        waiting = [top] if os.path.isdir(top) and self._stays_inside(shelf, top) else []  # noqa: PTH112
        seen = 0
        for folder in waiting:
            entries = self._entries(shelf, folder)
            if (seen := seen + len(entries)) > _MOST_ENTRIES:
                self.skipped.append(Skipped(folder, f"{top} has over {_MOST_ENTRIES:,} entries."))
                return
            folders = [path for path in entries if os.path.isdir(path)]  # noqa: PTH112
            files = [path for path in entries if path.suffix.lower() == ".md"]
            if kind == "skills":
                files, folders = self._skill_in(folder, files, folders, is_top=folder == top)
            yield from (path for path in files if path.stem.lower() != "readme")
            if len(folder.relative_to(top).parts) < _DEEPEST:
                waiting += folders

    def _skill_in(
        self, folder: Path, files: list[Path], folders: list[Path], is_top: bool
    ) -> tuple[list[Path], list[Path]]:
        """The folder's skill, or else the folders in which to look further."""
        skill = [path for path in files if path.name.lower() == "skill.md"]
        if skill and not is_top:
            return skill[:1], []
        if is_top:
            reason = "A skill needs a folder of its own. Move it to skills/NAME/SKILL.md."
            loose = (path for path in files if path.stem.lower() != "readme")
            self.skipped += [Skipped(path, reason) for path in loose]
        elif not folders:
            self.skipped.append(Skipped(folder, "It has no SKILL.md. Add one."))
        return [], folders

    def _entries(self, shelf: _Shelf, folder: Path) -> list[Path]:
        try:
            with os.scandir(folder) as listing:
                is_link = {each.name: each.is_symlink() for each in listing if each.name[0] != "."}
        except OSError as error:
            self.skipped.append(Skipped(folder, f"It cannot be read: {error.strerror}."))
            return []
        paths = (folder / name for name in sorted(is_link))
        return [path for path in paths if not is_link[path.name] or self._stays_inside(shelf, path)]

    def _stays_inside(self, shelf: _Shelf, path: Path) -> bool:
        """A project must not be able to send a private file to the model by linking to it."""
        if shelf.root is None:
            return True
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(os.path.realpath(shelf.root)):
            reason = "It leads outside the project. Copy it in, or move it to your own folder."
        elif path.suffix.lower() == ".md" and real.suffix.lower() != ".md":
            reason = "It is a link to a file that is not Markdown."
        else:
            return True
        self.skipped.append(Skipped(path, reason))
        return False


def _name_of(kind: str, relative: Path, definition: FrontMatterFile) -> str:
    if kind == "commands":
        written = ":".join(relative.with_suffix("").parts)
    else:
        written = relative.parent.name if kind == "skills" else relative.stem
        declared = definition.word("name")
        written = declared if _NAME.fullmatch(declared) else written
    name = "-".join(written.split())
    if not _NAME.fullmatch(name):
        raise DefinitionError("Its name cannot be typed. Use letters, digits and dashes.")
    return name


def _definition_in(path: Path) -> FrontMatterFile:
    try:
        content = read_small_file(path)
    except OSError as error:
        raise DefinitionError(f"It cannot be read: {error.strerror}.") from error
    if content is None:
        raise DefinitionError("It is a link to a file that is not there.")
    return _parsed(content)


@lru_cache(maxsize=3 * _MOST_FILES)
def _parsed(content: bytes) -> FrontMatterFile:
    text = readable(content)
    if "\0" in text:
        raise DefinitionError("It is not text. Save it as UTF-8.")
    return parse_definition(without_escapes(plain_text(text)))


@cache
def _built_in_agents() -> tuple[AgentDefinition, ...]:
    return tuple(
        read_agent(name, parse_definition(prompt(f"agents/{name}")), None)
        for name in BUILT_IN_AGENTS
    )
