"""Finds out whether a repository would have git's read-only commands start a program.

Git itself is asked, so that included files, `.git` files and linked worktrees count as they do
for the command. The user's own settings are theirs, and are not held against the repository.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from zengine_lsp.workspace.git import run_git
from zengine_lsp.workspace.ignoring import repository_of

_PROGRAM_KEY = re.compile(
    r"""filter\..*\.(clean|smudge|process) | diff\.external | diff\..*\.(command|textconv)
    | merge\..*\.driver | gpg\.(.*\.)?program | hook\..*\.command | alias\.whatchanged
    | core\.(pager|alternaterefscommand) | lfs\.(extension|customtransfer)\..*
    # A partial clone fetches what it lacks, through whatever its settings name.
    | extensions\.partialclone | remote\..*\.(promisor|partialclonefilter)""",
    re.VERBOSE | re.DOTALL,
)
_SWITCH_OR_PROGRAM_KEY = re.compile(r"core\.fsmonitor|pager\..*")
_OFF = ("", "false", "no", "off", "0")
_ON = ("true", "yes", "on", "1")
_INDEX_HOOK = "post-index-change"
"""The one hook that looking can start, since `git status` refreshes the index."""
_MOST_REPOSITORIES = 20
_SUBMODULE_MODE = b"160000 "


def program_risk(
    folder: Path, trusted_roots: Sequence[Path], environment: Mapping[str, str]
) -> str | None:
    """Blocking. Why git could start a program in `folder`, as a clause, or None if it cannot.

    Trust covers a project's own repository, and no other that was put inside it.
    """
    first = repository_of(Path(os.path.realpath(folder)))
    if first is None or first in map(repository_of, trusted_roots):
        return None
    tops = [first]
    for top in tops:
        if len(tops) > _MOST_REPOSITORIES:
            return f"the repository {first} has too many submodules to check"
        try:
            if risk := next(_risks(top, environment), None):
                return f"the repository {top} {risk}"
            tops += [each for each in _submodules(top, environment) if each not in tops]
        except _UnansweredError:
            return f"the settings of the repository {top} could not be checked"
    return None


class _UnansweredError(Exception):
    """Git is missing, failed or took too long."""


def _ask(question: str, top: Path, environment: Mapping[str, str]) -> bytes:
    answer = run_git(question.split(), top, environment)
    if answer is None:
        raise _UnansweredError
    return answer


def _path(question: str, top: Path, environment: Mapping[str, str]) -> Path:
    return top / os.fsdecode(_ask(f"rev-parse {question}", top, environment)).removesuffix("\n")


def _risks(top: Path, environment: Mapping[str, str]) -> Iterator[str]:
    if _path("--show-toplevel", top, environment).resolve() != top:
        yield "keeps its files in another folder, so it could not be checked"
    fields = os.fsdecode(_ask("config --list --show-scope -z", top, environment)).split("\0")
    hook_folders = [_path("--git-common-dir", top, environment) / "hooks"]
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if key == "core.hookspath":
            hook_folders.append(top / os.path.expanduser(value))  # noqa: PTH111
        if scope in ("local", "worktree") and _starts_program(key, value if has_value else "true"):
            yield f"sets {key[:80]!r}, which can make git run a program"
    if any(os.path.lexists(folder / _INDEX_HOOK) for folder in hook_folders):
        yield f"has a {_INDEX_HOOK} hook, which git would run"


def _starts_program(key: str, value: str) -> bool:
    if _SWITCH_OR_PROGRAM_KEY.fullmatch(key):
        return value.lower() not in (*_OFF, *_ON)
    match key:
        case "core.hookspath":
            return value.startswith("%(")
        # These two take git into submodules that only the history lists.
        case "diff.submodule":
            return value == "diff"
        case "status.submodulesummary":
            return value.lower() not in _OFF
    return _PROGRAM_KEY.fullmatch(key) is not None


def _submodules(top: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    """Those that are checked out. `git status` runs in each, under that one's own settings."""
    try:
        status = _path("--git-path index", top, environment).stat()
    except OSError:
        return
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    for name in _gitlinks(top, version, tuple(environment.items())):
        if os.path.lexists(top / name / ".git"):
            yield Path(os.path.realpath(top / name))


@lru_cache(maxsize=2 * _MOST_REPOSITORIES)
def _gitlinks(top: Path, _version: object, environment: tuple[tuple[str, str], ...]) -> list[str]:
    """Listing a large index is slow, so it is done once for each version of that file."""
    entries = _ask("ls-files --stage -z", top, dict(environment)).split(b"\0")
    links = (entry for entry in entries if entry.startswith(_SUBMODULE_MODE))
    return [os.fsdecode(entry.partition(b"\t")[2]) for entry in links]
