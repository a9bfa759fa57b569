"""Builds a request for Chat Completions, as OpenAI and the many compatible servers take it."""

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
    CACHE_MARKER,
    IMAGE_FOLLOWS,
    arguments_to_replay,
    chat_tools,
    data_url,
    images_of,
    system_messages,
    text_of,
)
from zengine_lsp.providers.vendors import DEEPSEEK, GEMINI, OPENAI, OPENROUTER

_UNSIGNED_CALL = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
"""Gemini refuses a call without a signature. This stands in where another model made the call."""


def build(request: ModelRequest, target: Target) -> JsonObject:
    body: JsonObject = {"model": target.model, "stream": True}
    if target.takes("stream_usage"):
        body["stream_options"] = {"include_usage": True}
    # With no limit, vLLM gives the reply all the room that the prompt leaves.
    if limit := target.settings.model.max_output_tokens:
        body[_max_tokens_field(target)] = limit
    if request.tools and not target.takes("reasoning_with_tools"):
        body["reasoning_effort"] = "none"
    elif effort := target.traits.nearest_effort(request.effort):
        is_deepseek_gap = target.endpoint.vendor is DEEPSEEK and effort in ("medium", "xhigh")
        body["reasoning_effort"] = "high" if is_deepseek_gap else effort
    is_cached = request.cache_key is not None and target.takes("cache_hints")
    if is_cached and target.endpoint.vendor is OPENAI:
        body["prompt_cache_key"] = request.cache_key
    body |= chat_tools(request)
    messages = system_messages(request)
    for message in request.messages:
        if isinstance(message, UserMessage):
            messages.extend(_user(message))
        else:
            messages.append(_assistant(message, target))
    if is_cached and target.endpoint.vendor is OPENROUTER and "anthropic/" in target.model:
        _mark_for_caching(messages)
    return {**body, "messages": messages}


def _max_tokens_field(target: Target) -> str:
    if target.settings.provider.max_tokens_field:
        return target.settings.provider.max_tokens_field
    is_newer = target.endpoint.vendor is OPENAI or not target.takes("max_tokens_field")
    return "max_completion_tokens" if is_newer else "max_tokens"


def _mark_for_caching(messages: list[JsonObject]) -> None:
    """Claude caches only what is marked: the system text, and the ends of the last two requests."""
    ends = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if message["role"] == "assistant":
            continue
        # Only a part can carry a marker. All become parts, so none changes as the marker moves.
        if isinstance(message["content"], str):
            message["content"] = [{"type": "text", "text": message["content"]}]
        if following is None or following["role"] == "assistant":
            ends.append(message)
    for message in (messages[0], *ends[-2:]):
        message["content"][-1] |= CACHE_MARKER


def _user(message: UserMessage) -> Iterator[JsonObject]:
    # A tool message holds only text, so its images go into the user's message.
    content: list[Content] = []
    for result in message.results:
        text = text_of(result.content) or IMAGE_FOLLOWS
        yield {"role": "tool", "tool_call_id": result.call_id, "content": text}
        if images := images_of(result.content):
            content += [TextPart(text=f"From the result of {result.call_id}:"), *images]
    content += message.content
    if images_of(content):
        yield {"role": "user", "content": [_part(part) for part in content]}
    elif content:
        yield {"role": "user", "content": text_of(content)}


def _part(part: Content) -> JsonObject:
    if isinstance(part, TextPart):
        return {"type": "text", "text": part.text}
    return {"type": "image_url", "image_url": {"url": data_url(part)}}


def _assistant(message: AssistantMessage, target: Target) -> JsonObject:
    native = dict(message.native.blocks[0]) if message.native else {}
    received = native.pop("tool_calls", [])
    if len(received) != len(message.calls):
        received = [{}] * len(message.calls)
        if received and target.endpoint.vendor is GEMINI:
            received[0] = _UNSIGNED_CALL
    sent: JsonObject = {"role": "assistant", "content": message.text, **native}
    if target.endpoint.vendor is DEEPSEEK:
        # Once tools are in use, DeepSeek refuses an assistant message without this field.
        sent.setdefault("reasoning_content", "")
    if message.calls:
        sent["content"] = sent["content"] or None
        sent["tool_calls"] = list(map(_tool_call, message.calls, received))
    return sent


def _tool_call(call: ToolCall, received: JsonObject) -> JsonObject:
    arguments = arguments_to_replay(call, received.get("function", {}).get("arguments"))
    function = {"name": call.name, "arguments": arguments}
    return {**received, "id": call.id, "type": "function", "function": function}
