"""Where a part stands in a text."""

import sys
from collections.abc import Iterator
from typing import TypeVar

TextT = TypeVar("TextT", str, bytes, bytearray)


def occurrences(part: TextT, text: TextT, limit: int = sys.maxsize) -> Iterator[int]:
    """Where `part` starts before `limit`. Unlike `str.count`, this finds those that overlap."""
    place = -1
    while 0 <= (place := text.find(part, place + 1)) < limit:
        yield place
