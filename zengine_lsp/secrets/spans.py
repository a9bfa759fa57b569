"""The stretches of a text that are withheld, and how they are taken out."""

from collections.abc import Callable, Iterable

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order. Those that overlap are one."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start < found[-1][1]:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((start, end))
    return found


def replaced(text: str, spans: Iterable[Span], by: str | Callable[[str], str]) -> str:
    """The spans must be in order, and apart. As in `re.sub`, `by` may be a function of each."""
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], by if isinstance(by, str) else by(text[start:end])]
        done = end
    return "".join([*parts, text[done:]])
