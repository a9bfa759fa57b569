"""Counts identical calls since the last other change, or word from the user."""

from collections import Counter

_MOST_REPEATS = 3


class Repeats:
    def __init__(self) -> None:
        self._tried: Counter[str] = Counter()
        self._held: Counter[str] = Counter()

    def is_loop(self, identity: str) -> bool:
        """Count a call as it comes."""
        self._tried[identity] += 1
        return self._tried[identity] >= _MOST_REPEATS

    def is_held_loop(self, identity: str) -> bool:
        """A call that was held back was never tried, so it counts only with others that were."""
        self._tried[identity] -= 1
        self._held[identity] += 1
        return self._held[identity] >= _MOST_REPEATS

    def reset(self, but: str = "") -> None:
        """A call is no change between its own repeats, so `but` keeps its count."""
        self._tried = Counter({but: self._tried[but]})
        self._held.clear()
