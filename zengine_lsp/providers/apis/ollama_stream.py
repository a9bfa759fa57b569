"""Reads a stream of Ollama's native API, in which each call arrives whole."""

from collections.abc import Iterator

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers.apis.api import Draft, StreamReader
from zengine_lsp.providers.apis.parts import arguments_received
from zengine_lsp.providers.apis.think_tags import ThinkTagSplitter
from zengine_lsp.providers.calls import RawCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.port import CallBegun, Progress, ReasoningChunk, Stop


class OllamaReader(StreamReader):
    def __init__(self) -> None:
        self._splitter = ThinkTagSplitter()
        self._thinking: list[str] = []
        self._calls: list[RawCall] = []
        self._last: JsonObject = {}

    def read(self, event: JsonObject) -> Iterator[Progress]:
        message = event.get("message") or {}
        if thinking := message.get("thinking"):
            self._thinking.append(thinking)
            yield ReasoningChunk(well_formed(thinking))
        if content := message.get("content"):
            yield from self._splitter.feed(content)
        for call in message.get("tool_calls") or ():
            name = call["function"]["name"]
            arguments = arguments_received(call["function"].get("arguments"))
            self._calls.append(RawCall(call.get("id") or "", name, arguments))
            yield CallBegun(well_formed(name))
        if event.get("done"):
            self.has_ended = True
            self._last = event

    def flush(self) -> list[Progress]:
        return self._splitter.flush()

    def draft(self) -> Draft:
        blocks = [{"thinking": "".join(self._thinking)}] if self._thinking else []
        stop: Stop = "cut" if self._last.get("done_reason") == "length" else "finished"
        usage = Usage(
            input_tokens=self._last.get("prompt_eval_count") or 0,
            output_tokens=self._last.get("eval_count") or 0,
        )
        return Draft(self._splitter.text, self._calls, blocks, stop, usage)
