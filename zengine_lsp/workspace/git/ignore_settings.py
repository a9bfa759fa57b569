"""What only git's own settings and index say about ignored files."""

import os
from functools import lru_cache
from pathlib import Path

from zengine_lsp.workspace.git.running import run_git


def global_ignore_file(folder: Path) -> Path:
    """Blocking. The user's own ignore file for the repository at `folder`. It may not exist."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's can raise)
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git")
    own = Path(os.environ.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig")
    files = (own, settings / "config", common_folder(folder) / "config")
    return _named_file(folder, tuple(map(_version, files))) or settings / "ignore"


def common_folder(repository: Path) -> Path:
    """The `.git` that a linked worktree shares with the others, or a submodule's own."""
    folder = repository / ".git"
    if named := _first_line(folder).removeprefix("gitdir:").strip():
        folder = repository / named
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
