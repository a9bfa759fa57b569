"""Builds a request for OpenAI's Responses API. Nothing is stored there: items are replayed."""

from collections.abc import Iterator

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    ModelRequest,
    TextPart,
    ToolCall,
    UserMessage,
)
from zengine_lsp.providers.apis.api import Target
from zengine_lsp.providers.apis.parts import (
    arguments_to_replay,
    data_url,
    function_of,
    images_of,
    text_of,
)
from zengine_lsp.providers.vendors import OPENAI


def build(request: ModelRequest, target: Target) -> JsonObject:
    body: JsonObject = {"model": target.model, "stream": True, "store": False}
    if target.takes("encrypted_reasoning"):
        body["include"] = ["reasoning.encrypted_content"]
    if limit := target.settings.model.max_output_tokens:
        body["max_output_tokens"] = limit
    if reasoning := _reasoning(request, target):
        body["reasoning"] = reasoning
    if request.cache_key and target.takes("cache_hints"):
        body["prompt_cache_key"] = request.cache_key
    if request.system.strip():
        body["instructions"] = request.system
    if request.tools:
        # Strict mode would make every optional argument a required one.
        body["tools"] = [
            {"type": "function", **function_of(tool), "strict": False} for tool in request.tools
        ]
    items: list[JsonObject] = []
    for message in request.messages:
        items += _user(message) if isinstance(message, UserMessage) else _assistant(message)
    return {**body, "input": items}


def _reasoning(request: ModelRequest, target: Target) -> JsonObject:
    reasoning: JsonObject = {}
    if effort := target.traits.nearest_effort(request.effort):
        reasoning["effort"] = effort
    reasons_by_default = target.endpoint.vendor is OPENAI and target.takes("effort")
    if (effort or (reasons_by_default and request.tools)) and target.takes("reasoning_summary"):
        reasoning["summary"] = "auto"
    return reasoning


def _user(message: UserMessage) -> Iterator[JsonObject]:
    for result in message.results:
        has_images = bool(images_of(result.content))
        output = list(map(_part, result.content)) if has_images else text_of(result.content)
        yield {"type": "function_call_output", "call_id": result.call_id, "output": output}
    if message.content:
        yield {"type": "message", "role": "user", "content": list(map(_part, message.content))}


def _part(part: Content) -> JsonObject:
    if isinstance(part, TextPart):
        return {"type": "input_text", "text": part.text}
    return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}


def _assistant(message: AssistantMessage) -> Iterator[JsonObject]:
    native = message.native.blocks if message.native else ()
    if native and sum(item["type"] == "function_call" for item in native) == len(message.calls):
        calls = iter(message.calls)
        for item in native:
            yield _function_call(next(calls), item) if item["type"] == "function_call" else item
        return
    if message.text:
        yield {"type": "message", "role": "assistant", "content": message.text}
    for call in message.calls:
        yield _function_call(call, {})


def _function_call(call: ToolCall, received: JsonObject) -> JsonObject:
    return {
        **received,
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": arguments_to_replay(call, received.get("arguments")),
    }
