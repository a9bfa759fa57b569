"""The real sandbox of this system. Its sockets and servers are the tests' own."""

import os
import shlex
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from tests.support.watching import PATIENCE, lay_out, until
from zengine_lsp.process.sandbox import Guarded, Limits, Sandbox, Seatbelt, find_confiner
from zengine_lsp.process.shell import FixedSetup, Shell


@pytest.fixture
def limits(project):
    around = project.parent
    lay_out(around, {"temporary/a": "", "opened/a": "", "outside/a": "", "config/key": "secret"})
    return Limits(
        guarded=Guarded((project,), (around / "config",)),
        temporary=(around / "temporary",),
        writable=(around / "opened",),
        hidden=(around / "config",),
        network=False,
    )


@pytest.fixture
async def shell(project, environment, limits):
    confiner = find_confiner(environment["PATH"])
    assert not isinstance(confiner, str), confiner
    shell = Shell(FixedSetup(project, environment, Sandbox(confiner, limits, auto_allow=True)))
    yield shell
    await shell.aclose()


async def works(shell, command):
    return (await shell.run(command, PATIENCE)).exit_code == 0


def connecting(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return shlex.join([sys.executable, "-c", code])


async def test_writes_go_only_to_the_workspace_and_the_opened_folders(shell, project):
    (project / "link").symlink_to("../outside")
    for folder in (".", "../temporary", "../opened"):
        assert await works(shell, f"echo x > {folder}/new")
        assert (project / folder / "new").read_text() == "x\n"
    for command in ("echo x > ../outside/new", "echo x > link/new", "rm ../outside/a"):
        assert not await works(shell, command)
    assert [path.name for path in (project.parent / "outside").iterdir()] == ["a"]


async def test_a_command_behaves_as_it_does_outside(shell, project):
    result = await shell.run("mkdir sub; cd sub; cat ../../outside/a; echo hi; exit 3", PATIENCE)
    assert (result.output, result.exit_code, result.survivors) == ("hi\n", 3, 0)
    assert shell.cwd == project / "sub"


async def test_the_users_settings_cannot_be_read(shell):
    assert not await works(shell, "cat ../config/key")


async def test_git_commits_but_what_decides_what_runs_later_is_closed(shell, project):
    subprocess.run(["git", "init", "-q", str(project)], check=True)
    lay_out(project, {"a.txt": "a", ".claude/settings.json": "{}"})
    before = sorted(project.iterdir())
    assert await works(shell, "git add . && git -c user.name=A -c user.email=a@a.test commit -m A")
    for command in (
        "echo >> .git/config",
        "touch .git/hooks/pre-commit",
        "mv .git other",
        "echo >> .claude/settings.json",
        "mkdir -p .z-engine && touch .z-engine/settings.toml",
        "rm -rf .mcp.json; echo > .mcp.json",
    ):
        assert not await works(shell, command), command
    assert sorted(project.iterdir()) == before


async def test_the_network_is_off_unless_allowed(shell, limits):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = connecting("AF_INET", server.getsockname())
        assert not await works(shell, command)
        shell._setup.sandbox = replace(shell.sandbox, limits=replace(limits, network=True))
        assert await works(shell, command)


async def test_a_unix_socket_is_closed_unless_its_folder_is_opened(shell, limits):
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory() as made, socket.socket(socket.AF_UNIX) as server:
        folder = Path(made).resolve()
        server.bind(str(folder / "socket"))
        server.listen()
        command = connecting("AF_UNIX", str(folder / "socket"))
        assert not await works(shell, command)
        shell._setup.sandbox = replace(shell.sandbox, limits=replace(limits, writable=(folder,)))
        assert await works(shell, command)


async def test_what_a_command_leaves_running_is_ended(shell, project):
    marker = f"600.{os.getpid()}"
    result = await shell.run(f"(sleep {marker} &); sleep {marker}", 0.5)
    assert result.timed_out
    assert await works(shell, f"sleep {marker} &")

    def sleeping():
        found = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
        return ["sleep", marker] in found

    await until(lambda: not sleeping())


def test_the_macos_profile_closes_after_it_opens(limits, project):
    """In a profile the last rule that matches decides."""
    (project / ".claude").mkdir()
    profile = Seatbelt().prefix(limits, Path("/scratch/command"))[-1].splitlines()
    opening = profile.index(f'(allow file-write* (subpath "{project}"))')
    assert profile.index(f'(deny file-write* (subpath "{project}/.claude"))') > opening
    assert "(deny file-write*)" in profile[0]
    assert "(deny network*)" in profile
