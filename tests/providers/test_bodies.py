"""The kept start of a history never shows: a request has the bytes that a new connection sends."""

import pytest

from tests.providers.conversation import IMAGE, KINDS, results, user
from tests.support.model_server import call, reply, say
from zengine_lsp.protocol.messages import AssistantMessage, TextPart, ToolCall
from zengine_lsp.providers.vendors import OPENROUTER

SERVERS = [*((kind, None) for kind in KINDS), ("openai_chat", OPENROUTER)]


@pytest.mark.parametrize(("kind", "vendor"), SERVERS)
async def test_a_long_chat_is_sent_as_a_new_connection_would_send_it(
    serve, client_of, kind, vendor
):
    server = serve(fallback=reply(call("Read", path="é"), call("Read", path="b")))
    client = client_of(server, kind, vendor=vendor, name="anthropic/scripted")

    async def ask(history, **fields):
        await client_of(server, kind, vendor=vendor, name="anthropic/scripted").ask(
            *history, **fields
        )
        message = (await client.ask(*history, **fields)).message
        assert server.requests[-1].raw == server.requests[-2].raw
        return message

    foreign = AssistantMessage(calls=(ToolCall(id="x.y:0", name="Read"),))
    history = [user("Go."), foreign, results(foreign, "0")]
    for number in range(7):
        message = await ask(history)
        history += [message, results(message, f"{number}", IMAGE, then=(TextPart(text="On."),))]

    await ask(history, system="Another text.", tools=())
    await ask([user("Rewritten."), *history[1:]])
    await ask(history)
    await ask(history[:-2])
    await ask(history[:3])
    await ask(history, system="")


async def test_what_one_model_said_natively_does_not_reach_the_next(serve, client_of):
    server = serve(fallback=say("Yes.", reasoning="A private thought."))
    client = client_of(server, "anthropic")
    history = [user("Go.")]
    for _ in range(6):
        history += [(await client.ask(*history)).message, user("On.")]
    assert b"A private thought." in server.requests[-1].raw

    client.connection.model = "another"
    await client.ask(*history)

    assert b"A private thought." not in server.requests[-1].raw
