"""Builds a request for Ollama's native API, the only one there that takes a context size."""

from collections.abc import Iterator, Mapping

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import AssistantMessage, ModelRequest, UserMessage
from zengine_lsp.providers.apis.api import Target
from zengine_lsp.providers.apis.parts import (
    IMAGE_FOLLOWS,
    chat_tools,
    images_of,
    system_messages,
    text_of,
)


def build(request: ModelRequest, target: Target) -> JsonObject:
    options = {"num_ctx": target.traits.context_window}
    if limit := target.settings.model.max_output_tokens:
        options["num_predict"] = limit
    body: JsonObject = {"model": target.model, "stream": True, "options": options}
    if effort := target.traits.nearest_effort(request.effort):
        # Only gpt-oss has levels. Other models think or do not.
        body["think"] = effort if "gpt-oss" in target.model else True
    body |= chat_tools(request)
    messages = system_messages(request)
    tool_names: dict[str, str] = {}
    for message in request.messages:
        if isinstance(message, UserMessage):
            messages += _user(message, tool_names)
        else:
            tool_names = {call.id: call.name for call in message.calls}
            messages.append(_assistant(message))
    return {**body, "messages": messages}


def _user(message: UserMessage, tool_names: Mapping[str, str]) -> Iterator[JsonObject]:
    # Templates show only the user's images to the model, so those of results go there.
    images = []
    for result in message.results:
        text = text_of(result.content) or IMAGE_FOLLOWS
        yield {"role": "tool", "tool_name": tool_names.get(result.call_id, ""), "content": text}
        images += images_of(result.content)
    images += images_of(message.content)
    sent: JsonObject = {"role": "user", "content": text_of(message.content)}
    if images:
        sent["images"] = [image.data for image in images]
    if images or message.content:
        yield sent


def _assistant(message: AssistantMessage) -> JsonObject:
    sent: JsonObject = {"role": "assistant", "content": message.text}
    if message.native:
        sent |= message.native.blocks[0]
    if message.calls:
        sent["tool_calls"] = [
            {"function": {"name": call.name, "arguments": call.arguments}} for call in message.calls
        ]
    return sent
