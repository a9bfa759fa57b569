"""Turns the nodes of one shell word into `Word`s: quotes, escapes, braces and globs."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from zengine_lsp.syntax.braces import expand_braces
from zengine_lsp.syntax.shell.tree import EXPANSIONS, ShellTree
from zengine_lsp.syntax.shell.words import Word

if TYPE_CHECKING:
    from tree_sitter import Node

# While braces and globs are looked for, quoted characters are swapped for lone surrogates, which
# no parsed line holds.
_SPECIAL = "{},*?[]~$"
_MASKS = "".join(chr(0xD800 + index) for index in range(len(_SPECIAL)))
_MASK = str.maketrans(_SPECIAL, _MASKS)
_UNMASK = str.maketrans(_MASKS, _SPECIAL)
_UNMASK_FOR_GLOB = {
    ord(mask): f"[{character}]" if character in "*?[" else character
    for mask, character in zip(_MASKS, _SPECIAL, strict=True)
}
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def words_of(nodes: Sequence["Node"], tree: ShellTree) -> list[Word]:
    """The words that these nodes make. Nodes that touch are one word."""
    groups: list[list[Node]] = []
    for node in nodes:
        if groups and groups[-1][-1].end_byte == node.start_byte:
            groups[-1].append(node)
        else:
            groups.append([node])
    return [word for group in groups for word in _expanded(group, tree)]


def _expanded(nodes: list["Node"], tree: ShellTree) -> list[Word]:
    if len(nodes) == 1 and nodes[0].type == "process_substitution":
        return [Word(tree.text(nodes[0]), stream=True)]
    reader = _Reader(tree)
    for node in nodes:
        reader.read(node)
    masked = reader.masked
    choices = expand_braces(masked)
    # What is left of a bare `$` may be an expansion that the grammar does not know.
    if reader.dynamic or choices is None or re.search(r"\$.", masked, re.DOTALL):
        return [Word(masked.translate(_UNMASK), dynamic=True)]
    return [_word(choice) for choice in choices if choice or len(choices) == 1]


def _word(masked: str) -> Word:
    text = masked.translate(_UNMASK)
    # `~+`, `~-` and `~1` name folders that only the running shell knows, and fnmatch lacks the
    # classes and the quoting that bash allows inside brackets.
    if re.search(rf"(^|=)~[-+\d]|\[[^\]]*(\[[:=.]|[{_MASKS}])", masked):
        return Word(text, dynamic=True)
    if re.search(r"[*?]|\[.+\]", masked, re.DOTALL):
        return Word(text, glob=masked.replace("[^", "[!").translate(_UNMASK_FOR_GLOB))
    return Word(text)


class _Reader:
    def __init__(self, tree: ShellTree) -> None:
        self._tree = tree
        self.masked = ""
        self.dynamic = False

    def read(self, node: "Node") -> None:
        text = self._tree.text(node)
        if node.type == "raw_string":
            self.masked += text[1:-1].translate(_MASK)
        elif node.type == "ansi_c_string":
            self.masked += re.sub(r"\\(.)", self._decoded, text[2:-1]).translate(_MASK)
        elif node.type == "string":
            self._read_string(node)
        elif node.type in EXPANSIONS or node.type in ("process_substitution", "array"):
            self._read_expansion(text)
        elif node.children:
            for child in node.children:
                self.read(child)
        else:
            self.masked += re.sub(r"\\(.)", lambda found: found[1].translate(_MASK), text)

    def _read_string(self, node: "Node") -> None:
        pieces = list(self._tree.pieces(node))
        for index, piece in enumerate(pieces):
            if not isinstance(piece, str):
                self._read_expansion(self._tree.text(piece))
                continue
            inner = piece[1:] if index == 0 else piece
            inner = inner[:-1] if index == len(pieces) - 1 else inner
            self.masked += re.sub(r'\\([$`"\\])|\\\n', r"\1", inner).translate(_MASK)

    def _read_expansion(self, text: str) -> None:
        if not self.masked and text in ("$HOME", "${HOME}"):
            self.masked = "~"
        else:
            self.masked += text.translate(_MASK)
            self.dynamic = True

    def _decoded(self, escape: re.Match[str]) -> str:
        self.dynamic |= escape[1] not in _SIMPLE_ESCAPES
        return _SIMPLE_ESCAPES.get(escape[1], escape[0])
