"""Puts placeholders in place of withheld values, in a text or a message."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    UserMessage,
)
from zengine_lsp.secrets.names import HINT
from zengine_lsp.secrets.secret import PLACEHOLDER, Secret, placeholder
from zengine_lsp.secrets.spans import Span, merged, replaced
from zengine_lsp.secrets.values import SHORTEST, is_word
from zengine_lsp.text.regex import Regex

_LINE_NUMBER = Regex(r"^ *\d+\t|^(?:\S+?[:-])?\d+[:-]")
_ASSIGNS = Regex(r"""(?:[=:>]|pass(?:word)?|secret|token| is) *\\?["'`]?$""")
_URL_USER = Regex(r"://[^\s:/]*:$")
_PGPASS_FIELDS = Regex(r"(?:[^\s:]+:){4}")
_ENDS_A_VALUE = Regex(r"""["'`\\\s,;&<}]|\.?$""", re.MULTILINE)
_ENDS_A_LINE = Regex(r"""["']?(?: +#|\r?$)""", re.MULTILINE)
_WITHIN_A_NAME = Regex(r"[\w)\]]\.\Z|\w\Z")
_PARTS_WORDS = Regex(r"(?:(?<!\S)-[A-Za-z]|\\[nrt0]|%[0-9A-F]{2})\Z")
"""An option as in `mysql -pword`, or an escape."""
_NAME_GOES_ON = Regex(r"[\w(]|\.[^\W\d]")
_LONGEST_LEAD = 120


def places_of(value: str, text: str) -> Iterator[int]:
    """Where a value starts in a text.

    A password that is a plain word counts where it is a whole word, so that longer names and calls
    in code stay readable. A short number is as likely a port or a line's number, so it counts only
    alone on a line, after a secret-like name, or in a URL.
    """
    place = text.find(value)
    is_anywhere = place >= 0 and not is_word(value)
    is_short_number = value.isdigit() and len(value) < SHORTEST
    while place >= 0:
        end = place + len(value)
        is_whole = not is_short_number and _is_whole_word(text, place, end)
        if is_anywhere or is_whole or _stands_as_a_value(text, place, end):
            yield place
        place = text.find(value, end)


def _is_whole_word(text: str, start: int, end: int) -> bool:
    before = text[max(start - 6, 0) : start]
    is_joined = _WITHIN_A_NAME.search(before) and not _PARTS_WORDS.search(before)
    return not is_joined and _NAME_GOES_ON.match(text, end) is None


def _stands_as_a_value(text: str, start: int, end: int) -> bool:
    line = text[max(start - _LONGEST_LEAD, 0) : start].rpartition("\n")[2]
    lead = _LINE_NUMBER.sub("", line).lower()
    if _URL_USER.search(lead):
        return text.startswith("@", end)
    if lead in ("", '"', "'") or _PGPASS_FIELDS.fullmatch(lead):
        return _ENDS_A_LINE.match(text, end) is not None
    is_named = _ASSIGNS.search(lead) and (HINT.search(lead) or lead.lstrip().startswith("value:"))
    return bool(is_named and _ENDS_A_VALUE.match(text, end))


@dataclass(frozen=True)
class Redactor:
    kinds: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each withheld value, with its kind."""

    def including(self, secrets: Iterable[Secret]) -> "Redactor":
        more = {piece: secret.kind for secret in secrets for piece in secret.pieces}
        return Redactor({**more, **self.kinds})

    def spans(self, text: str) -> list[Span]:
        """Where the text holds values or placeholders. Those that overlap are one span."""
        found = [(at, at + len(it)) for it in self.kinds for at in places_of(it, text)]
        return merged([*found, *(each.span() for each in PLACEHOLDER.finditer(text))])

    def redact(self, text: str) -> str:
        return replaced(text, self.spans(text), self._placeholder_for)

    def _placeholder_for(self, span: str) -> str:
        if PLACEHOLDER.fullmatch(span):
            return span
        return placeholder(self.kinds.get(span, "secret"))

    def touches(self, message: Message) -> bool:
        places = (places_of(value, text) for text in texts_of(message) for value in self.kinds)
        return any(next(each, None) is not None for each in places)

    def redact_message(self, message: Message) -> Message:
        if not self.touches(message):
            return message
        if isinstance(message, UserMessage):
            results = tuple(
                each.model_copy(update={"content": self._redact_content(each.content)})
                for each in message.results
            )
            return UserMessage(results=results, content=self._redact_content(message.content))
        calls = tuple(
            call.model_copy(
                update={
                    "arguments": self._redact_json(call.arguments),
                    "unreadable_arguments": self._redact_json(call.unreadable_arguments),
                }
            )
            for call in message.calls
        )
        # Native blocks are signed, so they cannot be altered. Text and calls stand in for them.
        return AssistantMessage(text=self.redact(message.text), calls=calls)

    def _redact_content(self, content: tuple[Content, ...]) -> tuple[Content, ...]:
        return tuple(
            part.model_copy(update={"text": self.redact(part.text)})
            if isinstance(part, TextPart)
            else part
            for part in content
        )

    def _redact_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.redact(key): self._redact_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._redact_json(each) for each in value]
        return self.redact(value) if isinstance(value, str) else value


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
