"""The conversation in a real tmux, which wraps its rows anew when a window narrows."""

import shlex
import subprocess
import time

import pytest

from tests.support.environment import ZENGINE
from tests.support.model_server import ScriptedModel, reply
from tests.support.terminal import ARMED
from tests.support.watching import PATIENCE, plan, write
from zengine_lsp.cli.conversation.resizing import rewraps


class Tmux:
    def __init__(self, folder, environment):
        self._options = {"cwd": folder, "env": environment, "text": True}

    def run(self, *arguments):
        # A relative name, as the path of a socket must be short.
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "../tmux", *arguments]
        return subprocess.check_output(command, **self._options)

    def see(self, *texts):
        """Returns the scrollback and the screen."""
        deadline = time.monotonic() + PATIENCE
        while True:
            shown = self.run("capture-pane", "-p", "-S", "-")
            if all(text in shown for text in texts):
                return shown
            assert time.monotonic() < deadline, shown
            time.sleep(0.05)


@pytest.fixture
def tmux(project, environment):
    steps = plan(f"Write {'it ' * 30}out :: Write")
    first = reply(steps, write("a.txt", "word " * 28), text="The last words before the card.")
    with ScriptedModel([first]) as model:
        tmux = Tmux(project, environment | model.environment() | {"SHELL": "/bin/sh"})
        tmux.run("new-session", "-d", "-x", "160", "-y", "40", "bash", "--norc")
        try:
            yield tmux
        finally:
            tmux.run("kill-server")


def test_narrowing_the_window_leaves_no_copy_of_a_card_and_takes_no_other_row(tmux):
    editor = r"printf 'The text of %s editor\r' the; read line; false"
    tmux.run("send-keys", shlex.join(["env", f"EDITOR={editor}", *ZENGINE, "Write it"]), "Enter")
    tmux.see("Write a.txt?", ARMED)
    tmux.run("resize-window", "-x", "70")
    shown = tmux.see("it \N{HORIZONTAL ELLIPSIS}", ARMED)
    assert "The last words before the card.\n\nPlan\n" in shown
    assert (shown.count("Plan\n"), shown.count("Write a.txt?")) == (1, 1)

    tmux.run("send-keys", "C-z")
    tmux.see("Stopped")
    tmux.run("resize-window", "-x", "40")
    tmux.run("send-keys", "clear; seq 100 120; fg", "Enter")
    assert "\n119\n120\n" in tmux.see("Write a.txt?", ARMED)

    tmux.run("send-keys", "Escape")
    tmux.see("The text of the editor")
    tmux.run("resize-window", "-x", "60")
    tmux.run("send-keys", "Enter")
    assert "The text of the editor" in tmux.see("The turn is paused")


@pytest.mark.parametrize(
    "environment", [{"TERM": "linux"}, {"TERM": "xterm", "XTERM_VERSION": "1", "TMUX": "inherited"}]
)
def test_no_further_row_is_erased_in_a_terminal_that_may_cut_its_rows(environment):
    assert not rewraps(environment)
