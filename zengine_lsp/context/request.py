"""The one place that builds a request, and measures it."""

import json
from collections.abc import Sequence

from zengine_lsp.context.history import History
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    ModelRequest,
    TextPart,
    ToolSpec,
    UserMessage,
)
from zengine_lsp.protocol.options import Effort

_CHARACTERS_A_TOKEN = 4
_CHARACTERS_AN_IMAGE = 6000


def main_request(
    history: History, tools: Sequence[ToolSpec], effort: Effort | None, chat_id: str
) -> ModelRequest:
    """The system text and tools never vary, so that caches and reasoning signatures hold.

    What does vary, such as the date or the mode, is said in the messages.
    """
    return ModelRequest(
        system=prompt("system"),
        messages=history.messages(),
        tools=tuple(tools),
        effort=effort,
        cache_key=chat_id,
    )


def side_request(task: str, text: str) -> ModelRequest:
    """A request with no tools and no history. `task` names its prompt."""
    return ModelRequest(
        system=prompt(task), messages=(UserMessage(content=(TextPart(text=text),)),)
    )


def estimate_layers(request: ModelRequest) -> dict[str, int]:
    """Rough token counts for the parts of a request."""
    messages = results = 0
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            messages += len(message.text)
            messages += sum(len(json.dumps(call.arguments)) for call in message.calls)
        else:
            messages += _length(message.content)
            results += sum(_length(result.content) for result in message.results)
    sizes = {
        "System prompt": len(request.system),
        "Tools": sum(len(tool.model_dump_json()) for tool in request.tools),
        "Messages": messages,
        "Tool results": results,
    }
    return {layer: size // _CHARACTERS_A_TOKEN for layer, size in sizes.items()}


def _length(content: Sequence[Content]) -> int:
    return sum(
        len(part.text) if isinstance(part, TextPart) else _CHARACTERS_AN_IMAGE for part in content
    )
