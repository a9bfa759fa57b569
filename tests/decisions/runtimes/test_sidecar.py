"""The `sidecar` runtime, with a stand-in for `laya-serve`. `real_laya/` runs the real one."""

import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from tests.support.environment import REPOSITORY, ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.watching import until
from zengine_lsp.decisions.questions import STANDING_RULE
from zengine_lsp.decisions.runtime import NoAnswerError
from zengine_lsp.decisions.runtimes import sidecar

STATE = {"text": "Always use pnpm"}
STAND_IN = f"""#!{sys.executable}
import json, os, sys, threading
sys.path.append({str(REPOSITORY)!r})
from tests.support import decision_server

with open(__file__ + ".started", "a") as log:
    print(json.dumps([os.getpid(), os.getcwd(), dict(os.environ)]), file=log)
if os.path.exists(__file__ + ".slow"):
    threading.Event().wait()
with decision_server.ScriptedDecisions({{"*": "yes"}}, int(os.environ["LAYA_PORT"])) as server:
    print("Uvicorn running on", server.url, flush=True)
    threading.Event().wait()
"""


@pytest.fixture
def program(tmp_path, environment):
    path = tmp_path / "bin" / "laya-serve"
    path.parent.mkdir()
    path.write_text(STAND_IN)
    path.chmod(0o755)
    environment["PATH"] = str(path.parent)
    return path


def starts_of(program):
    log = program.with_suffix(".started")
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [json.loads(line) for line in lines]


async def test_it_gets_no_key_of_the_users_and_one_pinned_model(runtime_of, program, environment):
    environment.update(
        OPENAI_API_KEY="secret", HF_TOKEN="secret", PYTHONPATH="secret", HF_HOME="/h"
    )
    for _ in range(2):
        await runtime_of(runtime="sidecar", laya_model="Typed_Decisions").load()
    [(_, folder, first), (_, _, second)] = starts_of(program)
    assert "secret" not in first.values()
    assert (folder, first["HF_HOME"]) == ("/", "/h")
    assert (first["LAYA_MODELS"], first["LAYA_REVISION"]) == ("typed-decisions", "reviewed")
    assert first["LAYA_API_KEY"] != second["LAYA_API_KEY"]


@pytest.mark.parametrize("is_slow", [False, True], ids=["listening", "starting"])
async def test_it_does_not_outlive_a_killed_zengine(program, project, environment, is_slow):
    if is_slow:
        program.with_suffix(".slow").touch()
    write_user_settings('decisions.runtime = "sidecar"')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    asking = [*ZENGINE, "decisions", "ask"]
    with subprocess.Popen(asking, cwd=project, env=environment, **pipes) as zengine:
        try:
            [(process_id, _, _)] = await until(lambda: starts_of(program))
            if not is_slow:
                line = json.dumps({"question": "standing_rule", "state": STATE})
                print(line, file=zengine.stdin, flush=True)
                assert json.loads(zengine.stdout.readline())["answer"] == "yes"
        finally:
            zengine.kill()
    await until(lambda: not psutil.pid_exists(process_id))


async def test_closing_while_it_starts_ends_it(runtime_of, program):
    program.with_suffix(".slow").touch()
    runtime = runtime_of(runtime="sidecar")
    loading = asyncio.create_task(runtime.load())
    [(process_id, _, _)] = await until(lambda: starts_of(program))
    loading.cancel()
    await runtime.aclose()
    assert not psutil.pid_exists(process_id)


async def test_one_that_dies_is_started_again_after_a_pause(runtime_of, program, monkeypatch):
    runtime = runtime_of(runtime="sidecar")
    await runtime.load()

    async def told(wanted):
        while True:
            try:
                outcome = await runtime.chances(STANDING_RULE, STATE)
            except NoAnswerError as error:
                outcome = error
            if wanted in str(outcome):
                return
            await asyncio.sleep(0.01)

    monkeypatch.setattr(sidecar, "_SECONDS_BEFORE_RESTART", 10**6)
    psutil.Process(starts_of(program)[0][0]).kill()
    await asyncio.wait_for(told("It will be started again"), 30)
    assert len(starts_of(program)) == 1
    monkeypatch.setattr(sidecar, "_SECONDS_BEFORE_RESTART", 0)
    await asyncio.wait_for(told("'yes': 0.99"), 30)


async def test_a_failed_start_is_quoted(runtime_of, program):
    program.write_text("#!/bin/sh\necho Traceback; echo \"No module named 'fastapi'\"; exit 3\n")
    with pytest.raises(NoAnswerError, match=r"status 3\. No module named 'fastapi'$"):
        await runtime_of(runtime="sidecar").load()


@pytest.mark.parametrize("written", ["no-such-program", "./laya-serve", "../bin/laya-serve", ""])
async def test_a_missing_or_relative_program_is_refused(runtime_of, program, monkeypatch, written):
    monkeypatch.chdir(program.parent)
    with pytest.raises(NoAnswerError, match=r"not found.*laya\[serve\].*sidecar_command"):
        await runtime_of(runtime="sidecar", sidecar_command=written).load()
