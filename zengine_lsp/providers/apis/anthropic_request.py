"""Builds a request for Anthropic's Messages API."""

from collections.abc import Mapping

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    ModelRequest,
    TextPart,
    ToolCall,
    UserMessage,
)
from zengine_lsp.protocol.options import Effort
from zengine_lsp.providers.apis.api import Target
from zengine_lsp.providers.apis.parts import CACHE_MARKER
from zengine_lsp.providers.portable import NO_REPLY

_UNKNOWN_MODEL_OUTPUT_TOKENS = 16_000
_MOST_DEFAULT_OUTPUT_TOKENS = 64_000
_SMALLEST_THINKING_BUDGET = 1024
_THINKING_BUDGETS: Mapping[Effort, int] = {
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 32_000,
}


def build(request: ModelRequest, target: Target) -> JsonObject:
    max_tokens = _max_tokens(target)
    body: JsonObject = {"model": target.model, "max_tokens": max_tokens, "stream": True}
    if effort := target.traits.nearest_effort(request.effort):
        body["output_config"] = {"effort": effort}
    if thinking := _thinking(request, target, max_tokens):
        body["thinking"] = thinking
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
            for tool in request.tools
        ]
    if request.system.strip():
        body["system"] = [{"type": "text", "text": request.system}]
    body["messages"] = [
        {
            "role": message.role,
            "content": _user(message) if isinstance(message, UserMessage) else _assistant(message),
        }
        for message in request.messages
    ]
    if request.cache_key and target.takes("cache_hints"):
        _mark_for_caching(body)
    return body


def _max_tokens(target: Target) -> int:
    limit = target.traits.max_output_tokens
    if chosen := target.settings.model.max_output_tokens:
        return min(chosen, limit or chosen)
    default = min(limit or _UNKNOWN_MODEL_OUTPUT_TOKENS, _MOST_DEFAULT_OUTPUT_TOKENS)
    # Some servers count the room asked for against the window.
    window = target.traits.context_window or target.settings.model.context_window
    return min(default, max(window // 4, 1)) if window else default


def _thinking(request: ModelRequest, target: Target, max_tokens: int) -> JsonObject | None:
    if not target.takes("effort"):
        return None
    if target.traits.thinking == "adaptive" and (request.tools or request.effort):
        return {"type": "adaptive", "display": "summarized"}
    if target.traits.thinking == "budget" and request.effort:
        budget = min(_THINKING_BUDGETS[request.effort], max_tokens // 2)
        if budget >= _SMALLEST_THINKING_BUDGET:
            return {"type": "enabled", "budget_tokens": budget}
    return None


def _mark_for_caching(body: JsonObject) -> None:
    """Mark the system text, this request's end, and the end of the request before it.

    A marker looks back only about 20 blocks, which one batch of calls and results can exceed.
    """
    user_contents = [
        message["content"] for message in body["messages"] if message["role"] == "user"
    ]
    for blocks in (body.get("system"), *user_contents[-2:]):
        if blocks:
            blocks[-1] |= CACHE_MARKER


def _user(message: UserMessage) -> list[JsonObject]:
    blocks = []
    for result in message.results:
        block: JsonObject = {
            "type": "tool_result",
            "tool_use_id": result.call_id,
            "content": [_content(part) for part in result.content],
        }
        if result.is_error:
            block["is_error"] = True
        blocks.append(block)
    return blocks + [_content(part) for part in message.content]


def _content(part: Content) -> JsonObject:
    if isinstance(part, TextPart):
        return {"type": "text", "text": part.text}
    source = {"type": "base64", "media_type": part.media_type, "data": part.data}
    return {"type": "image", "source": source}


def _assistant(message: AssistantMessage) -> list[JsonObject]:
    native = message.native.blocks if message.native else ()
    is_whole = native and all(map(_is_whole, native))
    if not is_whole or sum(block["type"] == "tool_use" for block in native) != len(message.calls):
        text = [{"type": "text", "text": message.text}] if message.text else []
        return [*text, *(_tool_use(call) for call in message.calls)]
    calls = iter(message.calls)
    blocks = [
        block | _tool_use(next(calls)) if block["type"] == "tool_use" else block for block in native
    ]
    if blocks[-1]["type"] in ("thinking", "redacted_thinking"):
        # A message may not end with thinking, which a reply that was cut can.
        blocks.append({"type": "text", "text": NO_REPLY})
    return blocks


def _is_whole(block: JsonObject) -> bool:
    """Whether a stored block is complete.

    A damaged one would make the API refuse every later request.
    """
    match block:
        case {"type": "text", "text": str(text)}:
            return bool(text.strip())
        case {"type": "thinking", "thinking": str(), "signature": str()}:
            return True
        case {"type": "redacted_thinking", "data": str()}:
            return True
        case {"type": str(kind)}:
            return kind not in ("", "text", "thinking", "redacted_thinking")
        case _:
            return False


def _tool_use(call: ToolCall) -> JsonObject:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
