"""The commands that open no file: the shell's own, and those that print facts about the system."""

import re
from collections.abc import Sequence

from zengine_lsp.syntax.shell.programs.effects import Effects, operands
from zengine_lsp.syntax.shell.variables import is_harmless
from zengine_lsp.syntax.shell.words import Word, texts

_ANY_ARGUMENTS = frozenset(
    {"echo", "true", "false", ":", "pwd", "basename", "dirname", "seq", "sleep", "tr", "expr"}
    | {"which", "type", "whoami", "id", "uname", "nproc", "uptime", "free", "arch", "groups"}
    | {"exit", "break", "continue", "uuidgen", "pidof", "tty", "locale", "getconf"}
    | {"sw_vers", "lscpu", "cal"}
)
# What the arguments must be, when each is followed by a line break.
_CERTAIN_ARGUMENTS = {
    "command": r"-[vV]\n(.*\n)+",
    "date": r"((-u|-R|-I\w*|--utc|--iso-8601\S*|\+.*)\n)*",
    "hostname": r"(-[sf]\n)?",
    "set": r"([-+][eux]+\n|[-+][eux]*o\n(pipefail|errexit|nounset|xtrace)\n)+",
    "wait": "",
    # Only names that stay in the shell, as `read PATH` would change what later commands are.
    "read": r"(-r\n)?((?!.*_proxy\n|npm_)[a-z_][a-z0-9_]*\n)*",
    "lsof": r"((-[nPt]+|-[nPt]*i(TCP)?(:\d+)?|:\d+|-sTCP:LISTEN)\n)+",
}
# Not pytest, poetry, cargo or go: a project's files can make them run code even for this.
_VERSIONED = frozenset(
    {"python", "pip", "uv", "ruff", "mypy", "node", "npm", "deno", "bun", "tsc", "ruby", "perl"}
    | {"php", "java", "javac", "gcc", "g++", "cc", "clang", "make", "cmake", "docker", "bash"}
    | {"zsh", "nvim", "sed", "awk", "find", "curl", "gh", "tar"}
)
_SHORT_VERSIONS = {
    ("python", "-V"),
    ("node", "-v"),
    ("npm", "-v"),
    ("ruby", "-v"),
    ("java", "-version"),
}
_ARITHMETIC_TESTS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


def builtin_effects(name: str, words: Sequence[Word]) -> Effects | None:
    """None if the command is not one of these."""
    given = texts(words)
    literal = all(word.is_literal for word in words)
    asks_version = (given == ("--version",) and name in _VERSIONED) or (
        (name, *given) in _SHORT_VERSIONS
    )
    if name in _ANY_ARGUMENTS or asks_version:
        return Effects(read_only=True)
    if name in _CERTAIN_ARGUMENTS:
        lines = "".join(f"{text.replace(chr(10), ' ')}\n" for text in given)
        fits = literal and re.fullmatch(_CERTAIN_ARGUMENTS[name], lines)
        return Effects(read_only=True) if fits else None
    if name in ("cd", "pushd", "popd"):
        folders = [word for word in words if word.text not in ("-", "--")] if words else [Word("~")]
        return Effects(read_only=True, reads=operands(folders))
    if name == "printf":
        # `-v` and `%n` assign to a variable, and its name can hold a command.
        assigns = words and (
            not words[0].is_literal or re.search(r"^-v|^--$|%[^%a-z]*l*n", given[0])
        )
        return Effects(read_only=not assigns)
    if name in ("test", "["):
        return Effects(read_only=literal and not _evaluates(given))
    if name == "export":
        return Effects(read_only=bool(words) and literal and all(map(is_harmless, given)))
    return None


def _evaluates(words: tuple[str, ...]) -> bool:
    """Whether a test takes an operand for a variable, whose value or index can hold a command."""
    return any(
        word in ("-v", "-R")
        or (word in _ARITHMETIC_TESTS and not "".join(words[index - 1 : index + 2 : 2]).isdigit())
        for index, word in enumerate(words)
    )
