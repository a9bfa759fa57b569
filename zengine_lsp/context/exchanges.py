"""A history as whole exchanges, and what the model sees of it once some are set aside."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from zengine_lsp.context.sizes import message_size
from zengine_lsp.context.touches import files_of
from zengine_lsp.protocol.messages import Content, Message, ToolCall, ToolResult, UserMessage


class ExchangeStart(Struct, frozen=True):
    """The start of a turn. Turns with no reply between them share one."""

    turn_id: str
    number: int
    request: str
    has_summary: bool = False


class Exchange(Struct, frozen=True, dict=True):
    """A user's turn and all up to the next one. No call is parted from its result."""

    opening: ExchangeStart
    messages: tuple[Message, ...]
    is_aside: bool

    @cached_property
    def size(self) -> int:
        return sum(map(message_size, self.messages))

    @property
    def work_size(self) -> int:
        """Without the request and the answer, which stay in view when it is set aside."""
        return self.size - len(self.opening.request) - len(self.answer)

    @property
    def calls(self) -> list[ToolCall]:
        return [call for each in self.messages if each.role == "assistant" for call in each.calls]

    @property
    def answer(self) -> str:
        """The agent's last words in it."""
        texts = (each.text for each in reversed(self.messages) if each.role == "assistant")
        return next(filter(str.strip, texts), "")

    def files(self, root: Path) -> list[str]:
        """The files that it touched, the latest first, since early calls mostly explore."""
        calls = reversed(self.calls)
        return list(dict.fromkeys(name for call in calls for name in files_of(call, root)))


class Aside(Struct, frozen=True):
    turn_ids: frozenset[str]
    place: int
    """Of the message that the stand-in joins."""
    stand_in: tuple[Content, ...]


def closed_exchanges(
    messages: Sequence[Message],
    openings: Mapping[int, ExchangeStart],
    aside: Collection[str],
    left_out: Collection[str],
) -> Iterator[Exchange]:
    """All but the latest, without the parts whose text is in `left_out`."""
    for start, end in pairwise(openings):
        own = [_without(message, left_out) for message in messages[start:end]]
        first, following = own[0], messages[end]
        assert isinstance(first, UserMessage) and isinstance(following, UserMessage)
        whole = (
            UserMessage(content=first.content),
            *own[1:],
            UserMessage(results=following.results),
        )
        yield Exchange(openings[start], whole, openings[start].turn_id in aside)


def narrowed(
    messages: Sequence[Message], openings: Mapping[int, ExchangeStart], aside: Aside | None
) -> Iterator[tuple[int, Message]]:
    """The messages that stay in view, each with its place among all."""
    results: tuple[ToolResult, ...] = ()
    is_hidden = False
    for place, message in enumerate(messages):
        if aside is None or place not in openings or message.role != "user":
            if not is_hidden:
                yield place, message
            continue
        # A turn that ended early leaves its last results in the message that opens the next.
        results = results if is_hidden else message.results
        is_hidden = openings[place].turn_id in aside.turn_ids
        if not is_hidden:
            stand_in = aside.stand_in if place == aside.place else ()
            yield place, UserMessage(results=results, content=(*stand_in, *message.content))


def _without(message: Message, texts: Collection[str]) -> Message:
    if message.role != "user" or not message.content:
        return message
    content = (part for part in message.content if part.type != "text" or part.text not in texts)
    return UserMessage(results=message.results, content=tuple(content))
