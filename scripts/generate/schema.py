"""The protocol as plain data that belongs to no language."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

NOTICE = "Generated from `zengine_lsp/protocol` by `python -m scripts.generate`. Do not edit."

Primitive = Literal["string", "integer", "number", "boolean", "object"]


@dataclass(frozen=True)
class Scalar:
    name: Primitive


@dataclass(frozen=True)
class Constant:
    value: str


@dataclass(frozen=True)
class Named:
    name: str


@dataclass(frozen=True)
class ListOf:
    element: "Shape"


@dataclass(frozen=True)
class OneOf:
    members: tuple["Shape", ...]


Shape = Scalar | Constant | Named | ListOf | OneOf


@dataclass(frozen=True)
class Field:
    name: str
    shape: Shape
    optional: bool
    """It may be absent on the wire."""
    description: str


@dataclass(frozen=True)
class Record:
    name: str
    description: str
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Alias:
    name: str
    shape: Shape


@dataclass(frozen=True)
class Request:
    name: str
    sender: Literal["client", "server"]
    summary: str
    params: str
    result: str


@dataclass(frozen=True)
class Protocol:
    requests: tuple[Request, ...]
    event_method: str
    event_rule: str
    """What a client must do with events."""
    events: tuple[Record, ...]
    records: tuple[Record, ...]
    """All of them by name, the events too."""
    aliases: tuple[Alias, ...]


@dataclass(frozen=True)
class Notation:
    """How one language spells a shape."""

    scalars: Mapping[Primitive, str]
    named: Callable[[str], str]
    separator: str
    constant: Callable[[str], str] = json.dumps

    def spell(self, shape: Shape) -> str:
        match shape:
            case Scalar(name):
                return self.scalars[name]
            case Constant(value):
                return self.constant(value)
            case Named(name):
                return self.named(name)
            case ListOf(OneOf() as element):
                return f"({self.spell(element)})[]"
            case ListOf(element):
                return f"{self.spell(element)}[]"
            case OneOf(members):
                return self.separator.join(self.spell(member) for member in members)
