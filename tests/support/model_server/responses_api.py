"""OpenAI's Responses API, as the scripted model speaks it. Nothing is stored between requests."""

import json

from tests.support.model_server import chat_api
from tests.support.model_server.history import History, MalformedError, require
from tests.support.model_server.wire import event, fragments, signature

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": waiting\n\n"

error = chat_api.error


def read(body, headers):
    history = History()
    history.system = body.get("instructions", "")
    for tool in body.get("tools", []):
        history.tools.append((tool["name"], tool["description"], tool["parameters"]))
    items = body["input"]
    ids = [item["id"] for item in items if "id" in item]
    require(len(ids) == len(set(ids)), "Duplicate item found")
    for item, following in zip(items, [*items[1:], {}], strict=False):
        match item.get("type", "message"):
            case "message":
                require(item["content"], "a message must not be empty")
                history.add_text(item["role"], _text(item["content"], item["role"]))
            case "function_call":
                require(len(item["call_id"]) <= 64, "a call_id may have 64 characters")
                history.add_call(item["call_id"], item["name"], json.loads(item["arguments"]))
            case "function_call_output":
                history.add_result(item["call_id"], _text(item["output"], "user"))
            case "reasoning":
                require(
                    item.get("encrypted_content") == signature(item["id"], item["summary"]),
                    f"The encrypted content for item {item['id']} could not be verified.",
                )
                require(
                    following.get("role") == "assistant" or "arguments" in following,
                    f"Item {item['id']} of type 'reasoning' lacks its required following item.",
                )
            case kind:
                raise MalformedError(f"unknown item type {kind}")
    return history


def _text(content, role):
    if isinstance(content, str):
        return content
    allowed = {"output_text", "refusal"} if role == "assistant" else {"input_text", "input_image"}
    require(all(part["type"] in allowed for part in content), f"{role} content must be {allowed}")
    return "\n".join(part.get("text", part.get("refusal", "[image]")) for part in content)


def _item(index, added, delta_type, text, done):
    yield event("response.output_item.added", output_index=index, item=added)
    for part in fragments(text):
        yield event(delta_type, output_index=index, item_id=added["id"], delta=part)
    yield event("response.output_item.done", output_index=index, item={**added, **done})


def opening(reply, body):
    suffix = signature(body["input"])[:16]
    yield event("response.created", response={"id": f"resp_{suffix}", "status": "in_progress"})
    if reply.reasoning:
        added = {"type": "reasoning", "id": f"rs_{suffix}", "summary": []}
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        done = {"summary": summary, "encrypted_content": signature(added["id"], summary)}
        yield from _item(0, added, "response.reasoning_summary_text.delta", reply.reasoning, done)
    if reply.text:
        added = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "content": []}
        done = {
            "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
            "status": "completed",
            "phase": "commentary" if reply.calls else "final_answer",
        }
        index = int(bool(reply.reasoning))
        yield from _item(index, added, "response.output_text.delta", reply.text, done)


def calls(reply, body):
    suffix = signature(body["input"])[:16]
    for index, call in enumerate(reply.calls, start=bool(reply.reasoning) + bool(reply.text)):
        added = {
            "type": "function_call",
            "id": f"fc_{suffix}_{index}",
            "call_id": call.id,
            "name": call.name,
            "arguments": "",
        }
        done = {"arguments": call.arguments, "status": "completed"}
        delta_type = "response.function_call_arguments.delta"
        yield from _item(index, added, delta_type, call.arguments, done)


def ending(reply, body):
    usage = {
        "input_tokens": reply.usage.prompt_tokens,
        "input_tokens_details": {
            "cached_tokens": reply.usage.cache_read_tokens,
            "cache_write_tokens": reply.usage.cache_write_tokens,
        },
        "output_tokens": reply.usage.output_tokens,
    }
    if reply.stop == "finished":
        yield event("response.completed", response={"status": "completed", "usage": usage})
    else:
        reason = {"length": "max_output_tokens", "refused": "content_filter"}[reply.stop]
        response = {"status": "incomplete", "incomplete_details": {"reason": reason}}
        yield event("response.incomplete", response={**response, "usage": usage})
