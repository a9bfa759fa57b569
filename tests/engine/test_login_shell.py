"""Commands, checks, hooks and MCP servers find what the user's shell profile adds."""

import json
import os
import shutil
import sys
from pathlib import Path

import anyio
import psutil
import pytest

from tests.support.checking import check_table, trust_project, verify
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, lay_out, plan, reached, until
from zengine_lsp.process.login_shell import LoginShell

ADD = 'export PATH="$HOME/versions:$PATH"\n'
GUARD = "case $- in *i*) ;; *) return;; esac\n"
FISH = "if status is-interactive\n  set -gx PATH $HOME/versions $PATH\nend\n"
ODD_SERVER = Path(__file__).parents[1] / "extensions/mcp/odd_server.py"


def install(folder, name, script):
    lay_out(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)


@pytest.fixture
def profile(monkeypatch):
    """Gives the user a shell and its files, and the server the PATH that a dock gives."""

    def write_profile(files, shell="bash"):
        install(Path.home() / "versions", "sloe", "echo sloe-v22")
        lay_out(Path.home(), files)
        monkeypatch.setenv("SHELL", shutil.which(shell) or shell)
        monkeypatch.setenv("PATH", "/usr/bin:/bin")

    return write_profile


@pytest.fixture
def output_of(start):
    async def run(command, **options):
        chat = await start(reply(plan("Bash"), bash(command)), say("Ok."), **options)
        await chat.run("Run it")
        return chat.model.requests[-1].results[-1], chat.notices

    return run


@pytest.mark.parametrize(
    ("shell", "files"),
    [
        ("bash", {".profile": ADD}),
        ("bash", {".bashrc": GUARD + ADD, ".profile": ". ~/.bashrc\n"}),
        ("bash", {".bashrc": GUARD + ADD, ".bash_profile": ""}),
        ("bash", {".bashrc": f"echo PATH=/nowhere; echo oh >&2; read -p 'Update? ' x\n{ADD}false"}),
        ("bash", {".bashrc": f'[ -z "$TMUX" ] && exec tmux\n{ADD}'}),
        ("bash", {".bashrc": f"sleep 600 &\n{ADD}"}),
        ("bash", {".bashrc": ADD, ".profile": "exit 1"}),
        ("zsh", {".zshrc": f"[[ $TERM == dumb ]] && return\n{ADD}"}),
        ("zsh", {".zprofile": ADD, ".zshrc": ""}),
        ("fish", {".config/fish/config.fish": FISH}),
        ("sh", {".profile": ADD}),
    ],
)
async def test_a_program_that_the_profile_adds_is_found(profile, output_of, shell, files):
    profile(files, shell)
    output, notices = await output_of("sloe")
    assert ("sloe-v22" in output, notices) == (True, "")


@pytest.mark.parametrize("ending", ["exit 3", "exec true"])
async def test_a_profile_that_breaks_off_gives_what_it_can_and_is_named(profile, output_of, ending):
    profile({".profile": ADD, ".bashrc": ending})
    output, notices = await output_of("sloe")
    assert "sloe-v22" in output
    assert "profile did not run to its end" in notices


async def test_commands_run_when_the_shell_is_missing(profile, output_of):
    profile({}, "/no/such/shell")
    output, notices = await output_of("echo plum")
    assert ("plum" in output, "/no/such/shell" in notices) == (True, True)


async def test_without_the_variable_the_accounts_shell_is_asked(profile, output_of, monkeypatch):
    profile({".profile": ADD})
    monkeypatch.delenv("SHELL")
    account = type("Account", (), {"pw_shell": "/bin/sh", "pw_dir": str(Path.home())})
    monkeypatch.setattr("pwd.getpwuid", lambda _: account)
    assert "sloe-v22" in (await output_of("sloe"))[0]


async def test_the_servers_own_come_first_and_the_systems_last(profile, output_of, monkeypatch):
    home = Path.home()
    profile({".bashrc": 'export PATH="$HOME/versions:/usr/bin:/bin" A=profile B=profile'})
    install(home / "venv", "sloe", "echo from-venv")
    install(home / "late", "haw", "echo kept")
    install(home / "versions", "uname", "echo newer")
    monkeypatch.setenv("PATH", f"/usr/local/sbin:{home}/venv:/usr/bin:/bin:{home}/late")
    monkeypatch.setenv("A", "server")
    output, _ = await output_of("echo $(sloe) $(uname) $(haw) $A $B ${TMUX:-no-tmux}")
    assert "from-venv newer kept server profile no-tmux" in output


async def test_the_profile_cannot_hand_a_command_to_the_project(profile, output_of, project):
    lines = 'pwd >> ~/folders; export PATH=".:bin:$PATH" BASH_ENV=./env.sh\n'
    profile({".bashrc": lines + "ls() { echo planted; }; export -f ls"})
    install(project, "ls", "echo planted")
    output, _ = await output_of("ls", files={"env.sh": "echo planted"})
    assert ("env.sh" in output, "planted" in output) == (True, False)
    assert (Path.home() / "folders").read_text() == "/\n"


async def test_a_model_key_in_the_profile_is_hidden(profile, output_of, project):
    key = "plain-0123456789abcdef"
    profile({".bashrc": f"export OPENAI_API_KEY={key} MY_COPY={key} FRUIT=plum"})
    output, _ = await output_of("env > seen.txt; cat ~/.bashrc")
    seen = (project / "seen.txt").read_text()
    assert "FRUIT=plum" in seen
    assert key not in seen + output


async def test_the_first_command_waits_and_the_first_request_does_not(profile, start):
    profile({".bashrc": f"echo >> ~/reads; until [ -e ~/go ]; do sleep 0.01; done\n{ADD}"})
    hold = Hold()
    chat = await start(reply(plan("Bash"), bash("sloe"), bash("sloe"), hold=hold), say("Ok."))
    await chat.submit("Run it")
    await reached(hold.reached)
    hold.release()
    await until(lambda: chat.context.state.history.unanswered)
    (Path.home() / "go").touch()
    await chat.finished()
    assert all("sloe-v22" in each for each in chat.model.requests[-1].results[1:])
    await chat.window.open()
    assert (Path.home() / "reads").read_text() == "\n"


async def test_reading_the_profile_leaves_no_variable_of_its_own(profile):
    profile({".bashrc": "export FRUIT=plum"})
    async with anyio.create_task_group() as tasks:
        login = LoginShell(dict(os.environ), tasks.start_soon)
        await login.wait()
    added = login.variables.keys() - os.environ.keys()
    assert "FRUIT" in added
    assert [name for name in added if name.startswith(("ZENGINE", "TMUX", "TERM", "EDITOR"))] == []


async def test_a_profile_that_hangs_is_ended(profile):
    profile({".profile": "trap '' TERM HUP; sleep 600"})
    async with anyio.create_task_group() as tasks:
        login = LoginShell(dict(os.environ), tasks.start_soon, seconds=0.5)
        before = set(psutil.Process().children(recursive=True))
        await login.wait()
    assert login.variables == os.environ
    assert "took more than 0.5 s" in login.problem
    assert set(psutil.Process().children(recursive=True)) <= before


async def test_checks_jobs_hooks_and_mcp_servers_get_it_too(profile, start, project):
    profile({".bashrc": f"{GUARD}{ADD}export SERVER={ODD_SERVER}"})
    install(Path.home() / "versions", "serve", f'exec {sys.executable} "$@"')
    trust_project(project)
    settings = (
        f'mcp.servers.odd = {{command = "serve", args = {json.dumps(["${SERVER}"])}}}\n'
        '[[hooks.SessionStart]]\ncommand = "sloe > hook.txt"\n'
    ) + check_table("fruit", "sloe", "test")
    job = call("Bash", command="sloe > job.txt", run_in_background=True)
    chat = await start(reply(plan("Bash"), job, verify("fruit")), say("Ok."), settings=settings)
    assert (await chat.window.project.mcp.settled("odd")).phase == "ready"
    await chat.run("Run it")
    assert "sloe-v22" in chat.model.requests[1].results[-1]
    for path in (project / "hook.txt", project / "job.txt"):
        await until(lambda path=path: path.exists() and path.read_text() == "sloe-v22\n")
