"""`zengine completion`: Tab is pressed in a real bash, zsh and fish, set up as the docs say."""

import os
import pty
import re
import select
import subprocess

import pytest

from tests.support.watching import PATIENCE

SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], 'eval "$(zengine completion bash)"'),
    "zsh": (["zsh", "-f"], 'autoload -U compinit; compinit -u; eval "$(zengine completion zsh)"'),
    "fish": (["fish", "--no-config"], "zengine completion fish | source"),
}
COMPLETED = {
    "doc": "doctor",
    "install neo": "install neovim",
    "run Go --allow": "run Go --allow-late-steps",
    "run --mode acc": "run --mode acceptEdits",
    "run --plan ste": "run --plan steps.zplan",
    "decisions download mul": "decisions download multilingual",
}
_QUERY, _REPLY = b"\x1b[0c", b"\x1b[?1;0c"
"""From version 4.1 on, fish asks the terminal what it is, and waits."""


def read_until(terminal, pattern):
    shown = b""
    while (found := re.search(pattern, shown)) is None:
        assert select.select([terminal], [], [], PATIENCE)[0], shown
        shown += (chunk := os.read(terminal, 4096))
        os.write(terminal, _REPLY * chunk.count(_QUERY))
    return found


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes_commands_options_choices_and_files(name, project, environment, tmp_path):
    (project / "steps.zplan").touch()
    # After the set-up, this takes the place of zengine, and shows the completed line.
    echo = tmp_path / "zengine"
    echo.write_text('#!/bin/sh\necho "<<$*>>"\n')
    echo.chmod(0o755)
    command, set_up = SHELLS[name]
    terminal, inner = pty.openpty()
    streams = {"stdin": inner, "stdout": inner, "stderr": inner}
    variables = environment | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=project, env=variables, preexec_fn=lambda: os.login_tty(0), **streams
    ) as shell:

        def enter(line):
            os.write(terminal, f"{line}\r".encode())
            return read_until(terminal, rb"<<(.*)>>")[1].decode()

        try:
            enter(f'{set_up}; export PATH="{tmp_path}:$PATH"; zengine')
            assert {typed: enter(f"zengine {typed}\t") for typed in COMPLETED} == COMPLETED
        finally:
            shell.kill()
            os.close(terminal)
            os.close(inner)
