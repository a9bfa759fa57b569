"""The environment of the user's login shell, which an editor that was started from a dock lacks.

It is read as a desktop builds it: a login shell, and below that an interactive one. So both
`.profile` and `.bashrc` count, also where the first does not read the second.
"""

import os
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import aclosing
from itertools import takewhile
from pathlib import Path

import anyio

from zengine_lsp.process.jobs import Spawn
from zengine_lsp.process.launching import UNATTENDED
from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.system.processes import MARK_VARIABLE
from zengine_lsp.system.programs import find_login_shell
from zengine_lsp.workspace.errors import WorkspaceError

MARKER = "ZENGINE_READING_PROFILE"

_SECONDS = 10
# A profile that starts tmux first asks whether it is inside one. No server has this socket.
_WHILE_READING = {MARKER: "1", "TMUX": os.devnull}
_OF_THAT_SHELL_ONLY = frozenset(
    {*_WHILE_READING, *UNATTENDED, "_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "GPG_TTY"}
    | {"PS1", "PS2", "PS4", "PROMPT_COMMAND", MARK_VARIABLE}
)
# With these, or with an exported function, a command would not do what the permission rules read.
_CHANGES_BASH = ("BASH", "SHELLOPTS", "GLOBIGNORE", "POSIXLY_CORRECT")
_SYSTEM_FOLDERS = frozenset(
    f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in ("bin", "sbin")
)


class LoginShell:
    """Reads the profile once, in the background."""

    def __init__(self, own: Mapping[str, str], spawn: Spawn, seconds: float = _SECONDS) -> None:
        self.variables = own
        """The process's own environment, and once it has been read, what the profile adds."""
        self.profile: Mapping[str, str] = {}
        """As the login shell has them, also those for which `variables` keeps its own value."""
        self.problem: str | None = None
        """Why not all of the profile was read, worded for the user."""
        self._spawn = spawn
        self._seconds = seconds
        self._over: anyio.Event | None = None

    def start(self) -> anyio.Event:
        if self._over is None:
            over = self._over = anyio.Event()
            self._spawn(lambda: self._read(over))
        return self._over

    async def wait(self) -> None:
        """Wait until the profile has been read, or its time is up."""
        if not (over := self.start()).is_set():
            await over.wait()

    async def _read(self, over: anyio.Event) -> None:
        try:
            if program := find_login_shell(self.variables):
                await self._ask(program)
        except (OSError, WorkspaceError) as error:
            self.problem = _problem(f"could not be read ({error})")
        finally:
            over.set()

    async def _ask(self, program: str) -> None:
        # The answers go to files, so nothing that a profile prints can be taken for a variable.
        with tempfile.TemporaryDirectory(prefix="zengine-login-") as folder:
            login, interactive = Path(folder, "login"), Path(folder, "interactive")
            # Not in the project, whose files a profile's hooks for direnv or nvm would act on.
            shell = Shell(FixedSetup(Path(os.sep), {**self.variables, **_WHILE_READING}))
            async with aclosing(shell):
                result = await shell.run(_line(program, login, interactive), self._seconds)
            whole = _variables_in(interactive)
            self.profile = whole or _variables_in(login)
        self.variables = _merged(self.variables, self.profile)
        if not whole and result.timed_out:
            self.problem = _problem(f"took more than {self._seconds:g} s in {program}")
        elif not whole:
            self.problem = _problem(f"did not run to its end in {program}")


def _merged(own: Mapping[str, str], login: Mapping[str, str]) -> dict[str, str]:
    """`own` with what `login` adds. It loses no variable and no folder of a search path."""
    added = {
        name: value
        for name, value in login.items()
        if name not in _OF_THAT_SHELL_ONLY and not name.startswith(_CHANGES_BASH)
    }
    variables = {**added, **own}
    for name in added:
        if name == "PATH" or (name in own and name.endswith(("PATH", "_DIRS"))):
            variables[name] = _search_path(own.get(name, ""), added[name])
    return variables


def _search_path(own: str, login: str) -> str:
    """Merge two search paths: an activated venv first, then the profile's, then the system's.

    Its relative folders are left out, as they would let a project supply any program.
    """
    folders = own.split(os.pathsep) if own else []
    theirs = [folder for folder in login.split(os.pathsep) if os.path.isabs(folder)]  # noqa: PTH117
    if set(theirs) <= set(folders):
        return own
    leading = list(takewhile(lambda folder: folder not in ("/usr/bin", "/bin"), folders))
    while leading and leading[-1] in _SYSTEM_FOLDERS:
        leading.pop()
    return os.pathsep.join(dict.fromkeys([*leading, *theirs, *folders]))


def _line(program: str, login: Path, interactive: Path) -> str:
    """The command that saves both environments. Its quoted parts work in sh, bash, zsh and fish."""

    def save_to(path: Path) -> str:
        return f"/usr/bin/env -0 > {shlex.quote(str(path))}"

    inner = shlex.join([program, "-i", "-c", save_to(interactive)])
    outer = shlex.join([program, "-l", "-c", f"{save_to(login)}; exec {inner}"])
    # A profile may stop early on a dumb terminal. Where the login shell fails, the other may not.
    return f"export TERM=xterm; {outer}; test -e {shlex.quote(str(login))} || {inner}"


def _variables_in(path: Path) -> dict[str, str]:
    entries = os.fsdecode(path.read_bytes()).split("\0")[:-1] if path.exists() else []
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs if name}


def _problem(what: str) -> str:
    return (
        f"Your shell's profile {what}, so commands may not find the programs that it adds. "
        f"Have it skip what waits or exits when {MARKER} is set, then restart Z Engine."
    )
