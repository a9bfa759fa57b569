"""What this system offers, and where it keeps things."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

SANDBOX_PROGRAM = {"linux": "bubblewrap", "darwin": "sandbox-exec"}.get(sys.platform)

WATCHES_WHOLE_TREES = sys.platform in ("darwin", "win32")
"""Whether one watch reports changes at any depth. Elsewhere each folder costs a watch."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def temporary_folders(environment: Mapping[str, str]) -> list[str]:
    """Where programs put temporary files. macOS gives each user a folder, and has `/tmp` too."""
    return [environment.get("TMPDIR") or "/tmp", *(["/tmp"] if sys.platform == "darwin" else [])]


def neovim_data_folder(environment: Mapping[str, str]) -> Path:
    """Neovim's `stdpath("data")`, which follows XDG on macOS too."""
    name = environment.get("NVIM_APPNAME") or "nvim"
    base = Path.home() / ".local" / "share"
    if sys.platform == "win32":
        name += "-data"
        base = Path(environment.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    return Path(environment.get("XDG_DATA_HOME") or base) / name
