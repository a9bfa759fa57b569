"""The user's Read rules, as the index applies them."""

from collections.abc import Callable
from pathlib import Path


class ReadFilter:
    """Remembers each verdict, since a map or a scan asks about every file."""

    def __init__(self, rule: Callable[[Path], bool]) -> None:
        self.rule = rule
        self._verdicts: dict[str, bool] = {}

    def allows(self, path: str) -> bool:
        verdict = self._verdicts.get(path)
        if verdict is None:
            verdict = self._verdicts[path] = self.rule(Path(path))
        return verdict
