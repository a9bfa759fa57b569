"""Background jobs."""

import subprocess

import psutil
import pytest

from tests.engine.test_vetoes import without
from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import Hold, ScriptedModel, call, reply, say
from tests.support.watching import PATIENCE, bash, plan, reached, until

SERVER = (
    "echo listening; cd /; echo $$ > $OLDPWD/pid.new; mv $OLDPWD/pid.new $OLDPWD/pid; sleep 600"
)


def background(command):
    return bash(command, run_in_background=True)


async def process_of(project):
    await until((project / "pid").exists)
    return psutil.Process(int((project / "pid").read_text()))


async def test_a_job_survives_a_cancel_and_ends_with_its_chat(start, project):
    hold = Hold()
    script = [reply(plan("Bash"), background(SERVER)), say("Up", hold=hold)]
    chat = await start(*script, reply(call("JobOutput", job_id="job1"), bash("pwd")), say("Ok."))
    await chat.submit("Go")
    process = await process_of(project)
    await reached(hold.reached)
    await chat.send("chat/cancel")
    await chat.finished()

    await chat.run("Is it up?")
    assert chat.model.requests[-1].results == ["listening\n[job1 is running.]", str(project)]
    assert process.is_running()
    await chat.window.engine.close(chat.id)
    assert not process.is_running()


@pytest.mark.parametrize("settings", ["", "sandbox.enabled = true"])
async def test_no_process_outlives_a_killed_server(project, environment, settings):
    write_user_settings(settings)
    job, hold = background("nohup sleep 600 & touch started; sleep 600"), Hold()
    command = [*ZENGINE, "run", "Go", "--mode", "bypass"]
    with (
        ScriptedModel([reply(plan("Bash"), job), say("Up", hold=hold)]) as model,
        subprocess.Popen(command, cwd=project, env=environment | model.environment()) as server,
    ):
        try:
            await until((project / "started").exists)
            processes = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()
    assert len(processes) >= 3
    assert psutil.wait_procs(processes, timeout=PATIENCE)[1] == []


async def test_the_model_and_the_user_can_each_end_a_job(start, project):
    begin = [reply(plan("Bash"), background(SERVER)), say("Up.")]
    chat = await start(*begin, reply(call("JobKill", job_id="job1")), say("Down."), *begin)
    for stop in ("Stop it", "/jobs kill job2"):
        await chat.run("Go")
        process = await process_of(project)
        (project / "pid").unlink()
        await (chat.submit(stop) if stop.startswith("/") else chat.run(stop))
        assert not process.is_running()


async def test_output_is_read_once_in_bounded_size_and_waiting_is_no_loop(start):
    look = reply(call("JobOutput", job_id="job1", wait=30_000))
    chat = await start(
        reply(plan("Bash"), background("seq 1 500000; exit 3")), look, look, look, say("Ok.")
    )
    assert (await chat.run("Go"))["outcome"] == "completed"
    first, second = (request.results[0] for request in chat.model.requests[2:4])
    assert first.endswith("500000\n[job1 exited with code 3.]")
    assert len(first) < 13_000
    assert "The whole output is in" in first
    assert second.startswith("[No new output.]")


async def test_the_model_is_reminded_once_when_a_job_ends(start, project):
    job = background("until [ -e go ]; do sleep 0.02; done")
    chat = await start(reply(plan("Bash"), job), *[say("Ok.")] * 3)
    await chat.run("Go")
    (project / "go").touch()
    await until(lambda: "job1 exited with code 0" in chat.notices)
    await chat.run("And?")
    await chat.run("And now?")
    assert chat.model.requests[-1].text.count("job1 exited with code 0") == 1


async def test_no_job_starts_while_a_file_is_revoked(start):
    then = [reply(background("make watch")), say("Ok.")]
    chat = await without(start, "Edit a.txt", "Bash", then=then)
    await chat.finished()
    assert "in the foreground" in chat.model.requests[2].results[0]
