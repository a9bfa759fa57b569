"""The `llm` runtime: the fast chat model answers."""

import json

import anyio
import pytest

from tests.support.model_server import ScriptedModel, say
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.questions import STANDING_RULE, DecisionQuestion
from zengine_lsp.decisions.service import DecisionService

CUSTOM = DecisionQuestion(
    "rule", ("text",), "Which?", (("{x}", ""), ("{X}", "")), "choice", is_custom=True
)


async def answer_to(text, question=STANDING_RULE, seconds_gone=0, **decisions):
    async def chat_model(request):
        await anyio.sleep(0)
        return text if text is not None else await anyio.sleep_forever()

    settings = Settings.model_validate({"decisions": {"runtime": "llm", **decisions}})
    since = anyio.current_time() - seconds_gone
    service = DecisionService({}, None, None)
    return await service.ask(question, {"text": "Always use pnpm"}, settings, chat_model, since)


@pytest.mark.parametrize(
    "text",
    [
        '{"answer": "yes", "confidence": 0.9}',
        'Sure:\n```json\n{"confidence": "90%", "answer": " Yes"}\n```',
        '<think>{"answer": "no", "confidence": 1}? {</think>{"answer": true, "confidence": 90}',
        '{"answer": "yes", "why": {"words": "always {x}"}, "confidence": 0.9}',
    ],
)
async def test_a_verdict_is_read_as_small_models_write_it(text):
    answer = await answer_to(text)
    assert (answer.label, answer.confidence) == ("yes", 0.9)


@pytest.mark.parametrize(
    "text",
    [
        "Yes.",
        '{"answer": "yes"}',
        '{"answer": "perhaps", "confidence": 1}',
        '{"answer": ["yes"], "confidence": 1}',
        '{"answer": "yes", "confidence": "high"}',
        '{"answer": "yes", "confidence": NaN}',
        '{"answer": "yes", "confidence": 9}',
        '{"a":' * 5000,
    ],
    ids=lambda text: text[:40],
)
async def test_anything_else_is_malformed(text):
    assert (await answer_to(text)).abstained == "malformed"


async def test_a_doubted_answer_does_not_become_its_opposite():
    answer = await answer_to('{"answer": "no", "confidence": 0.05}')
    assert (answer.guess, answer.abstained) == ("no", "low confidence")


async def test_it_has_a_deadline_of_its_own():
    sure = '{"answer": "yes", "confidence": 1}'
    assert (await answer_to(sure, seconds_gone=1, llm_timeout_ms=60_000)).is_yes
    assert (await answer_to(None, llm_timeout_ms=1, timeout_ms=10**9)).abstained == "timeout"


async def test_a_custom_rule_goes_to_it_while_the_built_in_model_is_chosen():
    answer = await answer_to('{"answer": "{x}", "confidence": 1}', CUSTOM, runtime="builtin")
    assert answer.label == "{x}"


def test_the_fast_model_is_asked_with_no_tools(command, environment):
    script = [say('{"answer": "yes", "confidence": 0.95}')]
    with ScriptedModel(script, script_side_requests=True) as model:
        environment.update(model.environment("openai_chat"))
        line = json.dumps({"question": "standing_rule", "state": {"text": "Always use pnpm"}})
        done = command(
            "decisions", "ask", decisions='runtime="llm"\n[model]\nfast="small"', stdin=line
        )
    assert json.loads(done.stdout) == {"answer": "yes", "confidence": 0.95, "confident": True}
    [request] = model.requests
    assert request.body["model"] == "small"
    assert "tools" not in request.body
    assert "Always use pnpm" in json.dumps(request.body)
