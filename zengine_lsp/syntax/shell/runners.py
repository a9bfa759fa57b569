"""Sees through the programs that only find an environment for another: `uv run pytest`."""

import re
from collections.abc import Sequence

from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.variables import is_assignment
from zengine_lsp.syntax.shell.words import Word, texts

_UV_OPTIONS = """--with -w --with-editable --with-requirements --from --python -p --extra --group
    --only-group --no-group --package --project --directory --env-file --index"""
_NODE_OPTIONS = "-p --package -w --workspace --filter --prefix"

# The words that start a runner, and its options that take a value.
_RUNNERS: dict[tuple[str, ...], str] = {
    ("uv", "run"): _UV_OPTIONS,
    ("uv", "tool", "run"): _UV_OPTIONS,
    ("uvx",): _UV_OPTIONS,
    ("pipx", "run"): "--spec --python",
    ("conda", "run"): "-n --name -p --prefix",
    ("bundle", "exec"): "",
    ("rtk", "proxy"): "",
    ("rtk",): "",
    **{(tool, "run"): "" for tool in ("poetry", "pipenv", "pdm", "hatch", "rye")},
    **{(tool,): _NODE_OPTIONS for tool in ("npx", "pnpx", "bunx")},
    **{(tool, "exec"): _NODE_OPTIONS for tool in ("npm", "pnpm", "yarn")},
    **{(tool, "dlx"): _NODE_OPTIONS for tool in ("pnpm", "yarn")},
}
_PLAIN_WRAPPERS = {
    "env": "-u --unset",
    "timeout": "-k -s --kill-after --signal",
    "nice": "-n --adjustment",
    "time": "",
    "nohup": "",
    "command": "",
}


def program_name(text: str) -> str:
    """`.venv/bin/python3.12` is `python`."""
    name = re.split(r"[/\\]", text)[-1].removesuffix(".exe")
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", name)


def run_by_runner(words: Sequence[Word]) -> tuple[Word, ...]:
    """The command that a runner starts. Empty if `words` do not begin with one."""
    start = (program_name(words[0].text), *texts(words[1:3]))
    for runner, valued in _RUNNERS.items():
        if start[: len(runner)] == runner:
            return parse_arguments(words[len(runner) :], valued, in_order=True).operands
    if start[:2] in (("mise", "exec"), ("mise", "x")) and "--" in texts(words):
        return tuple(words[texts(words).index("--") + 1 :])
    if start[0] == "python":
        for index, word in enumerate(words[1:], start=1):
            if word.text == "-m":
                return tuple(words[index + 1 :])
            if not re.fullmatch(r"-[BEIOPSbqsu]+|-[WX].+", word.text):
                break
    return ()


def without_runner(words: Sequence[str]) -> tuple[str, ...]:
    """A command in the one spelling that its variants share, for comparing it with another."""
    rest = tuple(Word(text) for text in words)
    while rest and (inner := _unwrapped(rest)):
        rest = inner
    if not rest:
        return ()
    program, *arguments = texts(rest)
    # A script of the project's own is known by its path, and an installed program by its name.
    if re.search(r"(^|[/\\])(\.?bin|Scripts)[/\\][^/\\]+$|^[^/\\]+$", program):
        program = program_name(program)
    if program in ("npm", "pnpm", "yarn") and arguments[:1] in (["run"], ["run-script"]):
        arguments = arguments[1:] or arguments
    return (program, *arguments)


def _unwrapped(words: tuple[Word, ...]) -> tuple[Word, ...]:
    if is_assignment(words[0].text):
        return words[1:]
    name = program_name(words[0].text)
    if name not in _PLAIN_WRAPPERS:
        return run_by_runner(words)
    operands = parse_arguments(words[1:], _PLAIN_WRAPPERS[name], in_order=True).operands
    return operands[1:] if name == "timeout" else operands
