"""A field of a server's form: the question that it becomes, and the value that an answer gives."""

import math
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any

from msgspec import Struct

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.cards import Option, Question
from zengine_lsp.text.display import printable
from zengine_lsp.text.json_text import as_list
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.scalars import may_be_grouped, read_number, read_switch
from zengine_lsp.text.wording import shortened

_LONGEST_TEXT = 500
_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "email": ("an email address", Regex(r"[^@\s]+@[^@\s]+").fullmatch),
    "uri": ("a full address, such as https://example.com", Regex(r"[\w+.-]+:\S+").fullmatch),
    "date": (
        "a date, such as 2027-01-31",
        lambda text: date.fromisoformat(text).isoformat() == text,
    ),
    "date-time": (
        "a time, such as 2027-01-31T09:00:00Z",
        lambda text: text[10:11] == "T" and datetime.fromisoformat(text).tzinfo,
    ),
}
_NUMBERS = {"number": "a number", "integer": "a whole number"}
_BOUNDS = {
    "number": ("minimum", "maximum", ""),
    "integer": ("minimum", "maximum", ""),
    "string": ("minLength", "maxLength", " characters long"),
    "array": ("minItems", "maxItems", " of the choices"),
}


class AnswerError(ValueError):
    """The message says what the answer must be."""


class FormField(Struct, frozen=True):
    name: str
    schema: JsonObject
    is_required: bool

    @property
    def title(self) -> str:
        return _shown(self.schema.get("title") or self.name)

    def question(self) -> Question:
        about, labels = _shown(self.schema.get("description") or ""), self._choices
        may_be_empty = self._kind == "array" and not read_number(self.schema.get("minItems"))
        return Question(
            question=f"{self.title}: {about}" if about else self.title,
            options=tuple(Option(label=label) for label in labels),
            multi_select=self._kind == "array",
            options_only=bool(labels),
            placeholder=None if labels else self._what_to_type,
            default=self._shown_default,
            optional=may_be_empty or not self.is_required,
        )

    def value(self, answer: Sequence[str]) -> Any:
        """None leaves the field out. No answer stands for its default. Raises `AnswerError`."""
        given = tuple(text.strip() for text in answer if text.strip())
        default = self.schema.get("default")
        if default is not None and (not answer or (given and given == self._shown_default)):
            return default
        if self._kind == "array" and (given or self.is_required or default):
            self._check_size(len(given))
            return [self._chosen(text) for text in given]
        if not given and self.is_required:
            raise AnswerError("filled in")
        # What the user typed comes after what they ticked.
        return self._single(given[-1]) if given else None

    @property
    def _shown_default(self) -> tuple[str, ...]:
        default = self.schema.get("default")
        values = default if isinstance(default, list) else [default]
        if choices := self._choices:
            return tuple(label for label, value in choices.items() if value in values)
        return () if default in (None, "") or values is default else (_shown(default),)

    @property
    def _what_to_type(self) -> str | None:
        low, high, unit = _BOUNDS.get(self._kind, _BOUNDS["string"])
        least, most = (read_number(self.schema.get(bound)) for bound in (low, high))
        size = f"at least {least}{unit}" if least is not None else ""
        if most is not None:
            size = f"{least} to {most}{unit}" if size else f"at most {most}{unit}"
        form = _FORMATS.get(str(self.schema.get("format")), ("",))[0]
        words = ", ".join(filter(None, [_NUMBERS.get(self._kind, form), size]))
        return words[:1].upper() + words[1:] or None

    @property
    def _kind(self) -> str:
        return str(self.schema.get("type", "string"))

    @property
    def _choices(self) -> dict[str, Any]:
        """Each value that it may have, by its label."""
        if self._kind == "boolean":
            return {"Yes": True, "No": False}
        items = self.schema.get("items")
        schema = items if isinstance(items, dict) else self.schema
        values = as_list(schema.get("enum"))
        titles = as_list(schema.get("enumNames"))
        pairs = list(zip(titles if len(titles) == len(values) else values, values, strict=True))
        for each in as_list(schema.get("oneOf") or schema.get("anyOf")):
            if isinstance(each, dict) and "const" in each:
                pairs.append((each.get("title") or each["const"], each["const"]))
        labels = [_shown(title) for title, _ in pairs]
        return {
            label if labels.count(label) == 1 else f"{label} ({_shown(value)})": value
            for label, (_, value) in zip(labels, pairs, strict=True)
        }

    def _single(self, text: str) -> Any:
        if self._kind == "boolean" and (switch := read_switch(text)) is not None:
            return switch
        if self._choices:
            return self._chosen(text)
        if self._kind in ("number", "integer"):
            return self._number(text)
        self._check_size(len(text))
        wanted, accepts = _FORMATS.get(str(self.schema.get("format")), ("text", bool))
        try:
            is_valid = accepts(text)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise AnswerError(wanted)
        return text

    def _chosen(self, text: str) -> Any:
        choices = self._choices
        if text in choices or not choices:
            return choices.get(text, text)
        for label, value in choices.items():
            if text.casefold() in (label.casefold(), str(value).casefold()):
                return value
        raise AnswerError(f"one of: {', '.join(choices)}")

    def _number(self, text: str) -> int | float:
        number = read_number(text)
        if number is None or may_be_grouped(number) or not math.isfinite(number):
            raise AnswerError("a plain number, such as 1500 or 1.5")
        if self._kind == "integer" and number != int(number):
            raise AnswerError("a whole number")
        self._check_size(number)
        return int(number) if number == int(number) else float(number)

    def _check_size(self, size: float) -> None:
        low, high, unit = _BOUNDS.get(self._kind, _BOUNDS["string"])
        if (least := read_number(self.schema.get(low))) is not None and size < least:
            raise AnswerError(f"at least {least}{unit}")
        if (most := read_number(self.schema.get(high))) is not None and size > most:
            raise AnswerError(f"at most {most}{unit}")


def form_fields(schema: JsonObject) -> list[FormField]:
    properties, required = schema.get("properties"), as_list(schema.get("required"))
    return [
        FormField(name, each if isinstance(each, dict) else {}, name in required)
        for name, each in (properties.items() if isinstance(properties, dict) else ())
    ]


def _shown(value: object) -> str:
    return printable(shortened(str(value), _LONGEST_TEXT))
