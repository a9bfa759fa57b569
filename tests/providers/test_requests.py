"""What is sent: it fits each SDK's types, only ever grows, and survives a change of provider."""

import copy
import itertools
import json

import pytest

from tests.providers import sdk_types
from tests.providers.conversation import IMAGE, KEY, KINDS, READ, request, results, user
from tests.support.model_server import broken_call, call, reply, say
from tests.support.model_server.anthropic_api import without_cache_markers
from tests.support.model_server.script import Call
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    TextPart,
    ToolCall,
    UserMessage,
)
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.providers.vendors import OPENAI

SUPPORTED = {"supported": True}
ADAPTIVE_CLAUDE = {
    "/v1/models/scripted": {
        "max_input_tokens": 1_000_000,
        "max_tokens": 128_000,
        "capabilities": {
            "effort": {"low": SUPPORTED, "medium": SUPPORTED, "high": SUPPORTED},
            "thinking": {"types": {"adaptive": SUPPORTED}},
        },
    }
}


def reopened(message):
    return AssistantMessage.model_validate_json(json.dumps(message.to_wire()))


async def rich_conversation(serve, client_of, kind, reasoning="Hm."):
    """Four requests, with images, parallel calls, errors, steering and another model's reply."""
    server = serve(
        reply(call("Read", path="a"), call("Read", path="é"), text="Looking.", reasoning=reasoning),
        reply(broken_call("Read", '{"path": '), reasoning=reasoning),
        say("Done.", reasoning=reasoning),
        say("Bye."),
        pages=ADAPTIVE_CLAUDE,
    )
    vendor = OPENAI if kind.startswith("openai") else None
    client = client_of(server, kind, vendor=vendor, model={"max_output_tokens": 9000})
    foreign = AssistantMessage(text="First this.", calls=(ToolCall(id="x.y:0", name="Read"),))
    history = [UserMessage(content=(TextPart(text="See."), IMAGE)), foreign, results(foreign, "0")]
    for answer in (
        lambda message: results(message, "text", IMAGE, then=(TextPart(text="Steer."),)),
        lambda message: results(message, "Bad arguments.", is_error=True),
        lambda message: user("Thanks."),
        lambda message: user("Unsent."),
    ):
        message = reopened((await client.ask(*history, effort="high")).message)
        history += [message, answer(message)]
    return server


@pytest.mark.parametrize("kind", KINDS)
async def test_requests_fit_the_official_sdk(serve, client_of, kind):
    # OpenAI's own Chat Completions streams no reasoning, so its types have no field for it.
    reasoning = "" if kind == "openai_chat" else "Hm."
    server = await rich_conversation(serve, client_of, kind, reasoning)
    assert len(server.requests) == 4
    for sent in server.requests:
        sdk_types.validate(kind, sent.body)
    assert server.requests[-1].text.count("[image]") == 3


def objects_in(value, inside=None):
    """Every object of a body, except those whose fields are the model's or a tool's own."""
    if inside in ("input_schema", "parameters", "arguments"):
        return
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)
    elif isinstance(value, dict) and inside != "input":
        yield value
        for name, item in value.items():
            yield from objects_in(item, name)


@pytest.mark.parametrize("kind", KINDS)
async def test_the_sdk_check_refuses_an_unknown_or_wrong_field_at_any_depth(serve, client_of, kind):
    server = await rich_conversation(serve, client_of, kind, reasoning="")
    body = copy.deepcopy(server.requests[1].body)
    objects = list(objects_in(body))
    assert len(objects) > 15
    for part in objects:
        original = dict(part)
        for name in ("unknown_field", *original):
            part[name] = [[]]
            with pytest.raises(sdk_types.MismatchError):
                sdk_types.validate(kind, body)
            part.clear()
            part.update(original)
    sdk_types.validate(kind, body)


@pytest.mark.parametrize("kind", KINDS)
async def test_each_request_extends_the_last_byte_for_byte(serve, client_of, kind):
    server = await rich_conversation(serve, client_of, kind)
    marker = b',"cache_control":{"type":"ephemeral"}'
    bodies = [sent.raw.replace(marker, b"") for sent in server.requests]
    for earlier, later in itertools.pairwise(bodies):
        assert later.startswith(earlier.removesuffix(b"]}") + b",")


@pytest.mark.parametrize("kind", KINDS)
async def test_reasoning_goes_back_to_the_model_that_wrote_it_and_to_no_other(
    serve, client_of, kind
):
    server = serve(reply(call("Read"), reasoning="A thought."), fallback=say("Done."))
    message = (await client_of(server, kind).ask()).message
    for name in ("scripted", "another"):
        await client_of(server, kind, name=name).ask(user("Go."), message, results(message, "ok"))
    assert [b"A thought." in sent.raw for sent in server.requests[1:]] == [True, False]


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(KINDS, 2)))
async def test_a_history_begun_on_one_provider_goes_on_with_another(
    serve, client_of, first, second
):
    odd = Call("Read", "{}", id="functions.Read:" + "0" * 60)
    server = serve(reply(odd, call("no such.tool"), reasoning="Hm."), say("Done."))
    message = (await client_of(server, first).ask()).message
    await client_of(server, second).ask(user("Go."), message, results(message, "ok"))
    assert server.requests[1].results == ["ok", "ok"]
    sdk_types.validate(second, server.requests[1].body)


@pytest.mark.parametrize("kind", KINDS)
async def test_blank_messages_and_lone_surrogates_are_accepted(serve, client_of, kind):
    server = serve(say(" "), say("", reasoning="Only this."), reply(call("Read")), say("Done."))
    client = client_of(server, kind)
    history = [user("bad \udcff name")]
    for _ in range(4):
        message = (await client.ask(*history)).message
        history += [message, results(message, "", is_error=True) if message.calls else user("\n")]
    assert server.requests[0].last == "bad \ufffd name"
    assert server.requests[3].results == ["(no output)"]


@pytest.mark.parametrize("kind", KINDS)
async def test_a_reply_whose_calls_were_removed_is_sent_without_them(serve, client_of, kind):
    server = serve(reply(call("Read"), text="Looking.", reasoning="Hm."), say("Done."))
    client = client_of(server, kind)
    message = (await client.ask()).message.model_copy(update={"calls": ()})
    await client.ask(user("Go."), message, user("Stop."))
    assert server.requests[1].text == "Go.\nLooking.\nStop."


@pytest.mark.parametrize("kind", KINDS)
async def test_a_tool_that_no_api_would_take_is_renamed(serve, client_of, kind):
    tool = READ.model_copy(update={"name": "mcp__a.b__" + "c" * 70})
    server = serve(lambda sent: reply(call(sent.tool_names[1], a="1")))
    answer = await client_of(server, kind).ask(tools=(READ, tool))
    assert answer.message.calls[0].name == tool.name


async def test_cache_markers_are_on_the_system_text_and_the_last_two_requests(serve, client_of):
    body = (await rich_conversation(serve, client_of, "anthropic")).requests[-1].body
    marked = ["cache_control" in message["content"][-1] for message in body["messages"]]
    assert marked == [False] * 6 + [True, False, True]
    assert "cache_control" in body["system"][0]


@pytest.mark.parametrize("kind", KINDS)
async def test_a_side_request_has_no_tools_and_no_cache_hints(serve, client_of, kind):
    server = serve(say("A title"))
    await client_of(server, kind).ask(system="", tools=(), cache_key=None)
    body = server.requests[0].body
    assert body == without_cache_markers(body)
    assert not body.keys() & {"tools", "prompt_cache_key", "system", "instructions"}


async def test_a_changed_prefix_is_reported_as_stale_reasoning_and_not_resent(serve, client_of):
    server = serve(reply(call("Read"), reasoning="Hm."), say("Done."))
    client = client_of(server, "anthropic")
    message = (await client.ask()).message
    with pytest.raises(ProviderError) as raised:
        await client.ask(user("Rewritten."), message, results(message, "ok"))
    assert raised.value.kind == "stale_reasoning"
    assert "bound to a different conversation" in server.rejections.pop()
    plain = message.model_copy(update={"native": None})
    assert (
        await client.ask(user("Rewritten."), plain, results(plain, "ok"))
    ).message.text == "Done."


async def test_claude_is_asked_for_what_its_catalogue_entry_allows(serve, client_of):
    server = serve(fallback=say("Hi."), pages=ADAPTIVE_CLAUDE)
    client = client_of(server, "anthropic")
    await client.ask(effort="max")
    await client.ask()
    body = server.requests[0].body
    assert body["output_config"] == {"effort": "high"}
    assert body["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert (body["max_tokens"], client.window) == (64_000, 1_000_000)
    assert len(server.look_ups) == 1


async def test_a_claude_without_effort_levels_gets_a_thinking_budget(serve, client_of):
    abilities = {"thinking": {"types": {"enabled": SUPPORTED}}}
    pages = {"/v1/models/scripted": {"max_tokens": 8192, "capabilities": abilities}}
    server = serve(say("Hi."), pages=pages)
    await client_of(server, "anthropic").ask(effort="high")
    body = server.requests[0].body
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 4096}
    assert "output_config" not in body
    sdk_types.validate("anthropic", body)


async def test_a_compatible_anthropic_server_gets_both_key_headers(serve, client_of):
    server = serve(say("Hi."))
    await client_of(server, "anthropic", provider={"anthropic_version": "2023-06-01"}).ask()
    headers = server.requests[0].headers
    assert (headers["x-api-key"], headers["authorization"]) == (KEY, f"Bearer {KEY}")
    assert headers["anthropic-version"] == "2023-06-01"


async def test_responses_are_not_stored_and_keep_their_phase(serve, client_of):
    body = (await rich_conversation(serve, client_of, "openai_responses")).requests[-1].body
    assert (body["store"], body["prompt_cache_key"]) == (False, "chat-1")
    assert body["reasoning"] == {"effort": "high", "summary": "auto"}
    phases = [item["phase"] for item in body["input"] if "phase" in item]
    assert phases == ["commentary", "final_answer"]


@pytest.mark.parametrize("kind", KINDS)
async def test_requests_share_one_connection_even_with_no_listing_endpoints(serve, client_of, kind):
    server = serve(fallback=say("Hi."), pages={})
    connection = client_of(server, kind).connection
    for _ in range(3):
        await connection.complete("scripted", request(), lambda progress: None)
    assert len(server.connections) == 1
