"""Measures a cancel as a client meets it: from the request until `turnFinished`, over stdio.

By then the model's connection is closed and the command's processes are gone, which this checks.
Run it as `python -m tests.bench.cancel_turn`.
"""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.environment import clean_environment
from tests.support.lsp_client import connect
from tests.support.model_server import Hold, ScriptedModel, reply, say
from tests.support.watching import bash, plan, reached, until

ROUNDS = 20
STUBBORN = "trap '' TERM; sleep 600 & echo $! > pid.new; mv pid.new pid; wait"


async def timed_cancel(chat, editor):
    finished = asyncio.Event()
    editor.watch = lambda event: event["type"] == "turnFinished" and finished.set()
    started = time.perf_counter()
    await chat.send("chat/cancel")
    await finished.wait()
    return (time.perf_counter() - started) * 1000


async def during_a_stream(chat, editor, model, _project):
    hold = Hold()
    model.add(say("Thinking", hold=hold))
    await chat.submit("Go")
    await reached(hold.reached)
    milliseconds = await timed_cancel(chat, editor)
    await reached(hold.disconnected)
    return milliseconds


async def during_a_command_that_ignores_sigterm(chat, editor, model, project):
    model.add(reply(plan("Bash"), bash(STUBBORN)))
    await chat.submit("Go")
    await until((project / "pid").exists)
    child = psutil.Process(int((project / "pid").read_text()))
    (project / "pid").unlink()
    milliseconds = await timed_cancel(chat, editor)
    assert not child.is_running()
    return milliseconds


async def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel([]) as model:
        project = Path(scratch).resolve() / "project"
        project.mkdir()
        environment = clean_environment(Path(scratch)) | model.environment("openai_chat")
        async with connect([project], environment) as editor:
            chat = await editor.open_chat("bypass")
            for case in (during_a_stream, during_a_command_that_ignores_sigterm):
                times = [await case(chat, editor, model, project) for _ in range(ROUNDS)]
                name = case.__name__.replace("_", " ")
                print(
                    f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms"
                )


if __name__ == "__main__":
    asyncio.run(main())
