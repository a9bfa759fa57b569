"""What the index knows of one file, and the form in which it keeps where a term occurs."""

from array import array
from typing import Literal, NamedTuple, get_args

from zengine_lsp.index.roles import Role
from zengine_lsp.index.tags import SymbolDefinition

Field = Literal["words", "path", "defined words", "defined names", "references"]
FIELDS: tuple[Field, ...] = get_args(Field)

Postings = dict[Field, dict[str, bytes]]
"""For each term, one 32-bit number a file: the file's number, then the term's count in it."""
COUNT_BITS = 8
LARGEST_COUNT = (1 << COUNT_BITS) - 1
POSTING_BYTES = 4

Stamp = tuple[int, int, int]
"""The size, and the times of the last change to the content and to the file."""
UNSURE: Stamp = (-1, 0, 0)
"""Matches no file, so that the next scan reads this one again."""


class ListedFile(NamedTuple):
    """A file as the scan found it. Paths are strings here, as there may be 100,000 of them."""

    path: str
    name: str
    """The path from its root, with `/` between the parts."""
    stamp: Stamp
    is_link: bool = False


class Entry(NamedTuple):
    path: str
    name: str
    stamp: Stamp
    role: Role
    length: int = 0
    """In terms."""
    outline: str = ""
    """The definitions, one a line. As objects they would take ten times the memory."""
    reference_count: int = 0
    """How many names it uses that it does not define."""
    is_unsaved: bool = False

    def definitions(self, without_kind: str = "") -> list[SymbolDefinition]:
        unwanted = f" {without_kind} "
        rows = (row.split(" ") for row in self.outline.splitlines() if unwanted not in row)
        return [
            SymbolDefinition(name, kind, int(line), local == "1")
            for name, kind, line, local in rows
        ]


def pack_outline(definitions: list[SymbolDefinition]) -> str:
    return "\n".join(f"{name} {kind} {line} {local:d}" for name, kind, line, local in definitions)


def pack_postings(postings: list[int]) -> bytes:
    return array("I", postings).tobytes()


def unpack_postings(packed: bytes | bytearray) -> "array[int]":
    return array("I", packed)
