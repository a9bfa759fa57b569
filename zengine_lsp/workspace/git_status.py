"""Which files differ from their repository's last commit."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.workspace.ignoring import repository_of
from zengine_lsp.workspace.launching import find_program

# A repository's own settings could name a program as its monitor, and a lock would get in the way.
_SETTINGS = ("--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", "-uall", "--")


def changed_among(
    paths: Sequence[Path], folder: Path, environment: Mapping[str, str], seconds: float
) -> set[Path]:
    """Blocking. Of those below the folder; and none where git cannot say within the time."""
    git, top = find_program("git", environment.get("PATH", "")), repository_of(folder)
    names = [str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)]
    if git is None or top is None or not names:
        return set()
    try:
        result = subprocess.run(
            [git, *_SETTINGS, *_STATUS, *names],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return {top / os.fsdecode(entry[3:]) for entry in result.stdout.split(b"\0") if entry}
