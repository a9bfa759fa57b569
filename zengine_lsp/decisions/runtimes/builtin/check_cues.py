"""Cues about checks: whether a command line runs one, and whether changed files bear on one."""

import re

from zengine_lsp.index.languages import suffix_of
from zengine_lsp.index.roles import role_of
from zengine_lsp.syntax.shell.parsing import command_words
from zengine_lsp.syntax.shell.runners import program_name, without_runner

_CHECKS = re.compile(
    r"(?<![a-z])(py|c|vi|unit|nex)?test|spec\b|build\b|compile|check\b|verify|assemble|unit\b|e2e"
    r"|\b(tsc|mypy|pyright|g?make|tox|nox|jest|mocha|ava|karma|cypress|cucumber|behave|pest|prove"
    r"|ninja|scons|gcc|clang|ghc|javac|rustc|webpack|rollup|phpstan|dialyzer|package)\b|[gc]\+\+",
    re.IGNORECASE,
)
_CHORES = re.compile(
    r"^(ls|cd|cat|head|tail|grep|rg|find|git|gh|echo|rm|touch|mkdir|cp|mv|sed|chmod|open|which|test"
    r"|export|kubectl|curl|pkill|vim|wc|tar|du|man|less|tree|diff|stat|jq|psql|alias)( |$)"
    r"|lint|fmt|format|style|prettier|ruff|shellcheck|black|flake8|isort|rubocop"
    r"| ((un)?install|add|get|list|init|create|new|update|serve|search|pull|down|help|venv)( |$)",
    re.IGNORECASE,
)
_ONLY_TELLS = re.compile(r"--(version|help|init|list\w*|collect-only|dry-run)")
# What names a toolchain in a command, and the endings of the files that it reads.
_TOOLCHAINS = {
    r"py|tox|nox|ruff|flake8": "py pyi toml cfg ini",
    r"npm|npx|yarn|node|deno|bun\b|tsc|jest|vite|eslint|next": "js jsx mjs ts tsx json vue css",
    r"cargo": "rs toml lock",
    r"\bgo\b|golangci": "go mod sum",
    r"mvn|gradle|sbt": "java kt kts scala xml gradle properties",
    r"dotnet": "cs csproj sln razor",
    r"rspec|rake|rails|rubocop": "rb erb gemspec lock",
    r"php|composer": "php json",
    r"make|ctest|meson|ninja|clang": "c cc cpp h hpp cmake ld",
    r"swift|xcode": "swift m plist",
    r"flutter|dart": "dart yaml",
    r"\bmix\b": "ex exs heex",
}
_PAPERWORK = re.compile(
    r"^(docs?|\.github|\.vscode)/|LICENSE|CODEOWNERS|\.gitignore|\.(pdf|docx|pptx|mp4|png|jpg|psd)$"
)


def command_cues(line: str) -> dict[str, float]:
    """Only a command's first words say what it does."""
    cues = {"no check": 1.0}
    for words in filter(None, map(without_runner, command_words(line))):
        operands = [word for word in words[1:] if not word.startswith("-")]
        opening = " ".join([program_name(words[0]), *operands[:2]])
        if _CHORES.search(opening) or any(map(_ONLY_TELLS.fullmatch, words)):
            cues["chore"] = 1.0
        elif _CHECKS.search(opening):
            return {"check": 1.0, "check at once": bool(_CHECKS.search(" ".join(words[:2])))}
        else:
            cues["check later" if _CHECKS.search(" ".join(words)) else "unknown"] = 1.0
    return cues


def change_cues(check: str, files: str) -> dict[str, float]:
    """One file that bears on the check is enough, so the nearest file gives the cues."""
    folder = found[1] if (found := re.search(r"\(in ([^()]*)\)$", check)) else "."
    known = [endings for names, endings in _TOOLCHAINS.items() if re.search(names, check)]
    read = " ".join(known).split()
    standings = []
    for path in re.split(r"\n|, ", files):
        is_inside = folder == "." or path.startswith(f"{folder}/")
        is_paperwork = role_of(path) == "prose" or bool(_PAPERWORK.search(path))
        standings.append((not is_paperwork, is_inside, suffix_of(path) in read, role_of(path)))
    is_work, is_inside, is_read, role = max(standings)
    return {
        "work": is_work,
        "inside": is_inside,
        "read": is_read,
        "in its own folder": is_inside and folder != ".",
        f"{is_work} {is_inside} {is_read} {bool(known)}": 1,
        f"{role} {is_inside} {is_read}": 1,
    }
