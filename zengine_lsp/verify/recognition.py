"""Whether a shell line is a run of known checks, and whether its exit code speaks for them."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from zengine_lsp.syntax.shell.effects import is_read_only
from zengine_lsp.syntax.shell.runners import without_runner
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ecosystems.python import TEST_FILE
from zengine_lsp.verify.invocations import (
    Invocation,
    Spelling,
    invocations_of,
    is_condition,
    moved,
    spelling_of,
)
from zengine_lsp.workspace.search.walking import walk_files

_LOOK_UPWARDS = ("cargo", "npm", "just")
_HAVE_SUBCOMMANDS = ("cargo", "npm", "just", "make", "go", "mvn", "gradle", "dotnet", "ruff")
_RUN_SCRIPTS = ("python", "node", "bash", "sh")
_TAKE_TEST_NAMES = ("python", "node", "rust", "go")
_PICKS_TESTS = re.compile(
    r"-[kmt]|-run|--(lf|last-failed|lib|test|exact)|(?!.*\.\.)\w[\w./:\[\]-]*"
)
_USUAL_START = re.compile(r"\w[\w.]*|-m|CI=\w+|(\./)?(\.?venv/bin|node_modules/\.bin)/\w[\w.]*")
_OWN_ENVIRONMENT = re.compile(r"(\./)?\.?venv/bin/activate")


@dataclass(frozen=True)
class CheckMatch:
    """A check that a line runs."""

    check: Check
    difference: str | None = None
    """The words by which the line departs from the check, and so may leave part of it out."""
    flaw: str | None = None
    """Why the line's exit code says nothing of the check. It completes "it does not count, as"."""

    @property
    def is_exact(self) -> bool:
        return self.difference is None and self.flaw is None


def recognise(line: str, folder: Path, checks: Sequence[Check]) -> list[CheckMatch]:
    """The checks that a line runs when it starts in `folder`, in order. It reads no file."""
    for check in checks:
        if check.folder == folder and check.command.split() == line.split():
            return [CheckMatch(check)]
    invocations = [each for each in invocations_of(line, folder) if not each.only_sets_the_scene]
    for check in checks if len(invocations) > 1 else ():
        own = invocations_of(check.command, check.folder)
        is_whole = [each for each in own if not each.only_sets_the_scene] == invocations
        if is_whole and not any(each.is_masked for each in invocations):
            return [CheckMatch(check)]
    sightings = [
        (each, _sighting(each, checks)) for each in invocations if not _is_plain_export(each)
    ]
    has_others = any(sighting is None for _, sighting in sightings)
    found: dict[str, CheckMatch] = {}
    for invocation, sighting in sightings:
        if sighting is None:
            continue
        if invocation.is_masked:
            sighting = replace(sighting, flaw="its exit code was masked")
        elif has_others:
            sighting = replace(sighting, flaw="it shared its line with other commands")
        found[sighting.check.id] = sighting
    return list(found.values())


def is_only_checks(line: str, folder: Path, checks: Sequence[Check]) -> bool:
    """Whether a line runs checks, or some of their tests, and otherwise only reads.

    Unlike `recognise`, this is about what a line may do, and not about what it proves.
    """
    if any(check.folder == folder and check.command.split() == line.split() for check in checks):
        return True
    acting = [
        each
        for each in invocations_of(line, folder)
        if each.words[0] != "cd" and not is_read_only(shlex.join(each.words))
    ]
    return bool(acting) and all(_stays_within_a_check(each, checks) for each in acting)


def _stays_within_a_check(invocation: Invocation, checks: Sequence[Check]) -> bool:
    if invocation.words[0] in ("source", "."):
        return _OWN_ENVIRONMENT.fullmatch(" ".join(invocation.words[1:])) is not None
    sighting = _sighting(invocation, checks)
    if sighting is None:
        return False
    # What comes before the check's own words decides which program runs, and with what.
    start = invocation.words[: len(invocation.words) - len(without_runner(invocation.words)) + 1]
    usual = sighting.check.command.split()
    if not all(word in usual or _USUAL_START.fullmatch(word) for word in start):
        return False
    if sighting.difference is None:
        return True
    picks_tests = sighting.check.kind == "test" and sighting.check.language in _TAKE_TEST_NAMES
    return picks_tests and all(map(_PICKS_TESTS.fullmatch, sighting.difference.split()))


def widened(sighting: CheckMatch) -> CheckMatch:
    """Count `pytest tests` as the whole check if no test lies elsewhere. It walks the project."""
    check = sighting.check
    if sighting.difference is None or check.language != "python" or check.kind != "test":
        return sighting
    named = [moved(check.folder, word) for word in sighting.difference.split()]
    modules = [
        check.folder / f"{word.replace('.', '/')}.py" for word in sighting.difference.split()
    ]
    if not all(
        path.exists() or module.exists() for path, module in zip(named, modules, strict=True)
    ):
        return sighting
    for path in walk_files(check.folder):
        is_test = TEST_FILE.fullmatch(path.name) and "site-packages" not in path.parts
        if is_test and not any(map(path.is_relative_to, [*named, *modules])):
            return sighting
    return replace(sighting, difference=None)


@lru_cache(maxsize=1024)
def spellings_of(check: Check) -> tuple[Spelling, ...]:
    """The normal forms of a check's command and aliases, for those that are simple commands."""
    found = []
    for command in (check.command, *check.aliases):
        own = [
            each for each in invocations_of(command, check.folder) if not each.only_sets_the_scene
        ]
        if len(own) == 1 and (spelling := spelling_of(own[0])):
            found.append(spelling)
    return tuple(found)


def _is_plain_export(invocation: Invocation) -> bool:
    return invocation.words[0] == "export" and not any(map(is_condition, invocation.words))


def _sighting(invocation: Invocation, checks: Sequence[Check]) -> CheckMatch | None:
    """The nearest check that the command runs whole, or else the nearest that it runs in part."""
    given = spelling_of(invocation)
    if given is None:
        return None
    ranked = []
    for check in checks:
        if not given.folder.is_relative_to(check.folder):
            continue
        for rank, known in enumerate(spellings_of(check)):
            if given.folder.is_relative_to(known.folder) and _is_form_of(given, known):
                difference = _difference(given, known)
                distance = len(given.folder.parts) - len(known.folder.parts)
                order = (distance, difference is not None, rank > 0, len(difference or ""))
                ranked.append((order, CheckMatch(check, difference)))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _is_form_of(given: Spelling, known: Spelling) -> bool:
    if given.words[0] != known.words[0]:
        return False
    if known.words[0] not in (*_HAVE_SUBCOMMANDS, *_RUN_SCRIPTS):
        return True
    subcommand = known.words[1:2]
    if known.words[0] == "make" and subcommand:
        return subcommand[0] in given.words
    if known.words[0] in ("ruff", "cargo") and "--check" in known.words:
        return given.words[1:2] == subcommand and "--check" in given.words
    return given.words[1:2] == subcommand


def _difference(given: Spelling, known: Spelling) -> str | None:
    extra = [
        word for word in given.words if word not in known.words and not given.is_wider_by(word)
    ]
    missing = [word for word in known.words if word not in given.words]
    missing += sorted(known.conditions - given.conditions)
    extra += sorted(given.conditions - known.conditions)
    if given.folder != known.folder and given.words[0] not in _LOOK_UPWARDS:
        place = given.folder.relative_to(known.folder).as_posix()
        extra = [f"{place}/{word}" for word in extra] or [f"{place}/"]
    if missing:
        return " ".join([*extra, "without", *missing])
    return " ".join(extra) or None
