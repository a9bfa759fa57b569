"""The files that differ from a repository's last commit."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import anyio

from zengine_lsp.workspace.ignoring import repository_of
from zengine_lsp.workspace.launching import find_program

# A repository's own settings could name a program as its monitor, and a lock would get in the way.
_STATUS = ("--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain", "-z")
_OPTIONS = ("--no-renames", "--ignore-submodules", "--untracked-files=all", "--", ".")


async def changed_files(folder: Path, environment: Mapping[str, str]) -> list[Path]:
    """Those below the folder, without deleted ones. None where git cannot say."""
    git, top = find_program("git", environment.get("PATH", "")), repository_of(folder)
    if git is None or top is None:
        return []
    try:
        result = await anyio.run_process(
            [git, *_STATUS, *_OPTIONS],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            check=False,
        )
    except OSError:
        return []
    entries = filter(None, result.stdout.split(b"\0"))
    return [top / os.fsdecode(entry[3:]) for entry in entries if b"D" not in entry[:2]]
