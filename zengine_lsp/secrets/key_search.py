"""Finds keys in a text: whole or in part, in any spelling, spaced out or wrapped over lines.

It runs on every line of the journal and on all that a command prints, so it decodes nothing. It
looks for a seed, which is a few characters of a spelling, and follows the spelling from there.
"""

import re
import sys
from collections.abc import Iterable, Iterator

from zengine_lsp.secrets.key_spellings import Spelling, spellings
from zengine_lsp.secrets.matching import common_length
from zengine_lsp.text.regex import Regex

Span = tuple[int, int]

_SEED = 8
"""As many characters as a machine word holds, so a text can be read as numbers, which is fast."""
_RESUMES_WITH = 4
_LINE_END, _LINE_START = r".{0,40}?", r".{0,200}?"
"""A dump's column of text, and what a dump, a diff, Read or Grep puts before a line."""
_WRAP = rf"{_LINE_END}(?:\n|\\n){_LINE_START}"
_WRAP_BACKWARDS = rf"{_LINE_START}(?:\n|n\\){_LINE_END}"
_LONGEST_WRAP = 250
_TEXT_COLUMN = Regex(r"[0-9a-fA-F ]{0,80}  .{1,34}$", re.MULTILINE)


class KeySearch:
    def __init__(self, keys: Iterable[str]) -> None:
        every = {spelling for key in keys for spelling in spellings(key)}
        self._exact = [it.text for it in every if not it.generated and not it.is_encoded]
        self._followed = [it for it in every if it.generated or it.is_encoded]
        self._words = {
            int.from_bytes(it.text[at : at + _SEED].encode("ascii", "replace"), sys.byteorder)
            for it in every
            for stretch in it.generated
            for at in range(stretch.start, min(stretch.stop, len(it.text)) - _SEED + 1)
        }
        self._ends = {end for it in self._followed if not it.generated for end in _ends(it.text)}

    def may_find(self, text: str) -> bool:
        """False for nearly every text without a key, and never for one with a key."""
        return any(each in text for each in self._exact) or bool(self._seeds(text))

    def spans(self, text: str) -> list[Span]:
        """In order. Those that overlap are one, and a wrapped key's takes in its line breaks."""
        found = [(at, at + len(each)) for each in self._exact for at in _places(each, text)]
        if seeds := self._seeds(text):
            joined = text.replace(" ", "")
            for spelling in self._followed:
                for start, end in _with_spaces(text, _merged(_spelt(joined, spelling, seeds))):
                    column = _TEXT_COLUMN.match(text, end) if spelling.is_hex else None
                    found.append((start, column.end() if column else end))
        return _merged(found)

    def _seeds(self, text: str) -> list[str]:
        joined = text.encode("ascii", "replace").translate(None, b" ")
        seeds = [each for each in self._ends if each.encode() in joined]
        data = memoryview(joined if self._words else b"")
        # Any eleven characters hold a word that starts at a multiple of four.
        for view in (data, data[_SEED // 2 :]):
            words = self._words.intersection(view[: len(view) // _SEED * _SEED].cast("Q"))
            seeds += (each.to_bytes(_SEED, sys.byteorder).decode() for each in words)
        return seeds


def _ends(spelling: str) -> tuple[str, str]:
    """Two neighbouring pieces. A line break can split one of them, but not both."""
    size = min(len(spelling) // 2, 2 * _SEED)
    return spelling[-size:], spelling[-2 * size : -size]


def _spelt(text: str, spelling: Spelling, seeds: list[str]) -> Iterator[Span]:
    starts = {
        (place, offset)
        for seed in seeds
        for offset in _places(seed, spelling.text)
        for place in _places(seed, text)
    }
    reach = (len(spelling.text) // _SEED + 2) * _LONGEST_WRAP
    reached = 0
    for place, offset in sorted(starts):
        if place < reached:
            continue
        before = text[max(place - reach, 0) : place][::-1]
        behind, spelt_behind = _follow(before, spelling.text[:offset][::-1], _WRAP_BACKWARDS)
        ahead, spelt_ahead = _follow(text[place : place + reach], spelling.text[offset:], _WRAP)
        if spelling.is_given_away(offset - spelt_behind, offset + spelt_ahead):
            reached = place + ahead
            yield place - behind, reached


def _follow(text: str, rest: str, wrap: str) -> tuple[int, int]:
    """How far into each a text and the rest of a spelling agree, if line breaks are passed over."""
    place = spelt = 0
    while True:
        agreed = common_length(text[place : place + len(rest) - spelt], rest[spelt:])
        place, spelt = place + agreed, spelt + agreed
        following = re.escape(rest[spelt : spelt + _RESUMES_WITH])
        gap = following and re.compile(f"{wrap}(?={following})").match(text, place)
        if not gap:
            return place, spelt
        place = gap.end()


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


def _places(piece: str, text: str) -> Iterator[int]:
    place = -1
    while (place := text.find(piece, place + 1)) >= 0:
        yield place


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
