"""Problems at lines of files, which editors show as diagnostics."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Finding:
    path: Path
    """A real path."""
    line: int
    """Counted from 1."""
    message: str
    severity: Literal["error", "warning", "information"] = "error"


class Findings:
    def __init__(self) -> None:
        self.on_change: Callable[[Path], None] = lambda _: None
        self._by_source: dict[str, tuple[Finding, ...]] = {}

    def replace(self, source: str, findings: Iterable[Finding]) -> None:
        """All that one check or review now has to say."""
        old, new = self._by_source.get(source, ()), tuple(findings)
        self._by_source[source] = new
        for path in dict.fromkeys(each.path for each in (*old, *new)) if old != new else ():
            self.on_change(path)

    def at(self, path: Path) -> list[Finding]:
        found = (each for some in self._by_source.values() for each in some if each.path == path)
        return list(dict.fromkeys(found))
