"""What only git's own settings and index say about ignored files, and where those are kept."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from zengine_lsp.config.storage import read_small_file
from zengine_lsp.system.git import run_git


def global_ignore_file(folder: Path) -> Path:
    """Blocking. The user's own ignore file for the repository at `folder`. It may not exist."""
    own, shared = _user_files(os.environ)
    files = (own, shared, common_folder(folder) / "config")
    return _named_file(folder, tuple(map(_version, files))) or shared.with_name("ignore")


def settings_version(repository: Path, environment: Mapping[str, str]) -> object | None:
    """A value that changes whenever git's settings there do, or None if only git can tell."""
    own, common = own_git_folder(repository), common_folder(repository)
    if not ((common / "objects").is_dir() and (common / "refs").is_dir()):
        return None
    try:
        files = (common / "config", own / "config.worktree", own / "HEAD")
        texts = tuple(read_small_file(path) or b"" for path in files)
    except OSError:
        return None
    if any(b"[include" in text.lower() for text in texts):
        return None
    return own.resolve(), common.resolve(), texts, *map(_version, _user_files(environment))


def common_folder(repository: Path) -> Path:
    """The `.git` that a linked worktree shares with the others, or a submodule's own."""
    folder = own_git_folder(repository)
    return folder / _first_line(folder / "commondir").strip()


def tracked_but_ignored(folder: Path) -> list[Path]:
    """Blocking. Git ignores no file that it tracks, whatever pattern names it."""
    question = ["ls-files", "--cached", "--ignored", "--exclude-standard", "-z"]
    names = os.fsdecode(run_git(question, folder, os.environ) or b"").split("\0")
    paths = (folder / name for name in dict.fromkeys(names) if name)
    # A folder on the way may have become a link since, and links to folders are not followed.
    real = folder.resolve()
    return [
        path
        for path in paths
        if path.is_file() and path.parent.resolve() == real / path.parent.relative_to(folder)
    ]


@lru_cache(maxsize=256)
def _named_file(folder: Path, _versions: object) -> Path | None:
    """Git is asked once for each version of its settings files."""
    named = run_git(["config", "--path", "--get", "core.excludesFile"], folder, os.environ)
    return folder / os.fsdecode(named).removesuffix("\n") if named else None


def own_git_folder(repository: Path) -> Path:
    named = _first_line(repository / ".git").removeprefix("gitdir:").strip()
    return repository / (named or ".git")


def _user_files(environment: Mapping[str, str]) -> tuple[Path, Path]:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's can raise)
    own = Path(environment.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig")
    return own, Path(environment.get("XDG_CONFIG_HOME") or home / ".config", "git", "config")


def _version(path: Path) -> tuple[Path, int, int]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return path, 0, 0
    return path, status.st_mtime_ns, status.st_size


def _first_line(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return os.fsdecode(file.readline(4096)).replace("\0", "")
    except OSError:
        return ""
