"""The scripted model is as strict as the real APIs, so that other tests can rely on it."""

import json
import subprocess
import sys

import anyio
import httpx2
import pytest

from tests.providers.conversation import KINDS, Client, results, user
from tests.support.environment import REPOSITORY
from tests.support.model_server import say
from zengine_lsp.config.settings import Settings
from zengine_lsp.protocol.messages import AssistantMessage, ToolCall
from zengine_lsp.providers.connection import HttpConnection
from zengine_lsp.providers.endpoint import Endpoint
from zengine_lsp.providers.port import ProviderError

CALLING = AssistantMessage(calls=(ToolCall(id="t1", name="Read"),))
TALKING = AssistantMessage(text="Hi.")
TEXT = {"type": "text", "text": "Hi."}
USE = {"type": "tool_use", "id": "t1", "name": "Read", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "ok"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "history",
    [
        pytest.param([CALLING, user("Next.")], id="call with no result"),
        pytest.param([TALKING, results(CALLING, "ok")], id="result with no call"),
        pytest.param([TALKING], id="ends on the assistant"),
    ],
)
async def test_a_malformed_history_is_rejected(serve, client_of, kind, history):
    server = serve(say("Never."))
    with pytest.raises(ProviderError, match="HTTP 400"):
        await client_of(server, kind).ask(user("Go."), *history)
    assert server.rejections.pop()
    assert server.remaining == 1


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ([[TEXT], [USE], [TEXT, RESULT]], "must come before"),
        ([[TEXT], [USE], [RESULT, RESULT]], "one result each"),
        ([[TEXT], [USE], [RESULT], [USE], [RESULT]], "must be unique"),
        ([[{**TEXT, "text": " "}]], "non-whitespace"),
        ([[{**TEXT, "cache_control": {"type": "ephemeral"}}] * 5], "at most 4"),
        ([[{**TEXT, "text": "\ud800"}]], "surrogates"),
    ],
)
def test_a_malformed_anthropic_body_is_rejected(serve, contents, words):
    server = serve()
    messages = [
        {"role": ("user", "assistant")[position % 2], "content": content}
        for position, content in enumerate(contents)
    ]
    body = json.dumps({"model": "m", "max_tokens": 1, "stream": True, "messages": messages})
    headers = {"anthropic-version": "2026-10-21"}
    assert (
        httpx2.post(f"{server.url}/v1/messages", content=body, headers=headers).status_code == 400
    )
    assert words in server.rejections.pop()


async def test_the_relay_waits_for_a_whole_reply_file(tmp_path):
    (tmp_path / "001.reply.json").write_text('{"text": "Look')
    (tmp_path / "002.reply.json").write_text('{"text": "Done."}')
    command = [sys.executable, "-m", "tests.support.model_server.relay", str(tmp_path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=REPOSITORY, **pipes) as relay:

        def finish_the_reply():
            relay.stderr.readline()
            whole = {"text": "Looking.", "calls": [{"name": "Read", "arguments": {"path": "a"}}]}
            (tmp_path / "001.reply.json").write_text(json.dumps(whole))

        try:
            endpoint = Endpoint("anthropic", relay.stdout.readline().strip(), "from a test")
            client = Client(HttpConnection(endpoint, "relay", Settings()))
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(anyio.to_thread.run_sync, finish_the_reply)
                message = (await client.ask()).message
            await client.ask(user("Go."), message, results(message, "the contents"))
            await client.connection.aclose()
        finally:
            relay.terminate()
    assert message.calls[0].arguments == {"path": "a"}
    first, second = ((tmp_path / f"00{number}.request.md").read_text() for number in (1, 2))
    assert all(text in first and text not in second for text in ("Be brief.", "# Tool", "Go."))
    assert "the contents" in second
