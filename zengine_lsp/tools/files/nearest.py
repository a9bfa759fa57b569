"""Finds the real text that a failed quote most likely meant, so that the next try can copy it."""

import heapq
import re
from difflib import SequenceMatcher
from itertools import accumulate

from zengine_lsp.text.wording import numbered, window

FOLDED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u00a0", "''\"\"-- ")
"""Characters that models retype as their plain look-alikes, one for one."""

_WORD = re.compile(r"\w+")
_LINE_NUMBER = re.compile(r" *\d+\t")
_CANDIDATES = 12
_COMPARED_CHARACTERS = 600
_MOST_SHOWN_LINES = 40
_LINE_WIDTH = 400


def nearest_text(text: str, quote: str) -> str:
    """Advice for the model, with the closest lines if any are close."""
    quoted = quote.strip("\n").split("\n")
    if all(_LINE_NUMBER.match(line) for line in quoted):
        return "It starts with Read's line numbers. Leave out each number and the tab after it."

    lines = text.removesuffix("\n").split("\n")
    words = set(_WORD.findall(quote))
    start = _closest_start(lines, quoted, words)
    if start is None:
        return "Nothing in the file is like it. Read the file again, and copy the text exactly."

    real = lines[start : start + len(quoted)]
    differing = (index for index, line in enumerate(real) if quoted[index] not in line)
    first = next(differing, 0)
    skipped = max(min(first - 3, len(real) - _MOST_SHOWN_LINES), 0)
    longest_word = max(words, key=len, default="")
    shown = [
        numbered(number, window(line, line.find(longest_word), _LINE_WIDTH))
        for number, line in enumerate(real[skipped:][:_MOST_SHOWN_LINES], start + skipped + 1)
    ]
    if _squeezed(quoted) in _squeezed(real):
        how = "only in tabs, spaces or the style of quotation marks"
    else:
        how = f"at line {start + first + 1}"
    return f"The nearest text differs {how}. Copy it exactly:\n" + "\n".join(shown)


def _closest_start(lines: list[str], quoted: list[str], words: set[str]) -> int | None:
    """Windows are ranked cheaply by the words and lines they share, and the best few compared."""
    whole_lines = {line.strip() for line in quoted} - {""}
    scores = (
        len(words.intersection(_WORD.findall(line))) + 2 * (line.strip() in whole_lines)
        for line in lines
    )
    totals = [0, *accumulate(scores)]
    height = min(len(quoted), len(lines))
    candidates = heapq.nlargest(
        _CANDIDATES,
        range(len(lines) - height + 1),
        key=lambda start: totals[start + height] - totals[start],
    )
    wanted = _squeezed(quoted)[:_COMPARED_CHARACTERS]

    def likeness(start: int) -> float:
        found = _squeezed(lines[start : start + height])[:_COMPARED_CHARACTERS]
        return SequenceMatcher(None, wanted, found, autojunk=False).ratio()

    best = max(candidates, key=likeness)
    if likeness(best) >= 0.5:
        return best
    # A short quote from a long line is unlike the line as a whole, but shares its words.
    most_shared = candidates[0]
    shared = totals[most_shared + height] - totals[most_shared]
    return most_shared if shared > len(words) / 2 else None


def _squeezed(lines: list[str]) -> str:
    return "".join("".join(lines).translate(FOLDED).split())
