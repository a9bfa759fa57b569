"""A long chat stays inside its window, and its requests stay cacheable."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from tests.providers.conversation import anthropic_stream
from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, call, http_error, reply, say
from tests.support.watching import plan, read
from zengine_lsp.protocol.base import UserError

PROVIDERS = ["anthropic", "openai_chat", "openai_responses", "ollama"]
TODOS = call("TodoWrite", todos=[{"content": "Walrus todo", "status": "pending"}])


def files(count, lines):
    return {
        f"{number}.txt": "".join(f"file {number} has line {line:04}\n" for line in range(lines))
        for number in range(count)
    }


def reads(count):
    return [reply(read(f"{number}.txt"), reasoning="Next.") for number in range(count)]


def history(request):
    """The messages of a request, without the cache markers that move along."""
    items = request.body.get("messages") or request.body["input"]
    text = json.dumps(items)
    return json.loads(re.sub(r', "cache_control": \{[^}]*\}', "", text))


def rewrites(requests):
    """How many requests were not the one before with more on the end."""
    fixed = {json.dumps([request.system, request.body["tools"]]) for request in requests}
    assert len(fixed) == 1
    histories = [history(request) for request in requests]
    return sum(later[: len(earlier)] != earlier for earlier, later in pairwise(histories))


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_old_results_are_cleared_in_rare_batches_and_all_else_only_appends(start, provider):
    chat = await start(
        reply(read("small.txt")),
        *reads(40),
        say("Done."),
        files=files(40, 150) | {"small.txt": "too small to clear\n"},
        settings="model.context_window = 40000",
        provider=provider,
    )
    assert (await chat.run("Go"))["outcome"] == "completed"
    requests = chat.model.requests
    assert 1 <= rewrites(requests) <= 6
    assert rewrites(requests[:15]) == 0
    assert chat.model.side_requests == []
    last = requests[-1].text
    assert "too small to clear" in last
    assert ["file 0 has" in last, "file 32 has" in last] == [False, True]
    saved = re.search(r"If you need it again, Read (\S+)\]", last)[1]
    assert "file 0 has line 0149" in Path(saved).read_text()
    assert "file 0 has" in str(chat.snapshot()["items"])


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_an_8000_token_model_never_gets_more_than_fits(start, provider):
    chat = await start(
        reply(plan("Survey the files :: Read"), TODOS),
        *reads(12),
        reply(*[read(f"{number}.txt", offset=2) for number in range(5)]),
        say("Done."),
        files=files(12, 2000),
        settings='[model]\ncontext_window = 8000\nfast = "small"',
        provider=provider,
    )
    assert (await chat.run("Look for penguins"))["outcome"] == "completed"
    summaries = [each for each in chat.model.side_requests if "<record>" in each.text]
    assert {each.body["model"] for each in summaries} == {"small"}
    sizes = [
        len(each.system) + len(each.text) + len(str(each.body.get("tools", "")))
        for each in chat.model.requests + summaries
    ]
    assert max(sizes) < 8000 * 4
    last = chat.model.requests[-1].text
    for kept in (
        "Look for penguins",
        "Survey the files",
        "Walrus todo",
        "Workspace:",
        "file 4 has",
    ):
        assert kept in last
    assert "were summarised" in str(chat.snapshot()["items"])


async def test_a_compacted_chat_reopens_with_the_same_history(start):
    script = [*reads(30), say("Done."), say("Again.")]
    chat = await start(*script, files=files(30, 150), settings="model.context_window = 12000")
    await chat.run("Go")
    before = chat.context.state.history.messages()
    await chat.window.engine.close(chat.id)
    assert (await chat.window.open(chat.id)).context.state.history.messages() == before
    assert "replaced by this summary" in str(before)


def overflow(**more):
    error = {"code": 400, "type": "exceed_context_size_error", "message": "too many", **more}
    return http_error(400, {"error": error})


@pytest.mark.parametrize("stated", [{"n_ctx": 8192, "n_prompt_tokens": 14000}, {}])
async def test_an_overflow_teaches_the_window_compacts_and_is_retried(start, stated):
    script = [*reads(10), overflow(**stated), say("Done.")]
    chat = await start(*script, files=files(10, 200), settings="model.context_window = 128000")
    assert (await chat.run("Go"))["outcome"] == "completed"
    refused, retried = chat.model.requests[-2:]
    window = chat.snapshot()["status"]["contextWindow"]
    assert window == 8192 if stated else window < 20_000
    assert retried.size < min(refused.size, window * 4 * 0.8)
    assert max(each.size for each in chat.model.side_requests) < window * 4 * 0.8


async def test_an_overflow_is_retried_only_once(start):
    chat = await start(*reads(3), overflow(), overflow(), files=files(3, 200))
    assert (await chat.run("Go"))["outcome"] == "failed"
    assert chat.model.remaining == 0


async def test_a_first_message_that_is_too_large_does_not_wedge_the_chat(start):
    chat = await start(overflow(n_ctx=8192), say("Read it."))
    assert (await chat.run("Look at this log:\n" + "line\n" * 40_000))["outcome"] == "completed"
    assert chat.model.requests[1].size < 8192 * 4
    assert "Look at this log" in chat.model.requests[1].text


async def test_compact_summarises_on_request_and_leaves_the_transcript_whole(start):
    chat = await start(say("A long answer."), say("Ok."))
    with pytest.raises(UserError, match="nothing to summarise"):
        await chat.submit("/compact")
    await chat.run("First question")
    await chat.submit("/compact the walrus")
    await chat.run("Second question")
    assert "dwell on: the walrus" in chat.model.side_requests[0].text
    assert "A long answer." not in chat.model.requests[1].text
    assert "Second question" in chat.model.requests[1].text
    assert "A long answer." in str(chat.snapshot()["items"])


async def test_context_and_cost_are_answered_without_the_model(start):
    chat = await start(
        say("Hi.", usage={"input_tokens": 3000, "output_tokens": 1000}),
        files={"AGENTS.md": "Be kind. " * 100},
        settings="[model]\ncontext_window = 50000\nprice = { input = 100, output = 100 }",
    )
    await chat.run("Hello")
    await chat.submit("/context")
    await chat.submit("/cost")
    context, cost = (item["text"] for item in chat.snapshot()["items"][-2:])
    assert "3.0k of 50.0k tokens" in context
    assert re.search(r"Instructions: [1-9]\d\d\n", context)
    assert "Cost: $0.40" in cost


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_the_fixed_prompt_is_at_most_15000_bytes(start, provider):
    chat = await start(say("Hello."), provider=provider)
    await chat.run("hi")
    assert chat.model.requests[0].size <= 15_000


async def test_hidden_reasoning_does_not_make_the_window_look_full(start):
    thoughtful = say("Ok.", usage={"input_tokens": 3000, "output_tokens": 9000})
    chat = await start(thoughtful, say("Ok."), settings="model.context_window = 32000")
    await chat.run("Hello")
    await chat.run("word " * 6000)
    assert ("word " * 6000).strip() in chat.model.requests[1].text


async def test_long_instructions_are_refitted_to_a_window_that_an_overflow_reveals(start):
    rules = {"AGENTS.md": "A rule of this project.\n" * 1000}
    chat = await start(overflow(n_ctx=8192), *[say("Ok.")] * 2, files=rules)
    await chat.run("Hello")
    await chat.run("Again")
    assert max(request.size for request in chat.model.requests[1:]) < 8192 * 4 * 0.7
    assert "Hello" in chat.model.requests[1].text


async def test_many_instruction_files_do_not_cause_a_summary_for_each_request(start):
    names = ("AGENTS.md", "CLAUDE.md", "a/AGENTS.md", "a/CLAUDE.md")
    rules = {name: f"Rule of {name}.\n" * 220 for name in names}
    looks = [reply(read(f"a/{number}.txt")) for number in range(10)]
    notes = {f"a/{number}.txt": "short\n" for number in range(10)}
    chat = await start(
        *looks, say("Ok."), files=rules | notes, settings="model.context_window = 8000"
    )
    await chat.run("Go")
    assert rewrites(chat.model.requests) <= 1


@pytest.mark.parametrize("way", ["continue", "/compact"])
async def test_the_request_and_the_plan_survive_a_summary_after_a_failed_turn(start, way):
    chat = await start(
        reply(plan("Read", "Count walruses :: Write"), read("0.txt")),
        http_error(401),
        overflow(n_ctx=8192),
        fallback=say("Ok."),
        files=files(1, 1500),
    )
    await chat.run("Look for penguins")
    await chat.submit(way)
    await chat.actor.idle()
    opening = chat.context.state.history.messages()[0].content
    [summary] = [part.text for part in opening if "replaced by this summary" in part.text]
    assert "Count walruses" in summary
    assert ("word for word:\nLook for penguins" in summary) == (way == "continue")


async def long_chat(start, **options):
    """A chat that its server has counted at 300,000 tokens."""
    counted = say("Done.", usage={"input_tokens": 300_000, "output_tokens": 1})
    chat = await start(*reads(12), counted, files=files(12, 900), **options)
    await chat.run("Go")
    return chat


@pytest.mark.parametrize("window", [1_000_000, None, 200_000])
async def test_a_reopened_chat_is_compacted_only_for_a_window_that_is_known(start, project, window):
    chat = await long_chat(start, provider="anthropic", settings='experimental.compaction = "off"')
    await chat.window.engine.close(chat.id)
    pages = {"/v1/models/scripted": {"max_input_tokens": window}}
    with ScriptedModel([say("Again.")], pages=pages) as model:
        async with open_window(project, model.environment("anthropic")) as reopened:
            await (await reopened.open(chat.id)).run("And now?")
    assert ("file 0 has" in model.requests[0].text) == (window != 200_000)


async def test_a_reply_that_runs_into_the_windows_end_leads_to_compaction(start):
    full = anthropic_stream(stop_reason="model_context_window_exceeded")
    chat = await long_chat(start, provider="anthropic")
    chat.model.add(full, say("Fits."))
    assert (await chat.run("And now?"))["outcome"] == "completed"
    assert "file 0 has" not in chat.model.requests[-1].text


async def test_an_overflow_in_unknown_words_is_told_by_trying_parts_of_the_chat(start):
    chat = await long_chat(start)
    accept = chat.model._next_entry
    chat.model._next_entry = lambda request: (
        http_error(400)
        if "file 0 has line 0450" in request.text and "file 11 has line 0450" in request.text
        else accept(request)
    )
    chat.model.add(say("Fits."))
    assert (await chat.run("And now?"))["outcome"] == "completed"
    assert "Set aside" not in chat.notices
