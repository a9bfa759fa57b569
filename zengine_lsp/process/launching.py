"""How a shell is started for one command: its program, its script and its environment."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from zengine_lsp.process.supervisor.program import CommandRequest
from zengine_lsp.system.files import own_folder
from zengine_lsp.system.programs import PRINT_FOLDER, find_program, find_shell
from zengine_lsp.workspace.errors import WorkspaceError

SHELL_VARIABLE = "ZENGINE_SHELL"
"""Names the shell to use. The `shell.program` setting reaches commands and hooks through it."""

UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GH_PAGER": "cat",
    "MANPAGER": "cat",
    "SYSTEMD_PAGER": "cat",
    "AWS_PAGER": "",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_SEQUENCE_EDITOR": "true",
    "GH_EDITOR": "true",
    "HGEDITOR": "true",
    "JJ_EDITOR": "true",
    "KUBE_EDITOR": "true",
    "SVN_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
    # With a search path, `cd` could go elsewhere than the permission rules worked out.
    "CDPATH": "",
}


@contextmanager
def shell_request(
    command: str, folder: Path, environment: Mapping[str, str], awaits_all: bool
) -> Iterator[CommandRequest]:
    """The command goes in through a scratch file, since the length of an argument is limited."""
    if "\0" in command:
        raise WorkspaceError("The command holds a null character. Write it as an escape.")
    program = _shell_program(environment)
    with ExitStack() as stack:
        try:
            descriptor, scratch = tempfile.mkstemp(prefix="command-", dir=_scratch_folder(stack))
            stack.callback(Path(scratch).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as file:
                file.write(command.encode("utf-8", "replace"))
        except OSError as error:
            raise WorkspaceError(
                f"The command could not be started: {error}. Free some temporary space."
            ) from error
        script = _script(
            shlex.quote(Path(scratch).as_posix()), is_bash="bash" in Path(program).name
        )
        variables = {**environment, **UNATTENDED, "PWD": str(folder)}
        arguments = [program, "-c", script, Path(program).name]
        yield arguments, str(folder), variables, scratch, awaits_all


def runs_bash(environment: Mapping[str, str]) -> bool:
    """Otherwise commands run in a plain `sh`."""
    return "bash" in Path(_shell_program(environment)).name


def _shell_program(environment: Mapping[str, str]) -> str:
    if not (chosen := environment.get(SHELL_VARIABLE, "").strip()):
        if program := find_shell(environment):
            return program
        raise WorkspaceError(
            "Neither bash nor sh was found. Install bash (on Windows, Git for Windows), "
            "or put its path in the `shell.program` setting."
        )
    written = os.path.expanduser(chosen)  # noqa: PTH111 (Path's raises for an unknown user)
    # Another shell would not run a line as the permission rules read it.
    if not re.fullmatch(r"(bash[-\d.]*|sh|dash)(\.exe)?", Path(written).name, re.IGNORECASE):
        raise WorkspaceError(f"`shell.program` is {chosen}, but it must name bash or sh.")
    program = find_program(written, environment.get("PATH", ""))
    if program is None or not Path(program).is_absolute():
        raise WorkspaceError(
            f"`shell.program` is {chosen}, which was not found. Give its full path."
        )
    return program


def _scratch_folder(stack: ExitStack) -> Path:
    """The sandbox makes it read-only, so a sandboxed job cannot rewrite a waiting command."""
    if folder := own_folder(Path(tempfile.gettempdir(), "zengine-commands")):
        return folder.resolve()
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zengine-"))).resolve()


def _script(scratch: str, is_bash: bool) -> str:
    """Runs the command in `scratch`, and leaves there the folder that it ended in.

    The folder is reported twice over, as the command may call `exit`, or set a trap of its own.
    """
    load = f"$(<{scratch})" if is_bash else f"$(command -p cat {scratch})"
    report = (
        f"{{ zengine_status=$?; set +x; command {PRINT_FOLDER} >|{scratch} || :; }} 2>/dev/null"
    )
    return (
        f"zengine_command={load}; : >|{scratch}; trap {shlex.quote(report)} EXIT; "
        f'eval "$zengine_command"; {report}; exit "$zengine_status"'
    )
