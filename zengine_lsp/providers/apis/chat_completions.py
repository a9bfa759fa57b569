"""Chat Completions, as OpenAI and compatible servers speak it: the request and its stream."""

import json
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct, field

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    ModelRequest,
    TextPart,
    ToolCall,
    Usage,
    UserMessage,
)
from zengine_lsp.providers.apis.api import Draft, StreamReader, Target
from zengine_lsp.providers.apis.parts import (
    CACHE_MARKER,
    IMAGE_FOLLOWS,
    arguments_received,
    arguments_to_replay,
    chat_tools,
    data_url,
    images_of,
    openai_usage,
    system_messages,
    text_of,
)
from zengine_lsp.providers.apis.stops import stop_for
from zengine_lsp.providers.apis.think_tags import ThinkTagSplitter
from zengine_lsp.providers.calls import RawCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.errors.failures import read_failure
from zengine_lsp.providers.port import CallBegun, Progress, ReasoningChunk, TextChunk
from zengine_lsp.providers.vendors import DEEPSEEK, GEMINI, OPENAI, OPENROUTER
from zengine_lsp.text.json_text import parse_json

_UNSIGNED_CALL = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
"""Gemini refuses a call without a signature. This stands in where another model made the call."""
_THINKING_PARTS = "thinking_parts"
"""Where a stored reply keeps the reasoning that came in its content, and goes back there."""
_RESULTS_NOTED = {"role": "assistant", "content": "(The results have arrived.)"}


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
            messages.extend(_user(message, target))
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


def _user(message: UserMessage, target: Target) -> Iterator[JsonObject]:
    # A tool message holds only text, so its images go into the user's message.
    content: list[Content] = []
    for result in message.results:
        text = text_of(result.content) or IMAGE_FOLLOWS
        yield {"role": "tool", "tool_call_id": result.call_id, "content": text}
        if images := images_of(result.content):
            content += [TextPart(text=f"From the result of {result.call_id}:"), *images]
    content += message.content
    if content and message.results and not target.takes("user_after_tool"):
        yield _RESULTS_NOTED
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
        is_on_vertex = target.endpoint.vendor is None and target.model.startswith("google/gemini")
        if received and (target.endpoint.vendor is GEMINI or is_on_vertex):
            received[0] = _UNSIGNED_CALL
    if not target.takes("reasoning_replay"):
        native = {}
    thought = native.pop(_THINKING_PARTS, None)
    sent: JsonObject = {"role": "assistant", "content": message.text, **native}
    if thought:
        said = [{"type": "text", "text": sent["content"]}] if sent["content"] else []
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": thought}]}
        sent["content"] = [thinking, *said]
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


_REASONING_FIELDS = ("reasoning_content", "reasoning")
_STREAMED_DETAIL_FIELDS = ("text", "summary", "data")


class _OpenCall(Struct):
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: JsonObject = field(default_factory=dict)
    """Fields that are not in OpenAI's API, such as Gemini's signature."""

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        """Whether a delta at this call's index begins another call."""
        if call_id and self.id:
            # A few servers make up a new id for each nameless fragment.
            if call_id != self.id:
                return bool(name)
            if not arguments.lstrip().startswith("{") or self.is_replaced_by(arguments):
                return False
        if not (name and self.name):
            return False
        if not any(self.arguments):
            return name != self.name
        return self.is_complete

    def is_replaced_by(self, arguments: str) -> bool:
        """Some servers open a call with `{}`, and some send all of it again at its end."""
        if not arguments.startswith("{"):
            return False
        return "".join(self.arguments) in ("{}", arguments) and self.is_complete

    @property
    def is_complete(self) -> bool:
        try:
            parse_json("".join(self.arguments))
        except ValueError:
            return False
        return True


class ChatReader(StreamReader):
    def __init__(self) -> None:
        self._splitter = ThinkTagSplitter()
        self._streamed: defaultdict[str, list[str]] = defaultdict(list)
        self._thinking_parts: list[str] = []
        self._details: list[JsonObject] = []
        self._extras: JsonObject = {}
        self._calls: list[_OpenCall] = []
        self._finish_reason = ""
        self._usage = Usage()

    @property
    def is_whole(self) -> bool:
        # Servers differ in which of the two end markers they send.
        if self._finish_reason:
            return True
        # A gateway that has lost the model may still send `[DONE]`, in the middle of a call.
        is_cut = any(any(call.arguments) and not call.is_complete for call in self._calls[-1:])
        return self.has_ended and not is_cut

    @property
    def usage(self) -> Usage:
        return self._usage

    def read_done(self) -> None:
        self.has_ended = True

    def read(self, event: JsonObject) -> Iterator[Progress]:
        # Groq has a field of its own.
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            details = usage.get("prompt_tokens_details") or {
                "cached_tokens": usage.get("prompt_cache_hit_tokens")
            }
            self._usage = openai_usage(
                usage, usage.get("prompt_tokens"), details, usage.get("completion_tokens")
            )
        for choice in (event.get("choices") or [])[:1]:
            if choice.get("error"):
                raise read_failure(json.dumps(choice))
            yield from self._read_delta(choice.get("delta") or {})
            self._finish_reason = choice.get("finish_reason") or self._finish_reason

    def _read_delta(self, delta: JsonObject) -> Iterator[Progress]:
        # A server that fills both reasoning fields puts the same text in each.
        if name := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
            self._streamed[name].append(delta[name])
            yield ReasoningChunk(well_formed(delta[name]))
        for detail in delta.get("reasoning_details") or ():
            self._merge_detail(detail)
        if delta.get("extra_content"):
            self._extras["extra_content"] = delta["extra_content"]
        content = delta.get("content") or []
        for part in content if isinstance(content, list) else [content]:
            yield from self._read_part(part if isinstance(part, dict) else {"text": part})
        if refusal := delta.get("refusal"):
            yield from self._read_part({"type": "refusal", "refusal": refusal})
        for call_delta in delta.get("tool_calls") or ():
            yield from self._read_call(call_delta)

    def _read_part(self, part: JsonObject) -> Iterator[Progress]:
        """Mistral and some gateways send content as parts. Citations and media are passed over."""
        match part.get("type"):
            case "text" | "output_text" | None if text := part.get("text"):
                self._streamed["content"].append(text)
                yield from self._splitter.feed(text)
            case "refusal":
                self._streamed["refusal"].append(part["refusal"])
                yield TextChunk(well_formed(part["refusal"]))
            case "thinking" | "reasoning" as kind:
                thought = part.get(kind) or part.get("summary") or part.get("text") or ""
                if isinstance(thought, list):
                    thought = "".join(piece.get("text") or "" for piece in thought)
                    self._thinking_parts += [thought] if kind == "thinking" else []
                if thought:
                    yield ReasoningChunk(well_formed(thought))
            case _:
                pass

    def _merge_detail(self, fragment: JsonObject) -> None:
        """OpenRouter streams each reasoning block in fragments, and accepts only the whole back."""
        identity = (fragment.get("index"), fragment.get("type"))
        for detail in reversed(self._details):
            ids = {detail.get("id"), fragment.get("id")} - {None, ""}
            if (detail.get("index"), detail.get("type")) == identity and len(ids) < 2:
                for name, value in fragment.items():
                    if name in _STREAMED_DETAIL_FIELDS:
                        detail[name] = (detail.get(name) or "") + (value or "")
                    elif value:
                        detail[name] = value
                return
        self._details.append(fragment)

    def _read_call(self, delta: JsonObject) -> Iterator[Progress]:
        index = delta.get("index")
        function = delta.get("function") or {}
        call_id, name = str(delta.get("id") or ""), function.get("name") or ""
        arguments = arguments_received(function.get("arguments"))
        candidates = [call for call in self._calls if index in (None, call.index)]
        call = next((call for call in reversed(candidates) if call_id and call.id == call_id), None)
        call = call or (candidates[-1] if candidates else None)
        if call is None and self._calls and not (call_id or name or self._calls[-1].is_complete):
            # The index counts fragments, and not calls.
            call = self._calls[-1]
        if call is None or call.is_followed_by(call_id, name, arguments):
            call = _OpenCall(index)
            self._calls.append(call)
        call.id = call.id or call_id
        if name and not call.name:
            call.name = name
            yield CallBegun(well_formed(name))
        if call.is_replaced_by(arguments):
            call.arguments.clear()
        call.arguments.append(arguments)
        for key, value in delta.items():
            if value and key not in ("index", "id", "type", "function"):
                call.extras[key] = value

    def flush(self) -> list[Progress]:
        return self._splitter.flush()

    def draft(self) -> Draft:
        message: JsonObject = {name: "".join(parts) for name, parts in self._streamed.items()}
        refusal = message.pop("refusal", "")
        if not self._splitter.text.strip():
            # Blank text, or reasoning that never closed its tag, is not worth sending back.
            message.pop("content", None)
        if thought := "".join(self._thinking_parts):
            message[_THINKING_PARTS] = thought
        if self._details:
            message["reasoning_details"] = self._details
        calls = []
        for call in self._calls:
            arguments = "".join(call.arguments)
            if call.name or arguments:
                calls.append(RawCall(call.id, call.name, arguments))
                received = {**call.extras, "function": {"arguments": arguments}}
                message.setdefault("tool_calls", []).append(received)
        stop = "refused" if refusal else stop_for(self._finish_reason)
        blocks = [message | self._extras]
        return Draft(self._splitter.text + refusal, calls, blocks, stop, self._usage)
