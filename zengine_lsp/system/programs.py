"""Finds and starts programs."""

import os
import shutil
import sys
from pathlib import Path


def find_program(name: str, search_path: str) -> str | None:
    """Relative entries of the path are passed over: they would let a project supply the program."""
    folders = filter(os.path.isabs, search_path.split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(folders))


def python_command(module: str) -> list[str]:
    """The arguments that run `main` of one of our modules, and no code of the user's project."""
    package_parent = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({package_parent!r}); from {module} import main; main()"
    return [sys.executable, "-E", "-P", "-c", code]
