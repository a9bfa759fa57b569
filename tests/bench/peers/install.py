"""Installs the agents and Django's source into a cache folder. Only this part uses the network."""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from tests.support.environment import REPOSITORY

CODEX = "0.177.3"
OPENCODE = "1.19.5"
OPENCODE_PLUGIN = "1.19.3"
AIDER = "0.86.2"
DJANGO = "5.2.20"


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.codex = root / f"codex-{CODEX}"
        self.opencode = root / f"opencode-{OPENCODE}"
        self.opencode_plugin = root / f"opencode-plugin-{OPENCODE_PLUGIN}"
        """opencode fetches this at its start, unless it is there."""
        self.aider = root / f"aider-{AIDER}"
        self.django = root / f"django-{DJANGO}"
        self.zengine = root / "zengine"


def usual_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zengine-bench")


def install(cache: Cache) -> None:
    _once(cache.codex, lambda folder: _from_npm(folder, f"@openai/codex@{CODEX}"))
    _once(cache.opencode, lambda folder: _from_npm(folder, f"opencode-ai@{OPENCODE}"))
    plugin = f"@opencode-ai/plugin@{OPENCODE_PLUGIN}"
    _once(cache.opencode_plugin, lambda folder: _from_npm(folder, plugin))
    _once(cache.aider, _install_aider)
    _once(cache.django, _unpack_django)
    # Z Engine is measured as users have it: from a wheel, without the packages of the tests.
    _once(cache.zengine, lambda folder: _run(sys.executable, "-m", "venv", folder))
    _pip(cache.zengine, REPOSITORY)


def _once(folder: Path, fill: Callable[[Path], None]) -> None:
    mark = folder.with_name(f"{folder.name}.installed")
    if not mark.exists():
        print(f"Installing {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        mark.touch()


def _from_npm(folder: Path, package: str) -> None:
    _run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", package)


def _install_aider(folder: Path) -> None:
    if sys.version_info >= (3, 13):
        sys.exit(f"aider {AIDER} needs Python 3.11 or 3.12. Make .venv with one of those.")
    _run(sys.executable, "-m", "venv", folder)
    _pip(folder, f"aider-chat=={AIDER}")


def _unpack_django(folder: Path) -> None:
    download = ["download", "--quiet", "--no-deps", "--no-binary", "django", "--dest", folder]
    _run(sys.executable, "-m", "pip", *download, f"django=={DJANGO}")
    (archive,) = folder.iterdir()
    with tarfile.open(archive) as packed:
        packed.extractall(folder.parent, filter="data")
    archive.unlink()


def _pip(environment: Path, requirement: str | Path) -> None:
    _run(environment / "bin/python", "-m", "pip", "install", "--quiet", requirement)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
