"""Puts placeholders in place of withheld values, in a text or a message."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    UserMessage,
)

SHORTEST = 6
"""A shorter value would be met by chance in ordinary text, and is never withheld."""
_SHORTEST_FRAGMENT = 10
PLACEHOLDER = re.compile(r"\[secret withheld by the user: [A-Za-z ]{1,40}\]")


@dataclass(frozen=True)
class Secret:
    kind: str
    pieces: tuple[str, ...] = field(repr=False)
    """Its value. One that spans lines has a piece for each."""

    @property
    def length(self) -> int:
        return sum(map(len, self.pieces))


def placeholder(kind: str) -> str:
    return f"[secret withheld by the user: {kind}]"


@dataclass(frozen=True)
class Veil:
    kinds: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each withheld value, with its kind."""

    def pattern_for(self, text: str) -> re.Pattern[str] | None:
        """Matches the values that a text holds, and any placeholder, which is left as it is."""
        present = sorted((value for value in self.kinds if value in text), key=len, reverse=True)
        if not present:
            return None
        return re.compile("|".join([PLACEHOLDER.pattern, *map(re.escape, present)]))

    def covering(self, found: str) -> str:
        return placeholder(self.kinds[found]) if found in self.kinds else found

    def over_text(self, text: str) -> str:
        pattern = self.pattern_for(text)
        return pattern.sub(lambda found: self.covering(found[0]), text) if pattern else text

    def with_fragments_in(self, text: str) -> "Veil":
        """Also covers the start or end of a value where the text was cut through it."""
        kinds, backwards = dict(self.kinds), text[::-1]
        for value, kind in self.kinds.items():
            ends = (start[::-1] for start in _starts_of(value[::-1], backwards))
            kinds |= dict.fromkeys([*_starts_of(value, text), *ends], kind)
        return Veil(kinds)

    def touches(self, message: Message) -> bool:
        return any(value in text for text in texts_of(message) for value in self.kinds)

    def over_message(self, message: Message) -> Message:
        if not self.touches(message):
            return message
        if isinstance(message, UserMessage):
            results = tuple(
                each.model_copy(update={"content": self._over_content(each.content)})
                for each in message.results
            )
            return UserMessage(results=results, content=self._over_content(message.content))
        calls = tuple(
            call.model_copy(
                update={
                    "arguments": self._over_json(call.arguments),
                    "unreadable_arguments": self._over_json(call.unreadable_arguments),
                }
            )
            for call in message.calls
        )
        # Native blocks are signed, so they cannot be altered. Text and calls stand in for them.
        return AssistantMessage(text=self.over_text(message.text), calls=calls)

    def _over_content(self, content: tuple[Content, ...]) -> tuple[Content, ...]:
        return tuple(
            TextPart(text=self.over_text(part.text)) if isinstance(part, TextPart) else part
            for part in content
        )

    def _over_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.over_text(key): self._over_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._over_json(each) for each in value]
        return self.over_text(value) if isinstance(value, str) else value


def _starts_of(value: str, text: str) -> Iterator[str]:
    for found in re.finditer(re.escape(value[:_SHORTEST_FRAGMENT]), text):
        pairs = zip(value, text[found.start() : found.start() + len(value)], strict=False)
        yield "".join(one for one, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def texts_of(message: Message) -> Iterator[str]:
    if isinstance(message, UserMessage):
        for content in (*(each.content for each in message.results), message.content):
            yield from (part.text for part in content if isinstance(part, TextPart))
        return
    yield message.text
    for call in message.calls:
        yield from strings_in([call.arguments, call.unreadable_arguments])
    yield from strings_in(message.native.blocks if message.native else ())


def strings_in(value: object) -> Iterator[str]:
    """Those of a JSON value, at any depth."""
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case dict(members):
                waiting += [*members, *members.values()]
            case list(items) | tuple(items):
                waiting += items
            case _:
                pass
