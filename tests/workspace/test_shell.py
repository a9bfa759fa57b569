import asyncio
import os
import shutil
import subprocess
import sys

import anyio
import psutil
import pytest

from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.system.processes import MarkedTree
from zengine_lsp.workspace.errors import WorkspaceError

# Each process writes its id to `ids`: one ignores SIGTERM, one leaves the session, and one also
# drops its environment and is orphaned.
STUBBORN = "sh -c \"trap '' TERM; echo \\$\\$ >> ids; exec sleep 300\""
DETACHED = f"{sys.executable} -c 'import os, sys; os.setsid(); os.execvp(\"sh\", sys.argv[1:])'"
TREE = (
    f": > ids; {STUBBORN} & {DETACHED} {STUBBORN} & (env -i {DETACHED} {STUBBORN} &); "
    'until [ "$(wc -l < ids)" -eq 3 ]; do sleep 0.01; done; echo launched'
)


@pytest.fixture
async def shell(project, environment):
    shell = Shell(
        FixedSetup(project, environment), redact=lambda text: text.replace("hunter2", "[key]")
    )
    yield shell
    await shell.aclose()


def living(project):
    ids = [int(line) for line in (project / "ids").read_text().split()]
    assert ids
    return [process_id for process_id in ids if psutil.pid_exists(process_id)]


async def test_both_streams_and_the_status_come_back(shell):
    result = await shell.run("echo one; echo two >&2; echo hunter2; exit 3", 60)
    assert (result.output, result.exit_code) == ("one\ntwo\n[key]\n", 3)


async def test_a_signal_is_reported_as_shells_do(shell):
    assert (await shell.run("kill -KILL $$", 60)).exit_code == 137


@pytest.mark.parametrize("rest", ["", "; exit 1", "; trap 'echo bye' EXIT", "; set -eCux; false"])
async def test_the_folder_is_kept_and_variables_are_not(shell, project, rest):
    (project / "a b").mkdir()
    await shell.run(f"export KEPT=1; cd 'a b'{rest}", 60)
    assert (await shell.run('echo "$PWD$KEPT"', 60)).output == f"{project}/a b\n"


async def test_a_vanished_folder_gives_way_to_the_root(shell, project):
    await shell.run("mkdir gone; cd gone", 60)
    (project / "gone").rmdir()
    assert shell.cwd == project
    assert (await shell.run("pwd", 60)).output == f"{project}\n"


async def test_there_is_no_input_and_no_terminal(shell):
    result = await shell.run("head -c 40; [ -t 1 ] || echo piped; ps -o tty= -p $$", 60)
    assert result.output.split() in (["piped", "?"], ["piped", "??"])


async def test_git_starts_no_pager_and_no_editor(project, environment):
    shell = Shell(
        FixedSetup(project, environment | {"GIT_PAGER": "sleep 600", "GIT_EDITOR": "sleep 600"})
    )
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty"
    result = await shell.run(f"git init -q; {commit} -m first; git -p log; {commit}", 60)
    await shell.aclose()
    assert "first" in result.output and "empty commit message" in result.output


async def test_the_editors_of_other_programs_do_not_wait_either(project, environment):
    shell = Shell(
        FixedSetup(project, environment | {"HGEDITOR": "code --wait", "SVN_EDITOR": "code --wait"})
    )
    result = await shell.run("echo $HGEDITOR $SVN_EDITOR", 60)
    await shell.aclose()
    assert result.output == "true true\n"


async def test_a_command_may_be_longer_than_an_argument(shell):
    result = await shell.run(f"wc -c <<'END'\n{'x' * 500_000}\nEND", 60)
    assert result.output.strip() == "500001"


async def test_a_null_character_is_refused_since_bash_would_drop_it(shell):
    with pytest.raises(WorkspaceError, match="null"):
        await shell.run("ec\0ho", 60)


async def test_sh_serves_where_there_is_no_bash(shell, project, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name: None if name.endswith("/bash") else which(name)
    )
    result = await shell.run("mkdir a; cd a; echo $0; exit 4", 60)
    assert (result.output, result.exit_code, shell.cwd) == ("sh\n", 4, project / "a")


async def test_survivors_are_ended_when_the_shell_exits(shell, project):
    result = await shell.run(TREE, 60)
    assert (result.output, result.exit_code, result.survivors) == ("launched\n", 0, 3)
    assert living(project) == []


async def test_a_time_limit_gives_the_output_so_far_and_the_shell_goes_on(shell):
    await shell.run("true", 60)
    result = await shell.run("echo so far; sleep 300", 2)
    assert (result.output, result.timed_out, result.exit_code) == ("so far\n", True, None)
    assert (await shell.run("echo next", 60)).output == "next\n"


async def test_a_cancel_returns_only_when_the_whole_tree_is_gone(shell, project):
    with anyio.CancelScope() as scope:
        await shell.run(f"{TREE}; sleep 300", 60, progress=lambda _: scope.cancel())
    assert scope.cancelled_caught and living(project) == []


async def test_cancelling_the_asyncio_task_ends_the_tree_too(shell, project):
    task = asyncio.create_task(shell.run(f"{TREE}; sleep 300", 60, lambda _: task.cancel()))
    await asyncio.wait([task])
    assert task.cancelled() and living(project) == []


async def test_a_cancel_tries_sigterm_first(shell, project):
    holder = "trap ': > unlocked; exit' TERM; echo locked; while :; do sleep 300 & wait; done"
    with anyio.CancelScope() as scope:
        await shell.run(holder, 60, progress=lambda _: scope.cancel())
    assert (project / "unlocked").exists()


async def test_closing_the_shell_ends_a_running_command(shell, project):
    launched = anyio.Event()
    async with anyio.create_task_group() as group:
        group.start_soon(shell.run, f"{TREE}; sleep 300", 600, lambda _: launched.set())
        await launched.wait()
        await shell.aclose()
        assert living(project) == []


def test_the_tree_dies_with_a_killed_server(project):
    program = (
        "import anyio, os, pathlib, sys; from zengine_lsp.process.shell import FixedSetup, Shell;"
        "shell = Shell(FixedSetup(pathlib.Path.cwd(), os.environ));"
        "anyio.run(shell.run, sys.argv[1], 600, lambda text: print(text, flush=True))"
    )
    command = [sys.executable, "-c", program, f"{TREE}; sleep 300"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == b"launched\n"
        processes = [psutil.Process(process_id) for process_id in living(project)]
        server.kill()
    assert psutil.wait_procs(processes, timeout=60)[1] == []


async def test_a_command_that_kills_its_supervisor_does_not_break_the_shell(shell):
    result = await shell.run("kill -KILL $PPID; sleep 1", 60)
    assert (result.exit_code, result.timed_out) == (None, False)
    assert (await shell.run("echo next", 60)).output == "next\n"


async def test_commands_that_run_together_leave_each_other_alone(shell, project):
    os.mkfifo(project / "pipe")
    waiting = asyncio.create_task(shell.run("cat pipe", 60))
    await shell.run("sleep 300 &", 60)
    await shell.run("echo through > pipe", 60)
    assert (await waiting).output == "through\n"


async def test_long_output_is_cut_and_saved_whole(shell, project):
    live = []
    result = await shell.run("seq 1 500000", 60, live.append, lambda end: project / f"out{end}")
    assert result.output.startswith("1\n2\n") and result.output.endswith("\n500000\n")
    assert len(result.output) < 12_000 and str(result.saved) in result.output
    assert result.saved.read_text().split() == [str(number) for number in range(1, 500_001)]
    assert live[-1].endswith("500000\n") and max(map(len, live)) < 2_100


def test_where_orphans_cannot_be_adopted_they_are_found_by_their_mark(project, environment):
    line = f"{STUBBORN} & {DETACHED} {STUBBORN} & "
    line += 'until [ "$(wc -l < ids)" -eq 2 ]; do sleep 0.01; done'
    (project / "ids").touch()
    tree = MarkedTree()
    tree.start(
        ["sh", "-c", line], str(project), environment, subprocess.DEVNULL, subprocess.DEVNULL
    )
    assert tree.wait() == 0
    assert tree.members() == set(living(project))
    assert tree.end() == 2
    assert tree.members() == set()
