"""What a simple command is for, as far as its words tell. None of this grants a permission."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from zengine_lsp.protocol.access import CommandUse
from zengine_lsp.syntax.shell.runners import without_runner
from zengine_lsp.syntax.shell.variables import is_assignment

_CHECK_NAME = r"(?:tests?|lint|build|check|type-?check|fmt|format|vet|clippy|e2e)(?:[-_:][\w:-]+)?"
_CHECK = re.compile(
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|black|isort|compileall|py_compile"
    r"|jest|vitest|mocha|tsc|eslint|biome|prettier|playwright test|gofmt|goimports|golangci-lint"
    r"|staticcheck|rspec|rubocop|phpunit|ctest|shellcheck|cargo nextest)(?: .*)?"
    rf"|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet)(?: run| task)? {_CHECK_NAME}(?: .*)?"
    # These take any number of targets, and each must be a check.
    rf"|(?:make|just|task|mise(?: run)?|mvnw?|gradlew?|rake)(?: {_CHECK_NAME})+",
    re.DOTALL,
)
_INSPECTION = re.compile(
    r"(?:(?:uv )?pip (?:show|list|freeze|check|index)|(?:npm|pnpm|yarn) (?:ls|list|why|view|info"
    r"|outdated)|go (?:list|doc|version)|cargo (?:tree|metadata)|poetry show|uv tree|ps|lsof"
    r"|gh (?:pr|issue|run|repo|release) (?:view|list|status|checks|diff))(?: .*)?",
    re.DOTALL,
)
_INSTALL = re.compile(
    r"(?:(?:uv )?pip|uv|poetry|pdm|npm|pnpm|yarn|bun|cargo|go|gem|bundle|composer) "
    r"(?:install|i|add|get|require|uninstall|remove|update|upgrade) (?P<packages>.+)"
)
_INTERPRETERS = ("bash", "sh", "dash", "zsh", "source", ".", "python", "node", "ruby", "perl")
_SCENE_SETTERS = ("export", "unset", "set", "source", ".", "mkdir")
_PLAIN_GIT = re.compile(
    r"git (?:add|am|apply|branch|checkout|cherry-pick|clean|commit|fetch|init|merge|mv|pull|push"
    r"|reset|restore|revert|rm|stash|switch|tag)(?: .*)?",
    re.DOTALL,
)


def operands(words: Sequence[str]) -> tuple[str, ...]:
    """A command's program and operands, without its runner and its flags."""
    return tuple(
        word.removeprefix("./").rstrip("/") or word
        for word in without_runner(words)
        if not word.startswith("-")
    )


def only_accompanies(command: CommandUse) -> bool:
    """It reads, or prepares for another command of its line, as `export` and `git add` do."""
    program = command.words[0]
    sets_the_scene = program in _SCENE_SETTERS or is_assignment(program)
    return command.read_only or sets_the_scene or stages_files(command)


def stages_files(command: CommandUse) -> bool:
    return command.words[:2] == ("git", "add")


def is_check(words: Sequence[str]) -> bool:
    """A test runner, a build, a linter or a formatter, whether or not the project lists it."""
    return _CHECK.fullmatch(" ".join(operands(words))) is not None


def is_inspection(words: Sequence[str]) -> bool:
    """A question to a tool that is not provably read-only, such as `pip show`."""
    return _INSPECTION.fullmatch(" ".join(operands(words))) is not None


def is_plain_git(command: CommandUse) -> bool:
    """One of git's own subcommands, with no setting before it that could name a program."""
    return _PLAIN_GIT.fullmatch(" ".join(command.words)) is not None


def packages_of(words: Sequence[str]) -> list[str]:
    """The packages that a command installs or removes, without their versions."""
    found = _INSTALL.fullmatch(" ".join(operands(words)))
    written = found["packages"].split() if found else []
    return [re.sub(r"(?<=\w)(?:\[.*|[@=<>~^]=?[\w.*,<>=^~-]+)$", "", each) for each in written]


def without_interpreter(words: Sequence[str]) -> tuple[str, ...]:
    """The operands from the script on, so that `bash deploy.sh` and `./deploy.sh` agree."""
    given = operands(words)
    return given[1:] if len(given) > 1 and given[0] in _INTERPRETERS else given


def script_of(words: Sequence[str]) -> PurePosixPath | None:
    """The script that a command runs, if it names one."""
    rest = without_interpreter(words)
    is_script = rest and (rest != operands(words) or words[0].startswith("./"))
    return PurePosixPath(rest[0]) if is_script else None
