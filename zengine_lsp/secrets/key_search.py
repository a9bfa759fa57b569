"""Finds keys in a text: whole or in part, in any spelling, spaced out or wrapped over lines.

It runs on every line of the journal and on all that a command prints, so it decodes nothing. It
looks for a seed, which is a few characters of a spelling, and follows the spelling from there.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator

from zengine_lsp.secrets.key_spellings import KeySpelling, spellings
from zengine_lsp.secrets.matching import common_length
from zengine_lsp.secrets.spans import Span, merged
from zengine_lsp.text.occurrences import occurrences
from zengine_lsp.text.regex import Regex

_SEED = 8
"""As many characters as a machine word holds, so a text can be read as numbers, which is fast."""
_OUTLASTS_A_WRAP = 24
"""A line break leaves a seed whole in one half of so many characters."""
_RESUMES_WITH = 4
_LINE_END, _LINE_START = r".{0,40}?", r".{0,200}?"
"""A dump's column of text, and what a dump, a diff, Read or Grep puts before a line."""
_WRAP = rf"{_LINE_END}\n{_LINE_START}"
_WRAP_BACKWARDS = rf"{_LINE_START}\n{_LINE_END}"
_LONGEST_WRAP = 250
_DUMP_LINE = Regex(r"[\da-fA-F]{6}:? [\da-fA-F ]{4,100}  .{1,34}$", re.MULTILINE)


class KeySearch:
    def __init__(self, keys: Iterable[str]) -> None:
        every = {spelling for key in keys for spelling in spellings(key)}
        self._exact = [it.text for it in every if not it.generated and not it.is_encoded]
        self._exact_in_json = [json.dumps(it, ensure_ascii=False)[1:-1] for it in self._exact]
        self._followed = [it for it in every if it.generated or it.is_encoded]
        self._words = {
            int.from_bytes(_ascii(it.text[at : at + _SEED]), sys.byteorder)
            for it in every
            for stretch in it.generated
            for at in range(stretch.start, min(stretch.stop, len(it.text)) - _SEED + 1)
        }
        self._ends = {
            end
            for it in self._followed
            if all(len(stretch) < _OUTLASTS_A_WRAP for stretch in it.generated)
            for end in _ends(_ascii(it.text))
        }

    def may_find_in_json(self, document: str) -> bool:
        """Whether its strings are worth a search."""
        return any(each in document for each in self._exact_in_json) or bool(self._seeds(document))

    def spans(self, text: str) -> list[Span]:
        """In order, and apart. A wrapped key has one on each of its lines."""
        found = [(at, at + len(each)) for each in self._exact for at in occurrences(each, text)]
        if seeds := self._seeds(text):
            # A line break that JSON has escaped is one too, and keeps its length.
            joined = text.replace(" ", "").replace("\\n", "\r\n")
            for spelling in self._followed:
                spans = _with_spaces(text, merged(_spelt(joined, spelling, seeds)))
                found += (_with_column(text, span) if spelling.is_hex else span for span in spans)
        return merged(found)

    def _seeds(self, text: str) -> list[bytes]:
        joined = _ascii(text).translate(None, b" ")
        seeds = [each for each in self._ends if each in joined]
        data = memoryview(joined if self._words else b"")
        # Any eleven characters hold a word that starts at a multiple of four.
        for view in (data, data[_SEED // 2 :]):
            words = self._words.intersection(view[: len(view) // _SEED * _SEED].cast("Q"))
            seeds += (each.to_bytes(_SEED, sys.byteorder) for each in words)
        return seeds


def _ascii(text: str) -> bytes:
    """One byte for each character."""
    return text.encode("ascii", "replace")


def _ends(spelling: bytes) -> tuple[bytes, bytes]:
    """Two neighbouring pieces. A line break can split one of them, but not both."""
    size = min(len(spelling) // 2, 2 * _SEED)
    return spelling[-size:], spelling[-2 * size : -size]


def _spelt(text: str, spelling: KeySpelling, seeds: list[bytes]) -> Iterator[Span]:
    spelt = _ascii(spelling.text)
    offsets = [(seed, offset) for seed in seeds for offset in occurrences(seed, spelt)]
    unfound = bytearray(_ascii(text) if offsets else b"")
    for seed, offset in offsets:
        for place in occurrences(bytearray(seed), unfound):
            for start, end in _around(text, place, spelling, offset):
                unfound[start:end] = bytes(end - start)
                yield start, end


def _around(text: str, place: int, spelling: KeySpelling, offset: int) -> list[Span]:
    """The pieces of a spelling that lead through a seed, if they give the key away."""
    reach = (len(spelling.text) // _SEED + 2) * _LONGEST_WRAP
    ahead = list(_follow(text[place : place + reach], spelling.text[offset:], _WRAP))
    turn, turn_offset = place + _RESUMES_WITH, offset + _RESUMES_WITH
    before = text[max(turn - reach, 0) : turn][::-1]
    behind = list(_follow(before, spelling.text[:turn_offset][::-1], _WRAP_BACKWARDS))
    first = turn_offset - sum(end - start for start, end in behind)
    if not spelling.is_given_away(first, offset + sum(end - start for start, end in ahead)):
        return []
    pieces = [(place + start, place + end) for start, end in ahead]
    return pieces + [(turn - end, turn - start) for start, end in behind]


def _follow(text: str, rest: str, wrap: str) -> Iterator[Span]:
    """The pieces of a text that spell the start of `rest`, with a line break between each two."""
    place = spelt = 0
    while agreed := common_length(text[place : place + len(rest) - spelt], rest[spelt:]):
        yield place, place + agreed
        spelt += agreed
        last = re.escape(rest[max(spelt - _RESUMES_WITH, 0) : spelt])
        following = re.escape(rest[spelt : spelt + _RESUMES_WITH])
        # Where the last characters stand again, that is another copy and no next line.
        resumes = f"{wrap}(?<!{last})(?={following})"
        if not (gap := following and re.compile(resumes).match(text, place + agreed)):
            return
        place = gap.end()


def _with_column(text: str, span: Span) -> Span:
    """A dump's line ends with the same bytes as text."""
    start, end = span
    reach = max(start - _LONGEST_WRAP, 0)
    line = _DUMP_LINE.search(text, max(text.rfind("\n", reach, start), reach), end + _LONGEST_WRAP)
    return start, line.end() if line and line.start() < end < line.end() else end


def _with_spaces(text: str, spans: list[Span]) -> Iterator[Span]:
    """Where ordered spans of the text without its spaces lie in the text itself."""
    place = counted = 0

    def after(count: int) -> int:
        nonlocal place, counted
        while missing := count - counted:
            counted += missing - text.count(" ", place, place + missing)
            place += missing
        return place

    return ((after(start + 1) - 1, after(end)) for start, end in spans)
