"""What a shell line would do: its commands, and the paths that they read and write."""

# Any word may be tried as a path, and pathlib raises where os.path answers "no such file".
# ruff: noqa: PTH111, PTH112, PTH113

import os
import shlex
from collections.abc import Callable, Sequence
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.protocol.access import Access, CommandUse, PathUse
from zengine_lsp.protocol.copying import replace
from zengine_lsp.syntax.shell.effects import effects_of, only_reads
from zengine_lsp.syntax.shell.line import Command, Doubt, Redirect, Routes
from zengine_lsp.syntax.shell.parsing import parse_line
from zengine_lsp.syntax.shell.programs.effects import Effects, Operand, is_device
from zengine_lsp.syntax.shell.programs.git import git_effects
from zengine_lsp.syntax.shell.rule_forms import allowable_forms, general_form
from zengine_lsp.syntax.shell.runners import program_name
from zengine_lsp.syntax.shell.words import Word, quoted_line, texts
from zengine_lsp.system.paths import native_path
from zengine_lsp.tools.shell.disk import Disk, is_bare_repository, repository_top
from zengine_lsp.workspace.paths import path_use

if TYPE_CHECKING:
    from zengine_lsp.tools.shell.stored_files import StoredFiles

GitRisk = Callable[[Path], str | None]
"""Says why git could start a program in a folder, if it could."""


def shell_access(
    command: str,
    cwd: Path,
    git_risk: GitRisk = lambda _: None,
    stored: "StoredFiles | None" = None,
) -> Access:
    """It looks at folders and links, within bounds, but runs nothing of the line."""
    line = parse_line(command)
    survey = _Survey(cwd, git_risk, stored, not only_reads(line))
    commands = tuple(dict.fromkeys(survey.add_command(each) for each in line.commands))
    for redirect in line.redirects:
        survey.add_redirect(redirect)
    doubts = [*line.doubts, *survey.doubts]
    if survey.disk.exhausted:
        doubts.append(Doubt("reaches more files than can be checked", hides_commands=False))
    writes = tuple(dict.fromkeys([*survey.operand_writes, *survey.redirected]))
    changes = line.doubts or writes or survey.writes_unseen
    return Access(
        tool="Bash",
        effect="read" if not changes and all(use.read_only for use in commands) else "change",
        reads=tuple(dict.fromkeys(survey.reads)),
        writes=writes,
        commands=commands,
        subject=command,
        unknown=f"the command {doubts[0].phrase}" if doubts else None,
        operand_writes=frozenset(survey.operand_writes) - frozenset(survey.redirected),
        hides_commands=any(doubt.hides_commands for doubt in doubts),
    )


class _Survey:
    def __init__(
        self, cwd: Path, git_risk: GitRisk, stored: "StoredFiles | None", may_change: bool
    ) -> None:
        """A line that `may_change` something could make a folder that is not there yet."""
        self._cwd = cwd
        self._may_change = may_change
        self._git_risk = cache(git_risk)
        self._stored = stored
        self.disk = Disk()
        self.reads: list[PathUse] = []
        self.operand_writes: list[PathUse] = []
        self.redirected: list[PathUse] = []
        self.doubts: list[Doubt] = []
        self.writes_unseen = False
        self._transfers: list[tuple[Path, Path]] = []
        """Each folder that the line has copied or moved so far, and where it may have arrived."""

    def add_command(self, command: Command) -> CommandUse:
        read_only, only_writes, risk = True, True, None
        earlier_writes, earlier_reads = len(self.operand_writes), len(self.reads)
        is_git = program_name(command.words[0].text) == "git"
        spellings = _spellings(command.words)
        for start in self._folders(command.routes):
            arguments = [new for word in command.words[1:] for new in self.disk.expand(word, start)]
            effects = effects_of(command, arguments)
            first_read = len(self.reads)
            folder = self._add_effects(effects, start)
            if is_git and not is_bare_repository(folder):
                self._add_stored(arguments, effects, folder, first_read)
            read_only &= effects.read_only
            only_writes &= effects.only_writes
            if effects.spelling is not None:
                spellings.append(effects.spelling)
            if read_only and is_git:
                # Unlike a `.git` folder, a bare repository can arrive with a clone or a pull.
                read_only = not is_bare_repository(folder)
                if self._may_change or os.path.isdir(folder):
                    risk = risk or self._git_risk(folder)
        writes = tuple(self.operand_writes[earlier_writes:])
        general = general_form(command, bool(writes), only_writes)
        return CommandUse(
            words=texts(command.words),
            spellings=tuple(dict.fromkeys([command.written, *spellings])),
            allowable=(*allowable_forms(command), *filter(None, [general])),
            general_form=general,
            read_only=read_only,
            writes=writes,
            only_writes=only_writes,
            risk=risk if read_only else None,
            reads_below=tuple(use for use in self.reads[earlier_reads:] if use.recursive),
        )

    def add_redirect(self, redirect: Redirect) -> None:
        found = self.redirected if redirect.writes else self.reads
        for folder in self._folders(redirect.routes):
            for word in self.disk.expand(redirect.target, folder):
                found += self._uses(Operand(word), folder, redirect.writes)

    def _add_effects(self, effects: Effects, folder: Path) -> Path:
        """Note the paths, and return the folder in which the command acts."""
        for word in effects.folders:
            self.reads += self._uses(Operand(word), folder, writing=False)
            folder = path_use(word.text, folder).real
        for operand in effects.reads:
            self.reads += self._uses(operand, folder, writing=False)
        for operand in effects.writes:
            self.operand_writes += self._uses(operand, folder, writing=True)
        self._note_transfers(effects, folder)
        if effects.shows_repository:
            self.reads += self._shown_by_git(effects, folder)
        if effects.hides_commands:
            self.doubts.append(Doubt("hides which git command it runs", hides_commands=True))
        return folder

    def _add_stored(
        self, arguments: Sequence[Word], effects: Effects, folder: Path, first_read: int
    ) -> None:
        """Correct the reads of a git command, from `first_read` on, by what the repository has."""
        if self._stored is None:
            return
        if (meant := self._stored.without_alias(arguments, folder)) is not None:
            arguments, effects = meant, git_effects(meant)
            self._add_effects(replace(effects, folders=(), writes=()), folder)
        own = self.reads[first_read:]
        is_shown = effects.shows_repository or any(it.recursive for it in effects.reads)
        found = self._stored.read_by(arguments, folder, effects.read_only and is_shown)
        # To the rest of the survey, any alias is a command that may change something.
        if found.is_complete and (meant is not None or not self._may_change):
            own = [replace(use, recursive=False) for use in own]
        if found.may_reach_any:
            own.append(_whole_repository(folder))
        self.reads[first_read:] = [*own, *(PathUse(path, path) for path in found.files)]

    def _note_transfers(self, effects: Effects, folder: Path) -> None:
        sources = [path_use(it.word.text, folder).real for it in effects.reads if it.recursive]
        for target in effects.writes[:1]:
            place = path_use(target.word.text, folder).real
            for source in filterfalse(os.path.isfile, sources):
                self._transfers += ((source, place), (source, place / source.name))

    def _through_moved_links(self, use: PathUse) -> list[PathUse]:
        """A folder takes its links along, so a path that is not there yet may lead elsewhere."""
        origins = {use.real}
        for source, place in reversed(self._transfers):
            origins |= {
                source / it.relative_to(place)
                for it in origins
                if it.is_relative_to(place) and self.disk.may_resolve()
            }
        found = (path_use(it, self._cwd, use.recursive) for it in sorted(origins - {use.real}))
        return [it for it in found if it.real != it.named]

    def _shown_by_git(self, effects: Effects, folder: Path) -> list[PathUse]:
        named = [path_use(word.text, folder) for word in effects.narrowed_to]
        if named and os.path.lexists(named[-1].named):
            existing = (use.named for use in named if os.path.lexists(use.named))
            return [path_use(path, folder, not os.path.isfile(path)) for path in existing]
        return [_whole_repository(folder)]

    def _folders(self, routes: Routes) -> list[Path]:
        """The folders that the shell can be in."""
        folders = []
        for route in routes:
            folder = self._cwd
            for move in route:
                target = path_use(move.target.text, folder).named
                if not move.failed and not os.path.isdir(target):
                    # Bash then tries the path with its links followed.
                    folder = path_use(move.target.text, folder).real
                elif not move.failed:
                    folder = target
                elif self._cannot_fail(move.target.text, folder):
                    break
            else:
                folders.append(folder)
        # A command that cannot be reached is judged all the same.
        return list(dict.fromkeys(folders)) or [self._cwd]

    def _cannot_fail(self, target: str, folder: Path) -> bool:
        use = path_use(target, folder)
        if any(use.real.is_relative_to(write.real) for write in self.operand_writes):
            return False
        return os.path.isdir(native_path(target, folder)) and os.access(use.named, os.X_OK)

    def _uses(self, operand: Operand, folder: Path, writing: bool) -> list[PathUse]:
        uses = self._uses_on_disk(operand, folder, writing)
        return [*uses, *(each for use in uses for each in self._through_moved_links(use))]

    def _uses_on_disk(self, operand: Operand, folder: Path, writing: bool) -> list[PathUse]:
        word = operand.word
        if word.dynamic:
            self.writes_unseen |= writing
            self.doubts.append(Doubt("names a path that is only known when it runs", False))
            return []
        if not word.text or is_device(word, writing):
            return []
        if not self.disk.may_resolve():
            self.writes_unseen |= writing
            return []
        base = repository_top(folder) if operand.in_repository else folder
        path = native_path(os.path.expanduser(word.text), base)
        if operand.if_exists and not os.path.lexists(path):
            return []
        if operand.sources and os.path.isdir(path):
            return [self._copy(source, folder, path, operand) for source in operand.sources]
        sources = [native_path(each.text, folder) for each in operand.sources]
        # In `rm out; mv build out`, a folder takes the place of what is a file now.
        stays_a_file = os.path.isfile(path) and not any(map(os.path.isdir, sources))
        gets_files = bool(sources) and all(map(os.path.isfile, sources))
        recursive = (operand.recursive or word.tree) and not (stays_a_file or gets_files)
        uses = [path_use(path, base, recursive)]
        if recursive and (operand.follows_links or (word.links and not writing)):
            links = self.disk.links_below(uses[0].real)
            uses += (path_use(link, base, os.path.isdir(link)) for link in links)
        return uses

    def _copy(self, source: Word, folder: Path, target: Path, operand: Operand) -> PathUse:
        """What copying or moving `source` into the folder `target` writes."""
        name = source.text.rstrip("/").rpartition("/")[2]
        if source.tree or source.dynamic or name in (".", ".."):
            return path_use(target, folder, recursive=True)
        recursive = operand.recursive and not os.path.isfile(native_path(source.text, folder))
        return path_use(target / name, folder, recursive)


def _whole_repository(folder: Path) -> PathUse:
    """Deny rules are tried on all of it, but a workspace in one of its folders need not ask."""
    return PathUse(repository_top(folder), path_use(".", folder).real, recursive=True)


def _spellings(words: tuple[Word, ...]) -> list[str]:
    program, *arguments = texts(words)
    spellings = [quoted_line(words), " ".join(texts(words))]
    for name in (program.rpartition("/")[2], program_name(program).casefold()):
        spellings += (" ".join([name, *arguments]), shlex.join([name, *arguments]))
    return spellings
