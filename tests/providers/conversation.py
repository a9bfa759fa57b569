"""What the provider tests share: a connection to a scripted model, and ways to spell streams."""

import json

from zengine_lsp.protocol.messages import (
    ImagePart,
    ModelRequest,
    TextPart,
    ToolResult,
    ToolSpec,
    UserMessage,
)

KINDS = ["anthropic", "openai_chat", "openai_responses", "ollama"]
KEY = "secret-key-0123456789"
IMAGE = ImagePart(media_type="image/png", data="aW1hZ2U=")
READ = ToolSpec(
    name="Read",
    description="Read a file.",
    input_schema={"type": "object", "properties": {"path": {"type": "string"}}},
)


def user(text):
    return UserMessage(content=(TextPart(text=text),))


def results(message, *content, then=(), is_error=False):
    """Answer each call of a message with the same content."""
    parts = tuple(TextPart(text=part) if isinstance(part, str) else part for part in content)
    answers = [
        ToolResult(call_id=call.id, content=parts, is_error=is_error) for call in message.calls
    ]
    return UserMessage(results=tuple(answers), content=then)


def request(*messages, **fields):
    usual = {"purpose": "agent", "system": "Be brief.", "tools": (READ,), "cache_key": "chat-1"}
    return ModelRequest(messages=messages or (user("Go."),), **{**usual, **fields})


class Client:
    """A connection, and all that its listener heard."""

    def __init__(self, connection):
        self.connection = connection
        self.progress = []

    async def ask(self, *messages, **fields):
        asked = request(*messages, **fields)
        return await self.connection.complete(self.connection.model, asked, self.progress.append)

    def heard(self, kind):
        return [item for item in self.progress if isinstance(item, kind)]

    def streamed(self, kind):
        return "".join(item.text for item in self.heard(kind))

    @property
    def window(self):
        return self.connection.context_window(self.connection.model)


def events(*payloads):
    lines = [payload if isinstance(payload, str) else json.dumps(payload) for payload in payloads]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def chat_stream(*chunks, finish_reason="stop"):
    return events(*chunks, delta(finish_reason), "[DONE]")


def anthropic_stream(*blocks, stop_reason="end_turn", **stop_fields):
    """Each block is its start, followed by its deltas."""
    payloads = [{"type": "message_start", "message": {"usage": {"input_tokens": 5}}}]
    for index, (start, *deltas) in enumerate(blocks):
        payloads.append({"type": "content_block_start", "index": index, "content_block": start})
        payloads += [
            {"type": "content_block_delta", "index": index, "delta": one} for one in deltas
        ]
    stop = {"type": "message_delta", "delta": {"stop_reason": stop_reason, **stop_fields}}
    return events(*payloads, stop, {"type": "message_stop"})
