"""Keeps the model's keys out of everything that is stored, shown or sent as text."""

from collections.abc import Iterable

PLACEHOLDER = "[model key withheld]"


class Keys:
    def __init__(self) -> None:
        self.values: frozenset[str] = frozenset()

    def learn(self, values: Iterable[str]) -> None:
        self.values |= set(values)

    def redact(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, PLACEHOLDER)
        return text
