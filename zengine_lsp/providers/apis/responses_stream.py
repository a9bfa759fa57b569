"""Reads a stream of OpenAI's Responses API."""

import json
from collections.abc import Iterator

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers.apis.api import Draft, StreamReader
from zengine_lsp.providers.apis.parts import arguments_received, openai_usage
from zengine_lsp.providers.calls import RawCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.errors.failures import read_failure
from zengine_lsp.providers.port import CallBegun, Progress, ReasoningChunk, Stop, TextChunk


class ResponsesReader(StreamReader):
    def __init__(self) -> None:
        self._items: list[JsonObject] = []
        """Only from `done` events: the `added` copy of an item may lack its encrypted content."""
        self._open_call: JsonObject | None = None
        self._text: list[str] = []
        self._response: JsonObject = {}
        self._is_incomplete = False

    def read(self, event: JsonObject) -> Iterator[Progress]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                yield from self._write(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield ReasoningChunk(well_formed(event["delta"]))
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield ReasoningChunk("\n\n")
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                self._open_call = {**event["item"], "arguments": ""}
                yield CallBegun(well_formed(event["item"].get("name") or ""))
            case "response.output_item.added" if event["item"]["type"] == "message" and self._text:
                yield from self._write("\n\n")
            case "response.function_call_arguments.delta" if self._open_call:
                self._open_call["arguments"] += event["delta"]
            case "response.output_item.done":
                self._items.append(event["item"])
                if event["item"]["type"] == "function_call":
                    self._open_call = None
            case "response.completed" | "response.incomplete":
                yield from self._end(event["response"], event["type"] == "response.incomplete")
            case "response.failed":
                self._response = event["response"]
                raise read_failure(json.dumps(event["response"].get("error") or {}))
            case _:
                pass

    def _write(self, text: str) -> Iterator[Progress]:
        if text:
            self._text.append(text)
            yield TextChunk(well_formed(text))

    def _end(self, response: JsonObject, is_incomplete: bool) -> Iterator[Progress]:
        self.has_ended = True
        self._response = response
        self._is_incomplete = is_incomplete or response.get("status") == "incomplete"
        if len(response.get("output") or ()) > len(self._items):
            self._items = response["output"]
        elif self._open_call:
            self._items.append(self._open_call)
        if not self._text:
            for part in self._message_parts():
                yield from self._write(part.get("text") or part.get("refusal") or "")

    def _message_parts(self) -> list[JsonObject]:
        messages = [item for item in self._items if item["type"] == "message"]
        return [part for message in messages for part in message.get("content") or ()]

    def draft(self) -> Draft:
        calls = [
            RawCall(
                item.get("call_id") or "", item["name"], arguments_received(item.get("arguments"))
            )
            for item in self._items
            if item["type"] == "function_call"
        ]
        return Draft("".join(self._text), calls, self._replayable(), self._stop(), self.usage)

    @property
    def usage(self) -> Usage:
        counts = self._response.get("usage") or {}
        return openai_usage(
            counts.get("input_tokens"),
            counts.get("input_tokens_details"),
            counts.get("output_tokens"),
            counts.get("cost"),
        )

    def _stop(self) -> Stop:
        reason = (self._response.get("incomplete_details") or {}).get("reason")
        has_refusal = any(part["type"] == "refusal" for part in self._message_parts())
        if reason == "content_filter" or has_refusal:
            return "refused"
        return "cut" if self._is_incomplete else "finished"

    def _replayable(self) -> list[JsonObject]:
        """The items, or none if the API would refuse them: then text and calls are sent plain."""
        items = [item for item in self._items if item["type"] != "message" or item.get("content")]
        while items and items[-1]["type"] == "reasoning":
            items.pop()
        # Nothing is stored, so reasoning that has only an id could not be looked up.
        has_lost_reasoning = any(
            item["type"] == "reasoning"
            and not (item.get("encrypted_content") or item.get("content"))
            for item in items
        )
        has_lost_text = bool(self._text) and not self._message_parts()
        return [] if has_lost_reasoning or has_lost_text else items
