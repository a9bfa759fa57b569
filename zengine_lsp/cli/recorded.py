"""The demo's recorded conversation, played back in place of a model."""

import re
from importlib.resources import files

import anyio

from zengine_lsp.context.prompt_cache import LOCAL_CACHE, PromptCache
from zengine_lsp.protocol.base import JsonObject, Value
from zengine_lsp.protocol.messages import AssistantMessage, ModelRequest, ToolCall, Usage
from zengine_lsp.providers.port import Listener, ProviderError, Reply, TextChunk


class RecordedCall(Value):
    name: str
    arguments: JsonObject


class RecordedReply(Value):
    text: str = ""
    calls: tuple[RecordedCall, ...] = ()


class Recording(Value):
    request: str
    replies: tuple[RecordedReply, ...]


def load_recording() -> Recording:
    return Recording.model_validate_json(
        files("zengine_lsp.cli").joinpath("recording.json").read_bytes()
    )


class RecordedModel:
    model = "recording"
    description = "a recorded conversation"

    def __init__(self, recording: Recording, seconds_a_word: float) -> None:
        self._replies = recording.replies
        self._seconds_a_word = seconds_a_word

    def context_window(self, model: str) -> int | None:
        return None

    async def look_up(self, model: str) -> None:
        """There is nobody to ask."""

    async def prompt_cache(self, model: str) -> PromptCache:
        return LOCAL_CACHE

    async def quote(self, model: str, usage: Usage) -> float | None:
        return 0

    def takes_optional_effort(self, model: str) -> bool:
        return False

    async def models(self) -> tuple[str, ...]:
        return (self.model,)

    async def complete(self, model: str, request: ModelRequest, listener: Listener) -> Reply:
        index = len(request.messages) // 2
        last = request.messages[-1]
        # The recording cannot adapt, and must not go on to claim what did not happen.
        has_failed = last.role == "user" and any(result.is_error for result in last.results)
        if has_failed or index >= len(self._replies):
            raise ProviderError("The run has left the recording, which cannot go on from here.")
        reply = self._replies[index]
        await anyio.sleep(self._seconds_a_word * 15)
        for word in re.findall(r"\S+\s*", reply.text):
            listener(TextChunk(word))
            await anyio.sleep(self._seconds_a_word)
        calls = tuple(
            ToolCall(id=f"recorded-{index}-{place}", name=call.name, arguments=call.arguments)
            for place, call in enumerate(reply.calls)
        )
        return Reply(AssistantMessage(text=reply.text, calls=calls), "finished", Usage())

    async def aclose(self) -> None:
        """It holds nothing open."""
