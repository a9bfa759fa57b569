"""Anthropic's Messages API, as the scripted model speaks it."""

import re

from tests.support.model_server.history import History, MalformedError, require
from tests.support.model_server.wire import event, fragments, signature

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": waiting\n\n"


def error(message):
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def read(body, headers):
    require(headers.get("anthropic-version"), "the anthropic-version header is required")
    require(isinstance(body.get("max_tokens"), int), "max_tokens: Field required")
    history = History()
    if "system" in body:
        history.system = "\n".join(_text(block) for block in _blocks(body["system"]))
    for tool in body.get("tools", []):
        history.tools.append((tool["name"], tool.get("description", ""), tool["input_schema"]))
    marked = [body, *body.get("tools", []), *_blocks(body.get("system", []))]
    for position, message in enumerate(body["messages"]):
        require(message["content"], f"messages.{position}: content must not be empty")
        for block in _blocks(message["content"]):
            marked.append(block)
            _read_block(history, body, position, block)
    breakpoints = sum("cache_control" in block for block in marked)
    require(breakpoints <= 4, f"at most 4 blocks may have cache_control, found {breakpoints}")
    return history


def _read_block(history, body, position, block):
    role = body["messages"][position]["role"]
    match block["type"], role:
        case ("text", _) | ("image", "user"):
            history.add_text(role, _text(block))
        case "tool_use", "assistant":
            require(re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]), "tool_use.id: invalid pattern")
            require(isinstance(block["input"], dict), "tool_use.input must be an object")
            history.add_call(block["id"], block["name"], block["input"])
        case "tool_result", "user":
            parts = _blocks(block.get("content", []))
            require(parts or not block.get("is_error"), "an error result needs content")
            history.add_result(block["tool_use_id"], "\n".join(_text(part) for part in parts))
        case "thinking", "assistant":
            require("cache_control" not in block, "a thinking block cannot have cache_control")
            require(
                block["signature"] == _sign(body, position, block["thinking"]),
                f"messages.{position}: Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation.",
            )
        case "redacted_thinking", "assistant":
            require(block["data"], "redacted_thinking needs data")
        case kind, _:
            raise MalformedError(f"messages.{position}: a {role} message cannot hold {kind}")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block):
    if block["type"] == "image":
        return "[image]"
    require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    return block["text"]


def _sign(body, position, thinking):
    prefix = [body.get("system"), body.get("tools"), body["messages"][:position]]
    return signature(without_cache_markers(prefix), thinking)


def without_cache_markers(value):
    if isinstance(value, list):
        return [without_cache_markers(item) for item in value]
    if isinstance(value, dict):
        return {
            key: without_cache_markers(item)
            for key, item in value.items()
            if key != "cache_control"
        }
    return value


def _block(index, start, deltas):
    yield event("content_block_start", index=index, content_block=start)
    for delta in deltas:
        yield event("content_block_delta", index=index, delta=delta)
    yield event("content_block_stop", index=index)


def opening(reply, body):
    usage = {
        "input_tokens": reply.usage.input_tokens,
        "cache_read_input_tokens": reply.usage.cache_read_tokens,
        "cache_creation_input_tokens": reply.usage.cache_write_tokens,
        "output_tokens": 1,
    }
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
    yield event("message_start", message={**message, "model": body["model"], "usage": usage})
    yield event("ping")
    if reply.reasoning:
        deltas = [
            {"type": "thinking_delta", "thinking": part} for part in fragments(reply.reasoning)
        ]
        signed = _sign(body, len(body["messages"]), reply.reasoning)
        deltas.append({"type": "signature_delta", "signature": signed})
        yield from _block(0, {"type": "thinking", "thinking": "", "signature": ""}, deltas)
    if reply.text:
        deltas = [{"type": "text_delta", "text": part} for part in fragments(reply.text)]
        yield from _block(int(bool(reply.reasoning)), {"type": "text", "text": ""}, deltas)


def calls(reply, body):
    for index, call in enumerate(reply.calls, start=bool(reply.reasoning) + bool(reply.text)):
        start = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        parts = fragments(call.arguments)
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield from _block(index, start, deltas)


def ending(reply, body):
    finished = "tool_use" if reply.calls else "end_turn"
    reason = {"finished": finished, "length": "max_tokens", "refused": "refusal"}[reply.stop]
    usage = {"input_tokens": None, "output_tokens": reply.usage.output_tokens}
    yield event("message_delta", delta={"stop_reason": reason, "stop_sequence": None}, usage=usage)
    yield event("message_stop")
