"""The runtimes against the real `laya-serve`. Only `make test-laya` runs it, as it needs torch."""

import asyncio

import psutil
import pytest

from tests.support.environment import REPOSITORY
from zengine_lsp.decisions.evaluation.case_lines import TEST_CASES, read_labelled
from zengine_lsp.decisions.questions import QUESTIONS, STANDING_RULE, DecisionQuestion
from zengine_lsp.decisions.runtime import NoAnswerError

_FOLDER = REPOSITORY / ".tools" / "laya"
LAYA_SERVE = _FOLDER / "bin" / "laya-serve"
TINY_CHECKPOINT = _FOLDER / "tiny" / "checkpoint"
TINY_EXPORT = _FOLDER / "tiny" / "export"
STATE = {"text": "Always use pnpm"}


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
    assert LAYA_SERVE.exists(), "Run `make test-laya`, which installs it."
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
