"""Runs git for the engine's own purposes, without ever starting a program that git is told of.

A repository's settings, hooks and submodules can all name programs, and an unpacked archive brings
its own. So each is switched off, whether or not the project is trusted.
"""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.system.programs import find_program

_NO_DRIVERS = ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short")
_SUBCOMMANDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("config", "rev-parse", "symbolic-ref", "ls-files", "merge-base"), ()),
    **dict.fromkeys(("worktree", "branch", "bundle", "ls-tree", "cat-file"), ()),
    **dict.fromkeys(("read-tree", "update-index", "update-ref"), ()),
    "status": ("--ignore-submodules=all",),
    **dict.fromkeys(("diff", "diff-tree", "diff-index", "diff-files"), _NO_DRIVERS),
    **dict.fromkeys(("log", "show"), (*_NO_DRIVERS, "--no-show-signature")),
    "grep": ("--no-textconv", "--no-recurse-submodules"),
}
"""Those that may run, each with the options that keep it from drivers and out of submodules."""

_OPTIONS = ("--no-pager", "--no-optional-locks")
_OVERRIDES = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "log.diffMerges": "separate",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
    "status.submoduleSummary": "false",
    **{f"gpg.{kind}program": "" for kind in ("", "openpgp.", "x509.", "ssh.")},
}
_NAMED_OVERRIDES = {
    "filter": {"clean": "", "smudge": "", "process": "", "required": "false"},
    "hook": {"enabled": "false"},
}
"""For the sections in which a repository makes up the names, as in `filter.NAME.clean`."""

# With no protocol allowed, a partial clone cannot fetch a missing object through a program.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
_KEPT_VARIABLE = re.compile(r"(?!GIT_)|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$|GIT_CEILING_")


class GitError(Exception):
    """The message is a clause that says why git gave no answer."""


def run_git(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float = 5
) -> bytes | None:
    """As `git_output`, with None in place of an error."""
    try:
        return git_output(arguments, folder, environment, seconds)
    except GitError:
        return None


def git_output(
    arguments: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    seconds: float,
    standard_input: bytes = b"",
    has_patterns: bool = False,
) -> bytes:
    """Blocking. Raises `GitError` if git is missing, fails or takes longer than `seconds`.

    `arguments` begins with one of the subcommands listed above. Filters are off, so a file that
    needs one, as with Git LFS, is compared as it is on disk. Paths are literal, unless the
    command `has_patterns`.
    """
    subcommand, *rest = arguments
    overrides = dict(_OVERRIDES)
    if subcommand not in ("config", "rev-parse", "symbolic-ref"):
        keys = _run(["config", "--list", "--name-only", "-z"], folder, environment, seconds)
        overrides |= _overrides_for(os.fsdecode(keys).split("\0"))
    if any("=" in key for key in overrides):
        # `-c` cannot spell such a name, so its program could not be switched off.
        raise GitError("the repository has a filter or a hook with `=` in its name")
    settings = [word for key, value in overrides.items() for word in ("-c", f"{key}={value}")]
    words = [*settings, subcommand, *_SUBCOMMANDS[subcommand], *rest]
    literal = () if has_patterns else ("--literal-pathspecs",)
    return _run([*literal, *words], folder, environment, seconds, standard_input)


def _overrides_for(keys: Sequence[str]) -> dict[str, str]:
    return {
        f"{key.rpartition('.')[0]}.{name}": value
        for key in keys
        for name, value in _NAMED_OVERRIDES.get(key.partition(".")[0], {}).items()
    }


def _run(
    words: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    seconds: float,
    standard_input: bytes = b"",
) -> bytes:
    git = find_program("git", environment.get("PATH", ""))
    if git is None:
        raise GitError("git is not installed, or not on PATH")
    kept = {name: value for name, value in environment.items() if _KEPT_VARIABLE.match(name)}
    try:
        result = subprocess.run(
            [git, *_OPTIONS, *words],
            cwd=folder,
            env=kept | _VARIABLES,
            input=standard_input,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except OSError as error:
        raise GitError(f"git cannot be run in {folder}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise GitError("git took too long") from error
    if result.returncode != 0:
        raise GitError(f"git says: {' '.join(result.stderr.decode(errors='replace').split())}")
    return result.stdout
