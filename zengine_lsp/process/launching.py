"""How a shell is started for one command: its program, its script and its environment."""

import os
import shlex
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from zengine_lsp.process.keeper import Request
from zengine_lsp.system.programs import find_program
from zengine_lsp.workspace.errors import WorkspaceError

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
) -> Iterator[Request]:
    """The command goes in through a scratch file, since the length of an argument is limited."""
    if "\0" in command:
        raise WorkspaceError("The command holds a null character. Write it as an escape.")
    search_path = environment.get("PATH", "") + os.pathsep + os.defpath
    bash = find_program("bash", search_path)
    program = bash or find_program("sh", search_path)
    if program is None:
        raise WorkspaceError("Neither bash nor sh was found. Install bash and put it on PATH.")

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
        script = _script(shlex.quote(scratch), is_bash=bash is not None)
        variables = {**environment, **UNATTENDED, "PWD": str(folder)}
        arguments = [program, "-c", script, Path(program).name]
        yield arguments, str(folder), variables, scratch, awaits_all


def _scratch_folder(stack: ExitStack) -> Path:
    """A folder that a sandbox closes, or a sandboxed job could rewrite a hook before it is read."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"zengine-commands-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_mode == stat.S_IFDIR | 0o700 and found.st_uid == os.getuid():
            return folder.resolve()
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="zengine-"))).resolve()


def _script(scratch: str, is_bash: bool) -> str:
    """Runs the command in `scratch`, and leaves there the folder that it ended in.

    The folder is reported twice over, as the command may call `exit`, or set a trap of its own.
    """
    load = f"$(<{scratch})" if is_bash else f"$(command -p cat {scratch})"
    report = f"{{ zengine_status=$?; set +x; command pwd -P >|{scratch} || :; }} 2>/dev/null"
    return (
        f"zengine_command={load}; : >|{scratch}; trap {shlex.quote(report)} EXIT; "
        f'eval "$zengine_command"; {report}; exit "$zengine_status"'
    )
