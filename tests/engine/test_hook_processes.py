"""A hook as a process: where it runs, how it may fail, and what it leaves running."""

import shlex
import sys

import psutil
import pytest

from tests.engine.test_hooks import answer, hook
from tests.support.model_server import reply, say
from tests.support.watching import bash, plan, until, write


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("echo Oops >&2; exit 1", "failed with exit code 1. Oops"),
        ("echo '{\"decision\": '", "printed broken JSON"),
        (answer(systemMessage="Mind the gap"), "Mind the gap"),
    ],
)
async def test_a_hook_that_misbehaves_only_warns(start, project, command, warning):
    settings = hook("PreToolUse", command, matcher="Write")
    # None of them reads its input, which is larger than a pipe holds.
    script = reply(plan("Write"), write("a", "line\n" * 15_000)), say("Done")
    chat = await start(*script, settings=settings)
    await chat.run("Write a")
    assert warning in chat.notices
    assert (project / "a").exists()


async def test_a_cancel_ends_a_running_hook(start, project):
    settings = hook("PreToolUse", "sleep 600 & echo $! > pid; wait", matcher="Write")
    chat = await start(reply(plan("Write"), write("a")), settings=settings)
    await chat.submit("Write a")
    pid = await until(lambda: (project / "pid").exists() and (project / "pid").read_text())
    await chat.send("chat/cancel")
    assert (await chat.finished())["outcome"] == "cancelled"
    await until(lambda: not psutil.pid_exists(int(pid)))
    assert not (project / "a").exists()


async def test_hooks_start_in_the_root_and_get_no_model_key(start, project):
    settings = hook("Stop", 'echo "$PWD ${ZENGINE_API_KEY:-none}" >> seen; cd /')
    script = reply(plan("Bash"), bash("cd deep")), say("A"), say("B")
    chat = await start(*script, files={"deep/a": ""}, settings=settings)
    await chat.run("One")
    await chat.run("Two")
    assert (project / "seen").read_text() == f"{project} none\n" * 2


@pytest.mark.parametrize(
    "starting",
    [
        "sh left.sh &",
        shlex.join([sys.executable, "-c", "from subprocess import *; Popen(['sh', 'left.sh'])"]),
    ],
)
async def test_what_a_hook_leaves_running_goes_on_until_the_chat_closes(start, project, starting):
    left = "echo $$ > pid; until [ -e go ]; do sleep 0.01; done; touch played; exec sleep 600"
    settings = hook("UserPromptSubmit", f"echo It is Friday; {starting}")
    chat = await start(say("A"), files={"left.sh": left}, settings=settings)
    await chat.run("One")
    assert "It is Friday" in chat.model.requests[0].last
    (project / "go").touch()
    await until((project / "played").exists)
    await chat.window.engine.close(chat.id)
    assert not psutil.pid_exists(int((project / "pid").read_text()))


async def test_what_a_hook_leaves_running_is_ended_if_it_floods(start, project):
    left = "(until [ -e go ]; do sleep 0.01; done; exec yes) & echo $! > pid"
    chat = await start(say("A"), settings=hook("Stop", left))
    await chat.run("One")
    pid = int((project / "pid").read_text())
    assert psutil.pid_exists(pid)
    (project / "go").touch()
    await until(lambda: not psutil.pid_exists(pid))


async def test_only_so_many_hooks_leave_something_running(start, project, monkeypatch):
    monkeypatch.setattr("zengine_lsp.extensions.hooks.process.MOST_LINGERING", 1)
    chat = await start(say("A"), say("B"), settings=hook("Stop", "sleep 600 & echo $! >> pids"))
    await chat.run("One")
    await chat.run("Two")
    first, second = map(int, (project / "pids").read_text().split())
    await until(lambda: not psutil.pid_exists(first))
    assert psutil.pid_exists(second)
