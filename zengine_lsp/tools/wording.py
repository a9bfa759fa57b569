"""The forms in which tools show text to the model."""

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
