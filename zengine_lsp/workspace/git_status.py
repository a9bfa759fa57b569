"""Which files differ from their repository's last commit."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.workspace.git import run_git
from zengine_lsp.workspace.ignoring import repository_of

_STATUS = ("status", "--porcelain", "-z", "--no-renames", "-uall", "--")


def changed_among(
    paths: Sequence[Path], folder: Path, environment: Mapping[str, str], seconds: float
) -> set[Path]:
    """Blocking. Of those below the folder; and none where git cannot say within the time."""
    top = repository_of(folder)
    names = [str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)]
    if top is None or not names:
        return set()
    listing = run_git([*_STATUS, *names], folder, environment, seconds) or b""
    return {top / os.fsdecode(entry[3:]) for entry in listing.split(b"\0") if entry}
