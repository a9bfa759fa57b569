"""The real sandbox of this system. Its sockets and servers are the tests' own."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.watching import PATIENCE, lay_out, until
from zengine_lsp.process.confinement.confiners import Seatbelt
from zengine_lsp.process.confinement.guarded import Guarded
from zengine_lsp.process.confinement.limits import Limits, ReadOnly
from zengine_lsp.process.confinement.loopback import Loopback
from zengine_lsp.process.confinement.self_test import find_confiner
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.protocol.copying import replace


@pytest.fixture
def limits(project, environment):
    around = project.parent
    lay_out(around, {"temporary/a": "", "opened/a": "", "outside/a": "", "config/key": "secret"})
    return Limits(
        guarded=Guarded((project,), (around / "config",), environment),
        temporary=(around / "temporary",),
        writable=(around / "opened",),
        hidden=(around / "config",),
        network=False,
    )


@pytest.fixture
async def shell(project, environment, limits):
    confiner = find_confiner(environment["PATH"])
    assert not isinstance(confiner, str), confiner
    loopback = Loopback()
    shell = Shell(FixedSetup(project, environment, Sandbox(confiner, limits, loopback)))
    yield shell
    await shell.aclose()
    loopback.close()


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
    assert await works(shell, f"touch new && {GIT} stash -u && git stash pop && rm new")
    for command in (
        "echo >> .git/config",
        "touch .git/hooks/pre-commit",
        "mv .git other",
        "echo ../other > .git/commondir",
        "mkdir -p .git/modules/planted",
        "mkdir -p .vscode && touch .vscode/tasks.json",
        "echo >> .claude/settings.json",
        "mkdir -p .z-engine && touch .z-engine/settings.toml",
        "rm -rf .mcp.json; echo > .mcp.json",
    ):
        assert not await works(shell, command), command
    assert sorted(project.iterdir()) == before


GIT = "git -c user.name=A -c user.email=a@a.test"


def set_up(folder, line):
    subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True)


async def test_hooks_are_closed_wherever_the_repository_keeps_them(shell, project):
    lay_out(project, {"tools/hooks/a": "", "linked.sh": "", "shared.cfg": "", ".husky/a": ""})
    set_up(project, "git init && ln -s ../../linked.sh .git/hooks/pre-push && git init inner")
    set_up(project, "git config core.hooksPath tools/hooks; git config include.path ../shared.cfg")
    for command in (
        "touch tools/hooks/pre-commit",
        "mv tools moved",
        "echo >> linked.sh",
        "echo >> shared.cfg",
        "touch .husky/pre-commit",
        "echo >> inner/.git/config",
    ):
        assert not await works(shell, command), command
    assert await works(shell, "touch tools/other inner/other")


async def test_a_new_repository_is_blocked_only_if_it_could_start_a_program(shell, project):
    assert await works(shell, f"git init && git init plain && {GIT} commit --allow-empty -m A")
    inner = f"git init b && {GIT} -C b commit --allow-empty -m A && git add b"
    planting = "git -C b config core.fsmonitor ./x; git init c; touch c/.git/hooks/pre-commit"
    linked = "git init d; mv d/.git d/real; ln -s real d/.git; touch d/real/hooks/pre-commit"
    remote = "git -C b remote add origin 'a \"b\\'"
    result = await shell.run(f"{inner}; {remote}; {planting}; {linked}", PATIENCE)
    assert result.output.count("was renamed") == 3
    kept = [name for name in (".", "plain", "b", "c", "d") if (project / name / ".git").exists()]
    assert kept == [".", "plain", "b", "c"]
    assert not (project / "c/.git/hooks/pre-commit").exists()
    asking = "cd b; git config core.fsmonitor; git config remote.origin.url; git log --format=%s"
    assert (await shell.run(asking, PATIENCE)).output == 'a "b\\\nA\n'


async def test_without_a_monitor_what_was_planted_is_renamed(shell, project):
    confiner = replace(shell.sandbox.confiner, has_monitor=False)
    shell = shell.within(replace(shell.sandbox, confiner=confiner))
    set_up(project, "git init && git config core.hooksPath tools && git config include.path ../c")
    names = (".envrc", "lefthook-local.yml", "a.code-workspace", "opencode.json", "c")
    result = await shell.run(f"touch plain {' '.join(names)}; mkdir tools; touch tools/a", PATIENCE)
    assert result.output.count("was renamed") == len(names) + 1
    left = {path.name for path in project.iterdir()}
    assert left == {".git", "plain", *(f"{name}-blocked" for name in (*names, "tools"))}


async def test_what_the_user_makes_while_a_job_runs_stays_usable(shell, project):
    with tempfile.TemporaryDirectory() as scratch:
        async with shell.sandbox.prefix(Path(scratch), print, is_job=True):
            set_up(project, f"touch .envrc; git init; {GIT} commit --allow-empty -m A")
            set_up(project, "git config alias.st status; touch .git/hooks/pre-commit")
    assert (project / ".envrc").exists()
    assert (project / ".git/hooks/pre-commit").exists()
    assert await works(shell, "git st")


@pytest.mark.parametrize("is_job", [False, True])
async def test_nothing_can_be_planted_at_any_depth(shell, project, is_job):
    lay_out(project, {"a/b/.envrc": "mine", "a/old/.vscode/x": "", "a/plain": ""})
    set_up(project, "git init && git config core.hooksPath tools && git init a/b/nested")
    before = sorted(project.rglob("*"))
    attempts = (
        "echo x > .envrc",
        "cd a && echo x > .envrc",
        "echo x > a/b/.envrc",
        "mv a/plain a/b/.envrc",
        "ln -s plain a/.nvim.lua",
        "ln a/b/.envrc a/twin",
        "ln -s $PWD/a/.exrc ../temporary/link && echo x > ../temporary/link",
        "mkdir -p a/b/.vscode",
        "mkdir tools",
        "git init a/b",
        "touch a/b/nested/.git/hooks/pre-commit",
        "git -C a/b/nested config core.fsmonitor x",
        "mkdir -p node_modules/p && touch node_modules/p/.envrc && mv node_modules/p a/p",
    )
    script = "\n".join(f"({it}) 2>/dev/null && echo worked: {shlex.quote(it)}" for it in attempts)
    script += "\nrm -r node_modules && mv a/old a/new && mv a/new a/old"
    result = await shell.run_logged(script, PATIENCE, shell.new_log(None), is_job=is_job)
    assert ("worked" in result.output, result.exit_code) == (False, 0)
    assert f"may run what {project}/a/.envrc holds" in result.output
    assert (sorted(project.rglob("*")), (project / "a/b/.envrc").read_text()) == (before, "mine")


async def test_a_linked_worktree_commits_and_leaves_the_main_checkout_alone(shell, project):
    main = project.parent / "outside"
    set_up(main, f"git init && git add . && {GIT} commit -m A && git worktree add -b b {project}")
    assert await works(shell, f"touch b && git add b && {GIT} commit -m B")
    for name in (
        "hooks/pre-commit",
        "config",
        "HEAD",
        "index",
        f"worktrees/{project.name}/commondir",
    ):
        assert not await works(shell, f"echo >> ../outside/.git/{name}"), name
    assert not await works(shell, "echo gitdir: other > .git")
    assert not (main / ".git/commondir").exists()


async def test_a_git_file_cannot_open_another_repository(shell, project):
    set_up(project.parent / "outside", "git init")
    (project / ".git").write_text("gitdir: ../outside/.git")
    assert not await works(shell, "touch ../outside/.git/planted")


async def test_what_is_spared_from_a_veto_opens_nothing_that_the_sandbox_closes(shell, project):
    lay_out(project, {"src/a": "", "build/a": "", ".claude/a": ""})
    spared = (project / "build", project / ".claude", project.parent / "outside")
    shell._setup.sandbox = shell.sandbox.protecting(ReadOnly((project,), spared))
    folders = ("src", "build", ".claude", "../outside")
    assert [it for it in folders if await works(shell, f"echo >> {it}/a")] == ["build"]


async def test_caches_take_writes_that_nothing_outside_will_see(shell, project, limits):
    users, own = project.parent / "outside", project.parent / "own"
    lent = (users,) if find_confiner(os.environ["PATH"], (users,)).has_overlays else ()
    limits = replace(limits, shared_caches=lent, own_caches=own)
    shell._setup.sandbox = replace(shell.sandbox, limits=limits)
    assert await works(shell, "cat ../outside/a && echo planted > ../outside/a") == bool(lent)
    assert await works(shell, 'mkdir -p "$GOCACHE" "$UV_CACHE_DIR" && touch "$GOCACHE/built"')
    assert await works(shell, 'cat "$GOCACHE/built"')
    assert (users / "a").read_text() == ""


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


async def test_a_socket_that_is_opened_later_is_closed_too(shell, limits, project):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        limits = replace(limits, temporary=(Path(folder),))
        shell = shell.within(replace(shell.sandbox, limits=limits))
        own = f"s = socket.socket(socket.AF_UNIX); s.bind('{folder}/own'); s.listen()"
        waiting = "touch started; until test -e go; do sleep 0.01; done"
        outside = connecting("AF_UNIX", f"{folder}/theirs")
        running = asyncio.create_task(shell.run(f"{waiting}; {outside}", PATIENCE))
        await until((project / "started").exists)
        server.bind(f"{folder}/theirs")
        server.listen()
        (project / "go").touch()
        assert "refused to connect" in (await running).output
        code = f"import socket; {own}; socket.socket(socket.AF_UNIX).connect('{folder}/own')"
        assert await works(shell, shlex.join([sys.executable, "-c", code]))


async def test_a_command_runs_once_though_a_socket_goes_as_it_starts(shell, project, monkeypatch):
    kind = type(shell.sandbox.confiner)
    prefix = kind.prefix

    def prefix_then_close(*arguments):
        found = prefix(*arguments)
        Path(folder, "brief").unlink(missing_ok=True)
        return found

    monkeypatch.setattr(kind, "prefix", prefix_then_close)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/brief")
        server.listen()
        result = await shell.run("echo ran | tee -a runs", PATIENCE)
    assert (result.exit_code, result.output) == (0, "ran\n")
    assert (project / "runs").read_text() == "ran\n"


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
