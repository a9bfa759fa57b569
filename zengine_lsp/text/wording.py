"""How counts, times, money, paths and long texts are put into words, the same everywhere."""

from collections.abc import Callable, Iterable
from pathlib import Path

LONGEST_LINE = 2_000


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def numbered(number: int, line: str) -> str:
    return f"{number}\t{line}"


def clipped(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}[{counted(len(text) - limit, 'character')} left out]"


def window(line: str, column: int, width: int) -> str:
    """At most `width` characters of a line, around `column`."""
    start = max(min(column - width // 3, len(line) - width), 0)
    before = f"[{counted(start, 'character')} left out]" if start else ""
    return before + clipped(line[start:], width)


_MOST_NAMED = 5


def money(dollars: float) -> str:
    return f"${dollars:.2f}" if dollars >= 0.1 or dollars == 0 else f"${dollars:.4f}"


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 1_000_000 else f"{count / 1_000_000:.2f}M"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def shortened(text: str, limit: int) -> str:
    """The text on one line, cut at a word where it is too long."""
    line = " ".join(text[: limit * 4].split())
    if len(line) <= limit:
        return line
    head = line[: limit - 1]
    return f"{head.rpartition(' ')[0] or head}\N{HORIZONTAL ELLIPSIS}"


def listed(paths: Iterable[str], display: Callable[[Path], str]) -> str:
    """A few of the paths, for a sentence."""
    every = list(paths)
    names = ", ".join(display(Path(path)) for path in every[:_MOST_NAMED])
    others = len(every) - _MOST_NAMED
    return f"{names} and {others:,} more" if others > 0 else names
