"""Reads a Chat Completions stream, with the liberties that compatible servers take."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers.apis.api import Draft, StreamReader
from zengine_lsp.providers.apis.parts import arguments_received, openai_usage
from zengine_lsp.providers.apis.think_tags import ThinkTagSplitter
from zengine_lsp.providers.calls import RawCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.errors.failures import RequestError, read_failure
from zengine_lsp.providers.port import CallBegun, Progress, ReasoningChunk, Stop, TextChunk
from zengine_lsp.text.json_text import parse_json

_STOPS: Mapping[str, Stop] = {"length": "cut", "content_filter": "refused"}
_FAILED_FINISHES = ("error", "abort", "network_error", "insufficient_system_resource")
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_STREAMED_DETAIL_FIELDS = ("text", "summary", "data")


@dataclass
class _OpenCall:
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
        if usage := event.get("usage"):
            details = usage.get("prompt_tokens_details") or {
                "cached_tokens": usage.get("prompt_cache_hit_tokens")
            }
            self._usage = openai_usage(
                usage.get("prompt_tokens"),
                details,
                usage.get("completion_tokens"),
                usage.get("cost"),
            )
        for choice in (event.get("choices") or [])[:1]:
            if choice.get("error"):
                raise read_failure(json.dumps(choice))
            yield from self._read_delta(choice.get("delta") or {})
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            if self._finish_reason in _FAILED_FINISHES:
                raise RequestError("server", f"the reply ended with {self._finish_reason}")

    def _read_delta(self, delta: JsonObject) -> Iterator[Progress]:
        # A server that fills both reasoning fields puts the same text in each.
        if name := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
            self._streamed[name].append(delta[name])
            yield ReasoningChunk(well_formed(delta[name]))
        for detail in delta.get("reasoning_details") or ():
            self._merge_detail(detail)
        if delta.get("extra_content"):
            self._extras["extra_content"] = delta["extra_content"]
        if content := delta.get("content"):
            self._streamed["content"].append(content)
            yield from self._splitter.feed(content)
        if refusal := delta.get("refusal"):
            self._streamed["refusal"].append(refusal)
            yield TextChunk(well_formed(refusal))
        for call_delta in delta.get("tool_calls") or ():
            yield from self._read_call(call_delta)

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
        if self._details:
            message["reasoning_details"] = self._details
        calls = []
        for call in self._calls:
            arguments = "".join(call.arguments)
            if call.name or arguments:
                calls.append(RawCall(call.id, call.name, arguments))
                received = {**call.extras, "function": {"arguments": arguments}}
                message.setdefault("tool_calls", []).append(received)
        stop = "refused" if refusal else _STOPS.get(self._finish_reason, "finished")
        blocks = [message | self._extras]
        return Draft(self._splitter.text + refusal, calls, blocks, stop, self._usage)
