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

_LEAVE_OUT = "Leave it out"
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
        default, labels = self.schema.get("default"), self._choices
        if not labels and default not in (None, ""):
            labels = {_shown(default): default}
        usual = default if isinstance(default, list) else [default]
        options = [
            Option(label=label, description="The default" if value in usual else None)
            for label, value in labels.items()
        ]
        options += [] if self.is_required else [Option(label=_LEAVE_OUT)]
        about = _shown(self.schema.get("description") or "")
        return Question(
            question=f"{self.title}: {about}" if about else self.title,
            options=tuple(options),
            multi_select=self._kind == "array",
        )

    def value(self, answer: Sequence[str]) -> Any:
        """None leaves the field out. No answer stands for its default. Raises `AnswerError`."""
        given = [text.strip() for text in answer if text.strip()]
        default = self.schema.get("default")
        if given == [_LEAVE_OUT] and not self.is_required:
            return None
        if not given or (not self._choices and default is not None and given == [_shown(default)]):
            if default is None and self.is_required:
                raise AnswerError("filled in")
            return default
        if self._kind == "array":
            chosen = [self._chosen(text) for text in given if text != _LEAVE_OUT]
            self._check_size(len(chosen))
            return chosen
        # What the user typed comes after what they ticked.
        return self._single(given[-1])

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
