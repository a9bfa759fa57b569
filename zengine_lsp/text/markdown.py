"""Code in Markdown, with marks that no backticks in it can close."""

import re


def code_span(text: str) -> str:
    marks = _marks(text, 1)
    return f"{marks} {text} {marks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str = "") -> str:
    marks = _marks(text, 3)
    return f"{marks}{language}\n{text.rstrip()}\n{marks}"


def _marks(text: str, fewest: int) -> str:
    longest = max((len(run) for run in re.findall(r"`+", text)), default=0)
    return "`" * max(fewest, longest + 1)
