"""Whether one of the user's servers would run a project's code, as it starts in that folder."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from zengine_lsp.config.project.programs import has_script_suffix

_PACKAGE_RUNNERS = frozenset({"npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx"})
_RUNNER_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs", "bunfig.toml")
_RUN_IN_THE_PROJECT = frozenset({"uv", "poetry", "pdm", "pipenv", "cargo", "dotnet", "bundle"})
_MANIFESTS = ("pyproject.toml", "Pipfile", ".venv", "Cargo.toml", "Gemfile")


def project_code(words: Sequence[str], folder: Path) -> str | None:
    """The name of a file in `folder` that this command would run, or be steered by.

    A file that the command names by its full path is the user's own choice, and does not count.
    """
    names = (name for name in _candidates(words) if not Path(name).is_absolute())
    return next((name for name in names if os.path.lexists(folder / name)), None)


def imports_from_its_folder(words: Sequence[str]) -> bool:
    """`python -m` and `python -c` look there first for every module."""
    return Path(words[0]).name.startswith("python") and not {"-m", "-c"}.isdisjoint(words[1:3])


def _candidates(words: Sequence[str]) -> Iterator[str]:
    command, *arguments = words
    program = Path(command).stem
    if Path(command).name != command:
        yield command
    yield from filter(has_script_suffix, arguments)
    for option, module in pairwise(arguments):
        if option == "-m":
            package = module.partition(".")[0]
            yield from (package, f"{package}.py")
    if program in _PACKAGE_RUNNERS:
        yield from _RUNNER_SETTINGS
        for word in (each for each in arguments if each[:1] not in "-./"):
            package = word[0] + word[1:].partition("@")[0]
            yield from (f"node_modules/{package}", f"node_modules/.bin/{package}")
    elif program == "uvx":
        yield "uv.toml"
    elif program in _RUN_IN_THE_PROJECT and not {"--directory", "--project"} & set(arguments):
        yield from _MANIFESTS
