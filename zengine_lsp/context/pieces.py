"""A history as the pieces that a server may refuse, each of which can be set aside alone."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Literal

from msgspec import Struct

from zengine_lsp.context.notes import tagged
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    ToolCall,
    ToolSpec,
    UserMessage,
)

Origin = Literal["words", "attachment", "note", "result", "reply"]

_TEXT_GONE = tagged("A text was taken out here, as the provider refused it. Do not fetch it again.")
_IMAGE_GONE = tagged("An image was taken out here, as the provider refused a request that held it.")
_REPLY_GONE = "(This reply was taken out, as the provider refused it.)"


class Piece(Struct, frozen=True, dict=True):
    place: int
    """Of its message, among all."""
    number: int
    """Within its message."""
    content: Content
    """For a reply, its text and the arguments of its calls."""
    origin: Origin
    call: ToolCall | None = None
    """The one whose result it is part of."""

    @cached_property
    def digest(self) -> str:
        """It names this piece and no other, not even one with the same content."""
        data = self.content.text if self.content.type == "text" else self.content.data
        return _digest(f"{self.place} {self.number} {data}")


def tool_digest(tool: ToolSpec) -> str:
    """A tool that its server has changed since has another."""
    return _digest(tool.model_dump_json())


def pieces_of(message: Message, place: int, calls: Mapping[str, ToolCall]) -> Iterator[Piece]:
    """Without the markers of pieces that are set aside already."""
    if isinstance(message, AssistantMessage):
        arguments = (json.dumps(call.arguments, ensure_ascii=False) for call in message.calls)
        if message.text != _REPLY_GONE:
            yield Piece(place, 0, TextPart(text="\n".join((message.text, *arguments))), "reply")
        return
    numbers = count()
    found = [
        Piece(place, next(numbers), part, "result", calls.get(result.call_id))
        for result in message.results
        for part in result.content
    ]
    found += (Piece(place, next(numbers), part, _origin(part)) for part in message.content)
    yield from (piece for piece in found if piece.content not in (_TEXT_GONE, _IMAGE_GONE))


def without_pieces(message: Message, place: int, digests: Collection[str]) -> Message:
    """The message with a marker in place of each of these pieces. Every call keeps its result."""
    gone = {piece.number for piece in pieces_of(message, place, {}) if piece.digest in digests}
    if not gone:
        return message
    if isinstance(message, AssistantMessage):
        calls = tuple(ToolCall(id=call.id, name=call.name) for call in message.calls)
        return AssistantMessage(text=_REPLY_GONE, calls=calls)
    numbers = count()

    def kept(content: tuple[Content, ...]) -> tuple[Content, ...]:
        markers = {"text": _TEXT_GONE, "image": _IMAGE_GONE}
        return tuple(markers[part.type] if next(numbers) in gone else part for part in content)

    results = tuple(it.model_copy(update={"content": kept(it.content)}) for it in message.results)
    return UserMessage(results=results, content=kept(message.content))


def _origin(part: Content) -> Origin:
    if part.type == "image" or part.attached_file is not None:
        return "attachment"
    return "note" if part.is_note else "words"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
