"""Finds the commands, skills and subagents of a workspace, of its user and of their plugins."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from zengine_lsp.config.folders import Folders, claude_folder, find_folders
from zengine_lsp.config.layers import enclosing_folders
from zengine_lsp.config.loading import plugins_once_trusted
from zengine_lsp.config.plugins.plugin import Kind, Plugin
from zengine_lsp.config.project.programs import Program, hooks_above
from zengine_lsp.config.storage import plain_text, read_small_file
from zengine_lsp.config.trust import approvals_of, present_programs, record_front_matter, trust
from zengine_lsp.extensions.agents import AgentDefinition, built_in_agents, read_agent
from zengine_lsp.extensions.commands import PromptCommand, read_command, read_skill
from zengine_lsp.extensions.front_matter import DefinitionError, FrontMatterFile, parse_definition
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.extensions.instruction_files import outside_files
from zengine_lsp.extensions.origin import OWN, Origin
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import without_escapes
from zengine_lsp.text.encodings import as_unicode, decode
from zengine_lsp.text.regex import Regex

_MOST_FILES = 2000
_MOST_ENTRIES = 5000
_DEEPEST = 4
_NAME = Regex(r"\w[\w.:-]*")
_COMMAND_KEYS = ("effort", "paths", "background", "shell")
_IGNORED_KEYS = {
    "commands": _COMMAND_KEYS,
    "skills": _COMMAND_KEYS,
    "agents": (
        *("effort", "maxTurns", "mcpServers", "memory", "isolation", "background"),
        "initialPrompt",
    ),
}
"""Keys of front matter that do something in Claude Code, and nothing here."""

_Found = TypeVar("_Found", PromptCommand, AgentDefinition)


class Skipped(Struct, frozen=True):
    path: Path
    reason: str


class Library(Struct, frozen=True):
    """What was on disk at one moment. Of two with one name, it holds the first that was found."""

    commands: tuple[PromptCommand, ...] = ()
    skills: tuple[PromptCommand, ...] = ()
    agents: tuple[AgentDefinition, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    ignored: tuple[Skipped, ...] = ()
    """What has no effect in the files that are used."""
    readable_folders: tuple[Path, ...] = ()
    """The folders of skills and plugins, which need no approval to read."""
    waiting: tuple[Program, ...] = ()
    """What has changed in a trusted project's front matter, and needs the user's approval."""

    @property
    def definitions(self) -> tuple[PromptCommand | AgentDefinition, ...]:
        return (*self.commands, *self.skills, *self.agents)

    @property
    def skills_for_model(self) -> tuple[PromptCommand, ...]:
        """The model can load a command as it loads a skill."""
        return _first_of_each([it for it in (*self.skills, *self.commands) if it.is_for_model])

    @property
    def callable_by_user(self) -> tuple[PromptCommand, ...]:
        """A skill wins over a command of its name."""
        return _first_of_each([it for it in (*self.skills, *self.commands) if it.is_for_user])

    @property
    def guards(self) -> tuple[Guards, ...]:
        return tuple(each.guards for each in self.definitions)

    def skill(self, name: str) -> PromptCommand | None:
        """One that the model may load."""
        return named(name.strip().lstrip("/"), self.skills_for_model)

    def agent(self, name: str) -> AgentDefinition | None:
        # Claude Code's name for it, which commands and skills that were written there use.
        is_general = name.strip().lower() == "general-purpose"
        return named(name, self.agents) or (named("general", self.agents) if is_general else None)


def named(written: str, among: Sequence[_Found]) -> _Found | None:
    """A plugin's may go without the plugin's name, if nothing else has the short one."""
    name = written.strip().lower()
    exact = [each for each in among if each.name.lower() == name]
    fitting = exact or [each for each in among if short_name(each) == name]
    return fitting[0] if len(fitting) == 1 else None


def short_name(found: PromptCommand | AgentDefinition) -> str:
    """In lower case, and without the name of its plugin."""
    plugin = found.guards.origin.plugin
    return found.name.removeprefix(f"{plugin.name}:" if plugin else "").lower()


def _first_of_each(commands: list[PromptCommand]) -> tuple[PromptCommand, ...]:
    """The plugins' come last, so that a listing with too little room keeps the user's own."""
    first: dict[str, PromptCommand] = {}
    for each in sorted(commands, key=lambda it: it.guards.origin.plugin is not None):
        first.setdefault(each.name.lower(), each)
    return tuple(first.values())


class _Shelf(Struct, frozen=True):
    """A folder with one kind of file. A plugin's manifest can also name a single one."""

    top: Path
    origin: Origin


def load_library(
    roots: Sequence[Path], environment: Mapping[str, str], plugins: Sequence[Plugin] = ()
) -> Library:
    """Reads every file afresh, and parses only those that changed. Call it in a worker thread."""
    own = [find_folders(environment).config, Path.home() / ".z-engine", claude_folder(environment)]
    origins = [Origin(root) for root in roots]
    origins += (
        Origin(it, above) for it in roots for above in enclosing_folders(it.resolve())[::-1]
    )
    folders: dict[Path, Origin] = {}
    for origin in origins:
        for name in (".z-engine", ".claude"):
            if origin.project and origin.project / name not in own:
                folders.setdefault(origin.project / name, origin)
    search = _Search(folders | dict.fromkeys(own, OWN), plugins)
    commands = search.collect("commands", read_command)
    skills = search.collect("skills", read_skill)
    agents = search.collect("agents", read_agent)
    for agent in built_in_agents():
        agents.setdefault(agent.name, agent)
    for name, command in commands.items():
        if name in skills and skills[name].is_for_user and command.path:
            reason = f"The skill {skills[name].path} has the same name, and comes first."
            search.skipped.append(Skipped(command.path, reason))
    readable_folders = [*filter(None, map(_readable_folder, skills.values()))]
    return Library(
        tuple(commands.values()),
        tuple(skills.values()),
        tuple(agents.values()),
        tuple(search.skipped),
        tuple(search.ignored),
        (*readable_folders, *(plugin.folder.resolve() for plugin in plugins)),
    )


def approved_library(library: Library, root: Path, folders: Folders) -> Library:
    """The library, held to what the user has approved in `root` if that is trusted."""
    if (approvals := approvals_of(root, folders)) is None:
        return library
    from zengine_lsp.extensions import held_guards

    definitions = library.definitions
    rules = held_guards.rule_programs(definitions, root)
    gained = held_guards.unrecorded(definitions, root, approvals)
    if gained or not approvals.knows_front_matter:
        record_front_matter(root, folders, gained, rules)
        approvals.approve(() if approvals.knows_front_matter else rules)
    changed = [*held_guards.removals(definitions, root, approvals), *rules]
    held = replace(
        library,
        commands=tuple(
            held_guards.command_as_approved(it, root, approvals) for it in library.commands
        ),
        skills=tuple(held_guards.command_as_approved(it, root, approvals) for it in library.skills),
        agents=tuple(
            held_guards.as_approved(it, definitions, root, approvals) for it in library.agents
        ),
    )
    # The hook that takes the place of one that is held belongs on the same card.
    hooks = (it for guards in held.guards if guards.held for it in guards.programs())
    changed += (it for it in hooks if it.root == root)
    return replace(held, waiting=(*library.waiting, *filter(approvals.awaits, changed)))


def trust_project(root: Path, environment: Mapping[str, str], programs: Sequence[Program]) -> None:
    """Trust a project, and note the guards in its front matter before a pull can take any away."""
    folders = find_folders(environment)
    trust(root, folders, programs)
    approved_library(load_library((root,), environment), root, folders)


def all_programs(root: Path, environment: Mapping[str, str]) -> list[Program]:
    """What trusting a project approves.

    That is its settings, its plugins, its front matter, the hooks above it, and the files outside
    it that its instructions bring in.
    """
    from zengine_lsp.extensions.held_guards import removals, rule_programs

    enabled = plugins_once_trusted(root, environment)
    library = load_library((root,), environment, enabled.plugins)
    in_front_matter = [program for each in library.guards for program in each.programs()]
    in_front_matter += rule_programs(library.definitions, root)
    if approvals := approvals_of(root, find_folders(environment)):
        in_front_matter += removals(library.definitions, root, approvals)
    above = (program for program, _ in hooks_above(root))
    own = [*present_programs(root, find_folders(environment)), *enabled.programs]
    return list(dict.fromkeys([*above, *own, *in_front_matter, *outside_files(root)]))


def _readable_folder(skill: PromptCommand) -> Path | None:
    """A project's link to a protected folder is left out, and so is what its plugin's covers."""
    folder, origin = skill.folder, skill.guards.origin
    if folder is None or origin.plugin is not None:
        return None
    is_skills = (
        origin.project is None or "skills" in folder.parent.parts[len(origin.project.parts) :]
    )
    return folder if is_skills else None


class _Search:
    def __init__(self, folders: Mapping[Path, Origin], plugins: Sequence[Plugin]) -> None:
        self._folders = folders
        self._plugins = plugins
        self.skipped: list[Skipped] = []
        self.ignored: list[Skipped] = []

    def collect(
        self, kind: Kind, read: Callable[[str, FrontMatterFile, Path, Origin], _Found]
    ) -> dict[str, _Found]:
        found: dict[str, _Found] = {}
        for shelf in self._shelves(kind):
            for path in self._files(shelf, kind):
                try:
                    if len(found) >= _MOST_FILES:
                        raise DefinitionError(f"There are more than {_MOST_FILES:,} {kind}.")
                    definition = _definition_in(path)
                    name = shelf.origin.named(_name_of(kind, path, shelf, definition))
                    if (first := found.get(name.lower())) is None:
                        found[name.lower()] = read(name, definition, path, shelf.origin)
                        self._note_ignored(kind, path, definition)
                    elif first.path != path:
                        raise DefinitionError(f"{first.path} has the same name, and comes first.")
                except DefinitionError as error:
                    self.skipped.append(Skipped(path, str(error)))
        return found

    def _shelves(self, kind: Kind) -> Iterator[_Shelf]:
        for folder, origin in self._folders.items():
            yield _Shelf(folder / kind, origin)
        for plugin in self._plugins:
            for place in plugin.places_of(kind):
                yield _Shelf(place, Origin(plugin.root, plugin=plugin))

    def _note_ignored(self, kind: Kind, path: Path, definition: FrontMatterFile) -> None:
        if keys := ", ".join(filter(definition.has, _IGNORED_KEYS[kind])):
            self.ignored.append(Skipped(path, f"It is used, but without its {keys}."))

    def _files(self, shelf: _Shelf, kind: Kind) -> Iterator[Path]:
        top, is_plugins = shelf.top, shelf.origin.plugin is not None
        if is_plugins and os.path.isfile(top) and self._stays_inside(shelf, top):  # noqa: PTH113
            yield top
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
                # A plugin's manifest may name the folder of one skill.
                is_one = is_plugins and any(path.name.lower() == "skill.md" for path in files)
                is_top = folder == top and not is_one
                files, folders = self._skill_in(folder, files, folders, is_top)
            yield from (path for path in files if not _describes_its_folder(path, kind))
            if len(folder.parts) - len(top.parts) < _DEEPEST:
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
        origin = shelf.origin
        if (home := origin.plugin.folder if origin.plugin else origin.project) is None:
            return True
        if path.parent == home and not path.is_symlink():
            return True
        real = Path(os.path.realpath(path))
        if origin.plugin is not None and not real.is_relative_to(os.path.realpath(home)):
            reason = "It leads outside its plugin."
        elif not real.is_relative_to(os.path.realpath(home)):
            reason = "It leads outside the project. Copy it in, or move it to your own folder."
        elif path.suffix.lower() == ".md" and real.suffix.lower() != ".md":
            reason = "It is a link to a file that is not Markdown."
        else:
            return True
        self.skipped.append(Skipped(path, reason))
        return False


def _describes_its_folder(path: Path, kind: Kind) -> bool:
    """Unlike a README with a description, or the command `readme.md`, which writes one."""
    if path.stem.lower() != "readme":
        return False
    try:
        has_description = _definition_in(path).has("description")
    except DefinitionError:
        return True
    return not has_description and (kind, path.stem) != ("commands", "readme")


def _name_of(kind: Kind, path: Path, shelf: _Shelf, definition: FrontMatterFile) -> str:
    if kind == "commands":
        written = ":".join((*path.parts[len(shelf.top.parts) : -1], path.stem))
    else:
        written = path.parent.name if kind == "skills" else path.stem
        if (plugin := shelf.origin.plugin) and kind == "skills" and path.parent == plugin.folder:
            # That folder is named for the plugin's version.
            written = plugin.name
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
    if (decoded := decode(content)) is None:
        raise DefinitionError("It is not text. Save it as UTF-8.")
    text = as_unicode(content) if decoded.encoding.is_unknown else decoded.text
    definition = parse_definition(without_escapes(plain_text(text)))
    return replace(definition, doubt=decoded.encoding.doubt)
