"""Finds what a source file defines and what it refers to, with tree-sitter."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from zengine_lsp.index.languages import Language, grammar, tag_query

if TYPE_CHECKING:
    from tree_sitter import Node

TYPE_KINDS = frozenset({"class", "struct", "interface", "trait", "enum", "type"})
_FUNCTION_KINDS = frozenset({"function", "method"})
# Deep enough for a method of a class in a namespace.
_OUTLINE_DEPTH = 5
# A query holds the GIL. Its time grows with the square of a tree's depth or an error's width.
_DEEPEST = 100
_WIDEST_ERROR = 5_000
_NAME_NODES = ("identifier", "name", "constant")


class SymbolDefinition(NamedTuple):
    name: str
    kind: str
    line: int
    """From 1."""
    is_local: bool
    """It is inside a function, so no other file can use it."""


class _Span(NamedTuple):
    start: int
    end: int
    kind: str
    name: "Node | None"


def find_tags(
    text: str, language: Language, outline_only: bool
) -> tuple[list[SymbolDefinition], set[str]]:
    """The definitions in the order of the file, and the names that it calls, imports or extends.

    `outline_only` stays out of the bodies of methods, which saves a third of the time.
    """
    from tree_sitter import QueryCursor

    source = text.encode("utf-8", "replace")
    root = _parse(source, language)
    if _is_garbage(root):
        return [], set()
    references = set()
    spans: dict[int, _Span] = {}
    cursor = QueryCursor(tag_query(language))
    cursor.set_max_start_depth(_OUTLINE_DEPTH if outline_only else _DEEPEST)
    for _, captures in cursor.matches(root):
        if nodes := captures.get("reference"):
            references.add(source[nodes[0].start_byte : nodes[0].end_byte])
            continue
        name = captures.pop("name")[0] if "name" in captures else None
        for kind, (node, *_) in captures.items():
            place = (name or node).start_byte
            # A variable that holds a function matches as both.
            if place not in spans or kind == "function":
                spans[place] = _Span(node.start_byte, node.end_byte, kind, name)
    definitions = list(_nested(source, [spans[place] for place in sorted(spans)]))
    return definitions, {name.decode("utf-8", "replace") for name in references}


def lines_using(name: str, text: str, language: Language) -> list[int]:
    """The lines, from 1, where the name is in the code and not in a comment or a string."""
    source, wanted = text.encode("utf-8", "replace"), name.encode("utf-8", "replace")
    places = [match.span() for match in re.finditer(re.escape(wanted), source)]
    if not places:
        return []
    root = _parse(source, language)
    lines = set()
    for start, end in places:
        node = root.descendant_for_byte_range(start, end)
        if node and node.byte_range == (start, end) and node.type.endswith(_NAME_NODES):
            lines.add(node.start_point[0] + 1)
    return sorted(lines)


def _parse(source: bytes, language: Language) -> "Node":
    from tree_sitter import Parser

    return Parser(grammar(language)).parse(source).root_node


def _is_garbage(root: "Node") -> bool:
    pending = [root] if root.has_error else []
    while pending:
        node = pending.pop()
        if node.is_error and node.child_count > _WIDEST_ERROR:
            return True
        pending += (child for child in node.children if child.has_error)
    return False


def _nested(source: bytes, spans: list[_Span]) -> Iterator[SymbolDefinition]:
    around: list[_Span] = []
    for span in spans:
        while around and around[-1].end <= span.start:
            around.pop()
        kind = span.kind
        if kind == "function" and around and around[-1].kind not in {*_FUNCTION_KINDS, "module"}:
            kind = "method"
        if span.name is not None:
            name = source[span.name.start_byte : span.name.end_byte].decode("utf-8", "replace")
            is_local = any(outer.kind in _FUNCTION_KINDS for outer in around)
            # Around a syntax error a name may be missing, or be no name at all.
            if name.split() == [name]:
                yield SymbolDefinition(name, kind, span.name.start_point[0] + 1, is_local)
        around.append(span)
