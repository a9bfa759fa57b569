"""The `sidecar` runtime, with the real `laya-serve`, and with a stand-in where that is enough."""

import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from tests.support.environment import REPOSITORY, ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.laya import LAYA_SERVE, TINY_CHECKPOINT, TINY_EXPORT
from tests.support.watching import until
from zengine_lsp.decisions.evaluation.case_lines import TEST_CASES, read_labelled
from zengine_lsp.decisions.questions import QUESTIONS, STANDING_RULE, DecisionQuestion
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


def hard_cases():
    """Each bucket of temperatures, each place where a row is cut, and text that looks special."""
    for count in (2, 4, 8, 12, 40):
        options = tuple((f"kind {place}", "a long one " * place) for place in range(count))
        yield (
            DecisionQuestion("own", ("text",), "Which is it? " * count, options, "choice", True),
            STATE,
        )
    options = (("no", ""), ("yes", "a long one " * 40))
    yield DecisionQuestion("own", ("text",), "[MASK]?", options, "choice", True), STATE
    for text in ("", 'a [MASK] [SEP] "b"\n\\', "日本語 é 🙂 \ud800 \0", "word " * 20_000):
        yield STANDING_RULE, {"text": text}


async def test_the_real_server_is_private_and_gives_the_numbers_of_the_laya_runtime(
    runtime_of, environment
):
    assert LAYA_SERVE.exists(), "Run `make laya` first."
    environment.update(HF_HUB_OFFLINE="1", LAYA_HOST="0.0.0.0", LAYA_DEVICE="cpu", LAYA_THREADS="1")
    served = runtime_of(
        runtime="sidecar", sidecar_command=str(LAYA_SERVE), laya_model=str(TINY_CHECKPOINT)
    )
    own = runtime_of(runtime="laya", laya_model=str(TINY_EXPORT))
    await asyncio.gather(served.load(), own.load())

    cases = [case for name in QUESTIONS for case in read_labelled(TEST_CASES / f"{name}.jsonl")[:3]]
    firsts = []
    for question, state in [*((case.question, case.state) for case in cases), *hard_cases()]:
        expected = await served.chances(question, state)
        # The server rounds to four places.
        assert await own.chances(question, state) == pytest.approx(expected, abs=1e-4)
        firsts.append(expected[question.answers[0]])
    assert len({round(each, 3) for each in firsts}) > len(firsts) / 2

    children = psutil.Process().children(recursive=True)
    [server] = [each for each in children if str(LAYA_SERVE) in each.cmdline()]
    [address] = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
    assert address.ip == "127.0.0.1"
    url = f"http://127.0.0.1:{address.port}"
    keyless = runtime_of(runtime="endpoint", endpoint=url, laya_model="own")
    await keyless.load()
    with pytest.raises(NoAnswerError, match="refused the key"):
        await keyless.chances(STANDING_RULE, STATE)
    environment["KEY"] = server.environ()["LAYA_API_KEY"]
    keyed = runtime_of(runtime="endpoint", endpoint=url, laya_model="own", api_key_env="KEY")
    await keyed.load()
    assert await keyed.chances(STANDING_RULE, STATE) == await served.chances(STANDING_RULE, STATE)

    await served.aclose()
    assert not server.is_running()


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
