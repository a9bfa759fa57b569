"""What is retried, what is reported, and what the user is told."""

import json
import logging
import socket
import time
from email.utils import formatdate

import anyio
import pytest

from tests.providers.conversation import (
    KEY,
    KINDS,
    Client,
    anthropic_stream,
    delta,
    events,
    request,
)
from tests.support.model_server import Hold, call, http_error, reply, say
from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.connection import HttpConnection
from zengine_lsp.providers.endpoint import Endpoint
from zengine_lsp.providers.errors.failures import RequestError, read_failure
from zengine_lsp.providers.errors.retries import delay_before
from zengine_lsp.providers.port import CallBegun, ProviderError, Retrying, Sent, TextChunk

AT_ONCE = {"retry-after": "0"}
NO_RETRIES = {"max_retries": 0}
OVER_A_MINUTES_LIMIT = (
    "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41234."
)
HALF = {"id": "1", "function": {"name": "Write", "arguments": '{"content": "hal'}}


async def failure_of(client):
    with pytest.raises(ProviderError) as raised:
        await client.ask()
    return raised.value


def error(message="", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize("kind", KINDS)
async def test_a_stream_with_no_end_marker_gives_no_reply(serve, client_of, kind):
    server = serve(reply(call("Read", path="a"), text="Writing it", cut=True))
    failure = await failure_of(client_of(server, kind, provider=NO_RETRIES))
    assert "before the reply was complete" in str(failure)


async def test_a_broken_stream_is_withdrawn_and_sent_again(serve, client_of):
    server = serve(reply(call("Read"), text="a", cut=True), say("b"))
    client = client_of(server)
    answer = await client.ask()
    heard = [Sent, TextChunk, CallBegun, Retrying, Sent, TextChunk]
    assert [type(item) for item in client.progress] == heard
    assert (answer.message.text, answer.message.calls) == ("b", ())
    assert server.requests[0].raw == server.requests[1].raw


@pytest.mark.parametrize(
    ("kind", "stream", "words"),
    [
        ("anthropic", events({"type": "error", **error(type="overloaded_error")}), "is overloaded"),
        ("anthropic", events({"type": "ping"}, "[DONE]"), "before the reply was complete"),
        (
            "anthropic",
            anthropic_stream(stop_reason="schema_enforcement_failed"),
            "schema_enforcement",
        ),
        ("openai_chat", events(delta(content="a"), error("Gone", code=502), "[DONE]"), "Gone"),
        ("openai_chat", events({"object": "error", "message": "Died"}, "[DONE]"), "Died"),
        ("openai_chat", b'{"error": {"message": "Died"}}\n\n' + events("[DONE]"), "Died"),
        ("openai_chat", events(delta("network_error"), "[DONE]"), "ended with network_error"),
        ("openai_chat", events(delta(tool_calls=[HALF]), "[DONE]"), "before the reply was"),
        ("openai_chat", events(delta("error"), "[DONE]"), "ended with error"),
        ("openai_chat", events("{broken", "[DONE]"), "cannot be read"),
        ("openai_chat", events({"choices": [7]}, "[DONE]"), "cannot be read"),
        ("openai_chat", b'data: {"choices": [{"del', "before the reply was complete"),
        ("openai_chat", b'error: {"message": "No slot"}\n\n', "No slot"),
        ("openai_chat", b"<html><title>Sign in</title></html>", "does: Sign in. Check provider"),
        ("openai_responses", events({"type": "response.failed", "response": error("Oh")}), "Oh"),
        ("openai_responses", events({"type": "error", "message": "Oh"}), "Oh"),
        ("ollama", b'{"error": "runner stopped"}\n', "runner stopped"),
    ],
)
async def test_a_200_can_still_be_a_failure(serve, client_of, kind, stream, words):
    assert words in str(await failure_of(client_of(serve(stream), kind, provider=NO_RETRIES)))


async def test_a_stalled_stream_fails_and_names_the_setting(serve, client_of):
    server = serve(say("Half", hold=Hold()))
    client = client_of(server, provider={**NO_RETRIES, "idle_timeout_secs": 0.1})
    assert "provider.idle_timeout_secs" in str(await failure_of(client))


@pytest.mark.parametrize("status", [408, 409, 429, 500, 502, 503, 529])
async def test_a_passing_error_is_retried(serve, client_of, status):
    client = client_of(serve(http_error(status, headers=AT_ONCE), say("Hi.")))
    assert (await client.ask()).message.text == "Hi."


async def test_the_last_error_shows_when_retries_run_out(serve, client_of):
    server = serve(fallback=http_error(500, error("Oops"), {**AT_ONCE, "request-id": "req_7"}))
    client = client_of(server, provider={"max_retries": 2})
    message = str(await failure_of(client))
    assert "failed (HTTP 500): Oops." in message
    assert "req_7" in message
    assert [(tick.attempt, tick.attempts) for tick in client.heard(Retrying)] == [(1, 2), (2, 2)]
    assert len(server.requests) == 3


async def test_the_server_decides_about_retrying_when_it_says(serve, client_of):
    server = serve(
        http_error(400, headers={"x-should-retry": "true", **AT_ONCE}),
        http_error(500, headers={"x-should-retry": "false"}),
    )
    assert "HTTP 500" in str(await failure_of(client_of(server)))


async def test_a_wait_is_counted_down_each_second(serve, client_of):
    client = client_of(serve(http_error(429, headers={"retry-after": "1.1"}), say("Hi.")))
    await client.ask()
    assert [tick.seconds_left for tick in client.heard(Retrying)] == [2, 1]
    assert "is limiting requests (HTTP 429)" in client.heard(Retrying)[0].reason


async def test_a_countdown_can_be_cancelled(serve, client_of):
    server = serve(http_error(429, headers={"retry-after": "100"}), say("Never."))
    connection = client_of(server).connection

    def listener(progress):
        if isinstance(progress, Retrying):
            scope.cancel()

    with anyio.CancelScope() as scope:
        await connection.complete("scripted", request(), listener)
    assert scope.cancelled_caught
    assert server.remaining == 1


@pytest.mark.parametrize("kind", KINDS)
async def test_cancelling_ends_the_stream_and_leaves_the_connection_usable(serve, client_of, kind):
    hold = Hold()
    client = client_of(serve(say("Half", hold=hold), say("Next.")), kind)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(client.ask)
        assert await anyio.to_thread.run_sync(hold.reached.wait, 30)
        tasks.cancel_scope.cancel()
    assert await anyio.to_thread.run_sync(hold.disconnected.wait, 30)
    assert (await client.ask()).message.text == "Next."


@pytest.mark.parametrize(("code", "kind"), [("insufficient_quota", "quota"), (None, "other")])
async def test_a_wait_of_days_stops_at_once_with_the_reset_time(serve, client_of, code, kind):
    refusal = http_error(429, error("allowance spent", code=code), {"Retry-After": "432000"})
    failure = await failure_of(client_of(serve(refusal)))
    assert failure.kind == kind
    assert "allowance spent. The limit resets in 5 days, at 2" in str(failure)


async def test_an_outage_of_days_is_not_called_a_moment(serve, client_of):
    failure = await failure_of(client_of(serve(http_error(500, None, {"Retry-After": "432000"}))))
    assert "5 days" in str(failure) and "moment" not in str(failure)


def test_each_way_to_state_a_wait_is_read():
    def wait(headers, body=""):
        return read_failure(body, 429, headers).wait_secs

    assert wait({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert 80_000 < wait({"retry-after": formatdate(time.time() + 86_400, usegmt=True)}) <= 86_400
    assert wait({}, json.dumps([error(details=[{"retryDelay": "23s"}])])) == 23
    assert [wait({"retry-after": text}) for text in ("soon", "nan", "-1")] == [None] * 3


def test_delays_double_up_to_eight_seconds():
    for retry, most in [(1, 0.5), (2, 1), (3, 2), (5, 8), (5000, 8)]:
        assert most * 0.75 <= delay_before(retry, RequestError("server")) <= most


@pytest.mark.parametrize(
    ("entry", "window"),
    [
        (http_error(400, error("too many", type="exceed_context_size_error", n_ctx=8192)), 8192),
        (http_error(500, error("too many", type="exceed_context_size_error", n_ctx=4096)), 4096),
        (http_error(400, error("prompt is too long: 210000 tokens > 100000 maximum")), 100_000),
        (http_error(400, {"message": "This model's maximum context length is 32768."}), 32_768),
        (http_error(400, [error("The input token count (9) exceeds the tokens allowed (8).")]), 8),
        *(
            (http_error(400, error(words)), 8192)
            for words in (
                "The prompt (length 9100) is longer than the maximum model length of 8192.",
                "The input (9100 tokens) is longer than the model's context length (8192 tokens).",
                "This model's maximum prompt length is 8192 but the request contains 9100 tokens.",
                "Prompt contains 9100 tokens, too large for model with 8192 maximum context length",
                "Your request exceeded model token limit: 8192",
                "prompt token count of 9100 exceeds the limit of 8192",
                "This model's maximum context length is 8,192 tokens.",
            )
        ),
        (events(error("Too much.", code="context_length_exceeded")), None),
        *(
            (http_error(400, error(words)), window)
            for words, window in (
                ("Input length 9100 exceeds the maximum allowed input length of 8192.", 8192),
                ("Input length (9100) exceeds model's maximum context length (8192).", 8192),
                ("Range of input length should be [1, 8192]", 8192),
                ("Prompt has 9,100 tokens, but the configured context size is 8,192", 8192),
                ("Context Window exceeded for given call. Max Input Tokens=8192, Got=9100", 8192),
                ("prompt too long; exceeded max context length by 908 tokens", None),
                ("Please reduce the length of the messages or completion", None),
                ("invalid params, context window exceeds limit", None),
                ("Prompt exceeds max length", None),
            )
        ),
        (http_error(413, error("Too large: the limit is 6000 tokens a minute")), None),
        (http_error(429, error(OVER_A_MINUTES_LIMIT, code="rate_limit_exceeded")), 30_000),
        (events(error(OVER_A_MINUTES_LIMIT, code="rate_limit_exceeded")), 30_000),
        (events(delta("model_context_window_exceeded"), "[DONE]"), None),
        (http_error(500, {"error": "no user query found in messages"}), None),
    ],
)
async def test_an_overflow_is_recognised_and_its_window_adopted(serve, client_of, entry, window):
    client = client_of(serve(entry), model={"context_window": 128_000})
    failure = await failure_of(client)
    assert (failure.kind, failure.context_window) == ("overflow", window)
    assert client.window == (window or 128_000)


@pytest.mark.parametrize(
    ("entry", "kind", "fix"),
    [
        (http_error(401), "auth", "Check the key in TEST_KEY."),
        (http_error(400, [error("API key not valid.")]), "auth", "TEST_KEY"),
        (http_error(402), "quota", "billing"),
        (http_error(413), "too_large", "fewer or smaller images"),
        (http_error(404), "other", "Check model.main."),
        (http_error(500, error("Jinja Exception: roles must alternate")), "rejected", "--jinja"),
        (http_error(400, error("requires --enable-auto-tool-choice")), "rejected", "Start vLLM"),
        (http_error(400, {"error": "tiny does not support tools"}), "rejected", "can call tools"),
        (http_error(400, error("anthropic-workspace-id is required")), "rejected", "headers = {"),
        (http_error(413, "<title>Request Entity Too Large</title>"), "too_large", "Too Large"),
        (http_error(403, error("Your input was flagged by moderation")), "blocked", "flagged"),
        (events(error("Wrong region", code="data_residency_mismatch")), "rejected", "region"),
    ],
)
async def test_a_lasting_error_is_not_retried_and_names_its_fix(serve, client_of, entry, kind, fix):
    failure = await failure_of(client_of(serve(entry)))
    assert failure.kind == kind
    assert fix in str(failure)


async def test_a_key_that_the_server_repeats_reaches_no_message_or_log(serve, client_of, caplog):
    caplog.set_level(logging.DEBUG)
    echo = error(f"Bad key {KEY}. " + "x" * 570 + KEY)
    client = client_of(serve(http_error(500, echo, AT_ONCE), http_error(401, echo)))
    failure = await failure_of(client)
    assert "Bad key [key]." in str(failure)
    assert KEY[:8] not in f"{failure} {failure.__context__} {client.progress} {caplog.text}"


async def test_a_redirect_is_reported_and_not_followed(serve, client_of):
    elsewhere = serve()
    moved = http_error(307, headers={"location": f"{elsewhere.url}/v1/messages"})
    assert elsewhere.url in str(await failure_of(client_of(serve(moved), "anthropic")))
    assert elsewhere.connections == []


async def test_a_server_that_is_down_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        endpoint = Endpoint("ollama", f"http://user:password@{address}", "from a test")
        connection = HttpConnection(
            endpoint, "any", Settings.model_validate({"provider": NO_RETRIES})
        )
        message = str(await failure_of(Client(connection)))
        await connection.aclose()
    assert message.startswith(f"Ollama at {address} cannot be reached")
    assert "password" not in message


async def test_an_error_of_the_listener_is_not_taken_for_the_servers(serve, client_of):
    def listener(progress):
        if not isinstance(progress, Sent):
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        await client_of(serve(say("Hi."))).connection.complete("scripted", request(), listener)
