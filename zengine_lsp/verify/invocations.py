"""Reads a shell line as the commands that it runs, each in a normal form to compare with checks."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.syntax.shell.chains import REDIRECTS, Stage, pipelines_of
from zengine_lsp.syntax.shell.parsing import parse_line
from zengine_lsp.syntax.shell.tree import ShellSyntaxError, ShellTree
from zengine_lsp.syntax.shell.unquoting import words_of
from zengine_lsp.syntax.shell.words import texts

if TYPE_CHECKING:
    from tree_sitter import Node
from zengine_lsp.syntax.shell.runners import program_name, without_runner
from zengine_lsp.syntax.shell.variables import is_assignment, is_harmless

_SETS_THE_SCENE = re.compile(
    r"cd( .*)?|(source|\.) \S*(activate|cargo/env)|echo( .*)?|pwd|set -[euxo]+( pipefail)?"
)


@dataclass(frozen=True)
class Invocation:
    words: tuple[str, ...]
    """With the variables that it is given."""
    folder: Path
    is_masked: bool = False
    """The line can succeed though this command fails, or never runs."""

    @property
    def only_sets_the_scene(self) -> bool:
        return _SETS_THE_SCENE.fullmatch(" ".join(self.words)) is not None


def invocations_of(line: str, folder: Path) -> list[Invocation]:
    """In order. In a line that is more than a row of simple commands, all count as masked."""
    shell_line = parse_line(line)
    if not shell_line.parsed:
        return []
    try:
        tree = ShellTree(line)
        return _read_row(tree, tree.root, folder)
    except ShellSyntaxError:
        pass
    found = []
    for command in shell_line.commands:
        place = folder
        for move in command.routes[0]:
            place = moved(place, move.target.text)
        found.append(Invocation(texts(command.words), place, is_masked=True))
    return found


def moved(folder: Path, target: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(target)))  # noqa: PTH111 (never raises)


def _read_row(tree: ShellTree, node: "Node", folder: Path) -> list[Invocation]:
    statements = [child for child in node.named_children if child.type != "comment"]
    if any(child.type == "&" for child in node.children):
        raise ShellSyntaxError
    if len(statements) == 1:
        only, *others = pipelines_of(statements[0])
        body = only.stages[0].body
        is_alone = not others and not only.negated and len(only.stages) == 1
        if is_alone and body is not None and body.type == "subshell":
            return _read_row(tree, body, folder)
    found = []
    for statement in statements:
        pipelines = pipelines_of(statement)
        is_last = statement == statements[-1]
        tells = is_last and all(each.operator != "||" for each in pipelines)
        for pipeline in pipelines:
            for stage in pipeline.stages:
                words = _words(tree, stage)
                is_piped = len(pipeline.stages) > 1
                found.append(Invocation(words, folder, not tells or pipeline.negated or is_piped))
                if words[0] == "cd" and not is_piped:
                    folder = moved(folder, words[-1] if words[1:] else "~")
    return found


def _words(tree: ShellTree, stage: Stage) -> tuple[str, ...]:
    if stage.body is None or stage.body.type not in ("command", "declaration_command"):
        raise ShellSyntaxError
    nodes = [child for child in stage.body.children if child.type not in REDIRECTS]
    # The grammar takes the words after a redirect for more of its targets.
    for redirect in stage.redirects:
        nodes += redirect.children_by_field_name("destination")[1:]
    words = words_of(nodes, tree)
    if not words or any(word.stream or re.search(r"\$\(|`", word.text) for word in words):
        raise ShellSyntaxError
    return texts(words)


_SAME_PROGRAM = {
    **dict.fromkeys(("pnpm", "yarn"), "npm"),
    "py.test": "pytest",
    "mvnw": "mvn",
    "gradlew": "gradle",
    "gmake": "make",
}
_FOLDER_OPTIONS = {
    "make": "-C --directory",
    "npm": "--prefix -C --dir --cwd",
    "cargo": "--manifest-path",
    "go": "-C",
    "uv": "--directory",
    "mvn": "-f",
    "gradle": "-p --project-dir",
}
# Words that change how a run is shown or scheduled, and not what it proves. An option's value is
# joined to it by `=` before these are tried.
_SHOWN_ANYWHERE = r"--(quiet|verbose|silent|no-colou?r|colou?r(=\w+)?)"
_JAVASCRIPT = (
    r"--|-s|--run|--ci|--runInBand|--watch(All)?=false|--no-watch|--reporters?=.*|--bail|--coverage"
    r"|--(maxWorkers|test-reporter|loglevel)=.*|--pretty(=\w+)?"
)
_SHOWN = {
    "pytest": r"-[qvxsl]+|-r[a-zA-Z]+|--(tb|maxfail|durations|capture|junit-?xml|timeout)=.*"
    r"|\.|-n=?\w+"
    r"|--(no-header|no-summary|disable-warnings|showlocals|exitfirst|ff|failed-first|cache-clear)"
    r"|-p=no:(cacheprovider|warnings)|--cov-report=.*",
    "unittest": r"-[qvbf]+|--(buffer|failfast)",
    "mypy": r"\.|--(pretty|show-error-codes|no-error-summary|no-incremental)",
    "pyright": r"\.",
    "ruff": r"\.|-q|--no-cache|--output-format=.*",
    "cargo": r"--|-[qv]+|--(offline|locked|frozen|no-fail-fast|no-?capture|show-output|release)"
    r"|--(test-threads|message-format|jobs)=.*|-j=?\d+",
    "go": r"-v|-failfast|-(count=[1-9]\d*|timeout=.*|p=\d+|parallel=\d+)",
    "mvn": r"-[Bqoe]|-ntp|--(batch-mode|offline|no-transfer-progress)|clean",
    "gradle": r"-[qi]|--(no-daemon|offline|info|stacktrace|continue|rerun-tasks|console=.*)|clean",
    "dotnet": r"--(nologo|no-restore)|(-v|--verbosity|--logger|-c|--configuration)=.*",
    "make": r"-[skB]+|-j=?\d*|--(jobs(=\d+)?|no-print-directory|keep-going|always-make)",
    **dict.fromkeys(("npm", "jest", "mocha", "tsc", "node"), _JAVASCRIPT),
    "vitest": f"run|{_JAVASCRIPT}",
}
# Words that ask for more than the check does, so that a pass with them is a pass without.
_WIDER = {
    "pytest": r"--cov(=.*|-branch|-fail-under=.*)?|--strict-(markers|config)"
    r"|-W=?error|--doctest-modules",
    "mypy": r"--strict",
    "cargo": r"--(workspace|all|all-targets|all-features|include-ignored)|-D=?warnings",
    "go": r"-(race|cover|coverprofile=.*)",
}
_VALUED = re.compile(
    r"--(tb|maxfail|durations|capture|timeout|cov-report|colou?r|output-format|test-threads|jobs"
    r"|message-format|reporters?|maxWorkers|test-reporter|console|verbosity|logger|configuration)"
    r"|-(n|p|j|W|D|count|timeout|parallel)"
)
_FINDS_CODE = re.compile(r"(PYTHONPATH|PATH|VIRTUAL_ENV|CARGO_TARGET_DIR|JAVA_HOME)=.*")
_OTHER_PACKAGE = ("--filter", "--workspace", "-w", "--package")


@dataclass(frozen=True)
class Spelling:
    words: tuple[str, ...]
    """Without its runner, and without the options that only change how the run looks."""
    folder: Path
    conditions: frozenset[str]
    """The variables, and the runner's options, that may change what it does."""

    def is_wider_by(self, word: str) -> bool:
        wider = _WIDER.get(self.words[0])
        return wider is not None and re.fullmatch(wider, word) is not None


def spelling_of(invocation: Invocation) -> Spelling | None:
    """None for a command with no program, such as a lone assignment."""
    words, folder = _take_folder(list(invocation.words), invocation.folder)
    bare = list(without_runner(words))
    if not bare:
        return None
    before = words[: len(words) - len(bare)]
    conditions = [word for word in before if is_condition(word) or word.startswith(_OTHER_PACKAGE)]
    if bare[:2] == ["bun", "run"]:
        bare[:2] = ["npm"]
    program = _SAME_PROGRAM.get(program_name(bare[0]), bare[0].removeprefix("./"))
    shown = "|".join(filter(None, [_SHOWN_ANYWHERE, _SHOWN.get(program)]))
    arguments = [
        word.removeprefix("./").removesuffix("/") or "." for word in _joined(bare[1:], program)
    ]
    kept = [word for word in arguments if not re.fullmatch(shown, word)]
    if program == "npm" and kept[:1] in (["run"], ["t"]):
        kept[:1] = ["test"] if kept[0] == "t" else []
    return Spelling((program, *kept), folder, frozenset(conditions))


def is_condition(word: str) -> bool:
    return is_assignment(word) and not is_harmless(word) and not _FINDS_CODE.fullmatch(word)


def _take_folder(words: list[str], folder: Path) -> tuple[list[str], Path]:
    """Follow an option such as `make -C sub`, and leave it out."""
    program = program_name(next((word for word in words if not is_assignment(word)), ""))
    options = _FOLDER_OPTIONS.get(_SAME_PROGRAM.get(program, program), "").split()
    for index, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in options and (equals or words[index + 1 :]):
            target = moved(folder, value if equals else words[index + 1])
            place = target.parent if target.name in ("Cargo.toml", "pom.xml") else target
            return words[:index] + words[index + (1 if equals else 2) :], place
    return words, folder


def _joined(arguments: list[str], program: str) -> list[str]:
    joined: list[str] = []
    for word in arguments:
        last = joined[-1] if joined else ""
        takes_value = _VALUED.fullmatch(last) or (program == "dotnet" and last in ("-v", "-c"))
        # `make -j test` gives `-j` no number, and `make -n` takes none.
        is_value = not word.startswith("-") and (program != "make" or word.isdigit())
        if takes_value and is_value:
            joined[-1] = f"{last}={word}"
        else:
            joined.append(word)
    return joined
