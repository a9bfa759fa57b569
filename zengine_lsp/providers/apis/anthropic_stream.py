"""Reads a stream of Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers.apis.api import Draft, StreamReader
from zengine_lsp.providers.apis.parts import arguments_received
from zengine_lsp.providers.calls import RawCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.errors.failures import RequestError
from zengine_lsp.providers.port import CallBegun, Progress, ReasoningChunk, Stop, TextChunk
from zengine_lsp.text.json_text import parse_json

_STOPS: Mapping[str, Stop] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "pause_turn": "paused",
    "refusal": "refused",
}


class AnthropicReader(StreamReader):
    def __init__(self) -> None:
        self._blocks: dict[int, JsonObject] = {}
        self._deltas: defaultdict[int, list[str]] = defaultdict(list)
        self._usage: JsonObject = {}
        self._stop_reason = ""
        self._refusal = ""

    def read(self, event: JsonObject) -> Iterator[Progress]:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                if block["type"] == "tool_use":
                    yield CallBegun(well_formed(block["name"]))
                elif block["type"] == "text" and block.get("text"):
                    yield TextChunk(well_formed(block["text"]))
            case "content_block_delta":
                yield from self._read_delta(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                yield from self._read_stop(event.get("delta") or {})
            case "message_stop":
                self.has_ended = True
            case _:
                pass

    def _read_delta(self, index: int, delta: JsonObject) -> Iterator[Progress]:
        block = self._blocks[index]
        match delta.get("type"):
            case "text_delta" if delta["text"]:
                self._deltas[index].append(delta["text"])
                yield TextChunk(well_formed(delta["text"]))
            case "thinking_delta" if delta["thinking"]:
                self._deltas[index].append(delta["thinking"])
                yield ReasoningChunk(well_formed(delta["thinking"]))
            case "input_json_delta":
                self._deltas[index].append(delta["partial_json"])
            case "signature_delta":
                block["signature"] = delta["signature"]
            case "citations_delta":
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case _:
                pass

    def _read_stop(self, delta: JsonObject) -> Iterator[Progress]:
        self._stop_reason = delta.get("stop_reason") or self._stop_reason
        if self._stop_reason == "schema_enforcement_failed":
            raise RequestError("garbled", "the reply did not fit the tools' schemas")
        if explanation := (delta.get("stop_details") or {}).get("explanation"):
            has_text = any(block["type"] == "text" for block in self._blocks.values())
            self._refusal = f"\n\n{explanation}" if has_text else explanation
            yield TextChunk(well_formed(self._refusal))

    def _count(self, usage: JsonObject | None) -> None:
        """Counts are running totals, and a null keeps the earlier one."""
        self._usage |= {name: count for name, count in (usage or {}).items() if count is not None}

    def draft(self) -> Draft:
        stop = _STOPS.get(self._stop_reason, "finished")
        text = ""
        calls = []
        blocks = []
        for index, block in self._blocks.items():
            streamed = "".join(self._deltas[index])
            match block["type"]:
                case "text":
                    block["text"] = (block.get("text") or "") + streamed
                    text += block["text"]
                    if not block["text"].strip():
                        continue
                case "thinking":
                    block["thinking"] = (block.get("thinking") or "") + streamed
                    if not block.setdefault("signature", "") and stop != "finished":
                        continue
                case "tool_use":
                    arguments = streamed or arguments_received(block.get("input") or None)
                    calls.append(RawCall(block.get("id") or "", block["name"], arguments))
                case _:
                    if streamed:
                        block["input"] = parse_json(streamed)
            blocks.append(block)
        return Draft(text + self._refusal, calls, blocks, stop, self.usage)

    @property
    def usage(self) -> Usage:
        return Usage(
            input_tokens=self._usage.get("input_tokens", 0),
            cache_read_tokens=self._usage.get("cache_read_input_tokens", 0),
            cache_write_tokens=self._usage.get("cache_creation_input_tokens", 0),
            output_tokens=self._usage.get("output_tokens", 0),
            cost_usd=self._usage.get("cost"),
        )
