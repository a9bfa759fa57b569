"""Finds programs: one by its name, the shell for commands, and the user's login shell."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

PRINT_FOLDER = "pwd -W" if sys.platform == "win32" else "pwd -P"
"""The shell command that prints the current folder as Python spells it, and not as `/c/src`."""

_NO_LOGIN = ("nologin", "false")


def find_program(name: str, search_path: str) -> str | None:
    """Look for a program on the search path, or at `name` if that has a folder in it.

    The current folder and relative entries are passed over, as a project could supply the program.
    """
    if os.path.dirname(name):  # noqa: PTH120
        places = [name]
    else:
        places = [
            str(Path(each, name)) for each in filter(os.path.isabs, search_path.split(os.pathsep))
        ]
    endings = [""]
    if sys.platform == "win32":
        known = os.environ.get("PATHEXT", ".com;.exe;.bat;.cmd").lower().split(";")
        endings = [""] if Path(name).suffix.lower() in filter(None, known) else known
    # Given a bare name, `which` would try the current folder first on Windows.
    found = (shutil.which(place + ending) for place in places for ending in endings)
    return next(filter(None, found), None)


def find_shell(environment: Mapping[str, str]) -> str | None:
    """bash, or else sh. On Windows it is Git's bash: the one in System32 runs inside WSL."""
    if sys.platform == "win32":
        return find_git_bash(environment)
    search_path = environment.get("PATH", "") + os.pathsep + os.defpath
    return find_program("bash", search_path) or find_program("sh", search_path)


def find_git_bash(environment: Mapping[str, str]) -> str | None:
    """Git for Windows puts only its `cmd` folder on PATH, so its bash is found from there."""
    places = (folder / "bin" / "bash.exe" for folder in _git_folders(environment))
    return next((str(place) for place in places if place.is_absolute() and place.is_file()), None)


def _git_folders(environment: Mapping[str, str]) -> Iterator[Path]:
    if git := find_program("git.exe", environment.get("PATH", "")):
        yield from Path(git).parents[1:3]
    for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)"):
        yield Path(environment.get(variable, ""), "Git")
    yield Path(environment.get("LOCALAPPDATA", ""), "Programs", "Git")
    yield Path(environment.get("USERPROFILE", ""), "scoop", "apps", "git", "current")


def find_login_shell(environment: Mapping[str, str]) -> str | None:
    """None on Windows, whose programs all get the user's environment, and for a service account."""
    if sys.platform == "win32":
        return None
    import pwd

    try:
        program = environment.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        return None
    return None if Path(program).name in _NO_LOGIN else program


def python_command(module: str) -> list[str]:
    """The arguments that run `main` of one of our modules, and no code of the user's project."""
    package_parent = str(Path(__file__).parents[2])
    code = f"import sys; sys.path.append({package_parent!r}); from {module} import main; main()"
    return [sys.executable, "-E", "-P", "-c", code]
