"""Finds the runs of lines in which two texts differ, in close to linear time.

`difflib` is quadratic at best on large inputs. So large inputs are first cut at lines that both
sides have once, as patience diff does, and `difflib` sees only the small pieces between them.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_SMALL_AREA = 10_000
_MOST_LEVELS = 6


class Difference(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: Sequence[str], new: Sequence[str]) -> tuple[Difference, ...]:
    """The differences in order. At least one equal line stands between any two."""
    return tuple(_compare(old, new, Difference(0, len(old), 0, len(new)), level=0))


def shared_ends(one: str, other: str) -> tuple[int, int]:
    """How many characters two lines share at their start, and then at their end."""
    start = _shared_start(one, other)
    return start, _shared_start(one[start:][::-1], other[start:][::-1])


def _shared_start(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


def _compare(
    old: Sequence[str], new: Sequence[str], region: Difference, level: int
) -> Iterator[Difference]:
    old_start, old_end, new_start, new_end = region
    while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
        old_start += 1
        new_start += 1
    while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end -= 1
        new_end -= 1
    old_part = old[old_start:old_end]
    new_part = new[new_start:new_end]
    if not old_part and not new_part:
        return
    if level == _MOST_LEVELS or set(old_part).isdisjoint(new_part):
        yield Difference(old_start, old_end, new_start, new_end)
        return

    if len(old_part) * len(new_part) <= _SMALL_AREA:
        matcher = SequenceMatcher(None, old_part, new_part, autojunk=False)
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            if tag != "equal":
                yield Difference(
                    old_start + old_from,
                    old_start + old_to,
                    new_start + new_from,
                    new_start + new_to,
                )
        return

    old_next, new_next = old_start, new_start
    for old_index, new_index in _longest_rising(_pairs(old_part, new_part)):
        gap = Difference(old_next, old_start + old_index, new_next, new_start + new_index)
        if gap.old_start < gap.old_end or gap.new_start < gap.new_end:
            yield from _compare(old, new, gap, level + 1)
        old_next, new_next = gap.old_end + 1, gap.new_end + 1
    yield from _compare(old, new, Difference(old_next, old_end, new_next, new_end), level + 1)


def _pairs(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Positions of equal lines: the unique ones if there are any, else all, paired in turn."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    unique = {line for line, count in old_counts.items() if count == 1 == new_counts[line]}
    if unique:
        position = {line: index for index, line in enumerate(new)}
        return [(index, position[line]) for index, line in enumerate(old) if line in unique]
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, line in enumerate(new):
        waiting[line].append(index)
    return [(index, waiting[line].popleft()) for index, line in enumerate(old) if waiting[line]]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs that are in order on both sides. They are given in order of the first."""
    tops: list[int] = []
    lengths: list[int] = []
    for _, value in pairs:
        pile = bisect_left(tops, value)
        tops[pile : pile + 1] = [value]
        lengths.append(pile + 1)

    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tops) - len(chosen):
            chosen.append(pair)
    return chosen[::-1]
