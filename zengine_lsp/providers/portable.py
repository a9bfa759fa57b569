"""Makes a request acceptable to any API, whichever provider its history came from.

Each message is changed on its own and always in the same way, so a longer history still begins
with the same bytes.
"""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache

from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    ImagePart,
    Message,
    ModelRequest,
    TextPart,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from zengine_lsp.protocol.options import ProviderKind

NO_REPLY = "(no reply)"
_NO_OUTPUT = TextPart(text="(no output)")
_NO_TEXT = TextPart(text="(no text)")
_UNSEEN_IMAGE = TextPart(text="(an image, which this model cannot see)")
_LONGEST_NAME = 64
_LONGEST_ID = 40


def portable(
    request: ModelRequest, kind: ProviderKind, model: str, images: bool, any_ids: bool
) -> ModelRequest:
    """Returns the request without blank parts, and without other models' provider-specific data."""
    messages: list[Message] = []
    call_ids: dict[str, str] = {}
    for message in request.messages:
        if isinstance(message, UserMessage):
            messages.append(_user_message(message, call_ids, images))
        else:
            sent = _assistant_message(message, kind, model, any_ids)
            call_ids = {old.id: new.id for old, new in zip(message.calls, sent.calls, strict=True)}
            messages.append(sent)
    tools = tuple(map(_tool, request.tools))
    return request.model_copy(update={"messages": tuple(messages), "tools": tools})


@lru_cache(maxsize=1024)
def wire_name(tool: str) -> str:
    return _plain(tool, _LONGEST_NAME)


def has_images(message: Message) -> bool:
    if isinstance(message, AssistantMessage):
        return False
    parts = [*message.content, *(part for result in message.results for part in result.content)]
    return any(isinstance(part, ImagePart) for part in parts)


def _plain(name: str, longest: int) -> str:
    if len(name) <= longest and re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", name)[: longest - len(digest) - 1]
    return f"{stem}_{digest}"


def _short_id(call_id: str) -> str:
    """Mistral's models take nine letters or digits, and nothing else."""
    if re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return call_id
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def _tool(tool: ToolSpec) -> ToolSpec:
    name = wire_name(tool.name)
    return tool if name == tool.name else tool.model_copy(update={"name": name})


def _assistant_message(
    message: AssistantMessage, kind: ProviderKind, model: str, any_ids: bool
) -> AssistantMessage:
    native = message.native
    if native and (native.provider, native.model) != (kind, model):
        native = None
    calls = []
    for call in message.calls:
        # Some servers only know their own ids, however those are spelt.
        call_id = call.id if native else _plain(call.id, _LONGEST_ID)
        call_id = call_id if any_ids else _short_id(call.id)
        name = wire_name(call.name)
        unchanged = (call_id, name) == (call.id, call.name)
        calls.append(call if unchanged else call.model_copy(update={"id": call_id, "name": name}))
    text = message.text
    if not text.strip():
        text = "" if calls else NO_REPLY
    return message.model_copy(update={"text": text, "calls": tuple(calls), "native": native})


def _user_message(message: UserMessage, call_ids: Mapping[str, str], images: bool) -> UserMessage:
    results = tuple(
        ToolResult(
            call_id=call_ids.get(result.call_id, result.call_id),
            content=_visible(result.content, images) or (_NO_OUTPUT,),
            is_error=result.is_error,
        )
        for result in message.results
    )
    content = _visible(message.content, images)
    return UserMessage(results=results, content=content if content or results else (_NO_TEXT,))


def _visible(content: tuple[Content, ...], images: bool) -> tuple[Content, ...]:
    parts: list[Content] = []
    for part in content:
        if isinstance(part, ImagePart):
            parts.append(part if images else _UNSEEN_IMAGE)
        elif part.text and not part.text.isspace():
            parts.append(part)
    return tuple(parts)
