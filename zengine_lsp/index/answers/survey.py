"""The part of the repository map that no request changes. It is most of the work, so it is kept."""

import heapq
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.index.answers.importance import Importance
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.screen import ReadFilter

_MOST_SUBFOLDERS = 24
_MOST_SUBFOLDERS_WITHOUT_SOURCE = 8
# Only so many of the largest sources are weighed, which bounds the time in a huge tree.
_MOST_WEIGHED = 3_000
_ROLE_WEIGHTS = {"source": 1.0, "prose": 0.1, "other": 0.1, "aside": 0.02, "test": 0.02}


class Names:
    """Spells paths as the tools take them, asking the workspace only once for each root."""

    def __init__(self, entries: list[Entry], display: Callable[[Path], str]) -> None:
        roots = {entry.path[: -len(entry.name)] for entry in entries}
        shown = {root: display(Path(root)) for root in roots}
        self._prefixes = {root: "" if name == "." else f"{name}/" for root, name in shown.items()}

    def of(self, entry: Entry) -> str:
        return self._prefixes[entry.path[: -len(entry.name)]] + entry.name


@dataclass(frozen=True)
class ProjectOverview:
    entries: list[Entry]
    """All that a map may show."""
    names: Names
    folder_lines: list[str]
    top_files: set[str]
    importance: Importance
    sources: list[tuple[float, Entry]]
    """With their importance, the highest first."""


class Surveyor:
    """Keeps the latest survey until the files or the Read rules change. Any thread may ask."""

    def __init__(self, display: Callable[[Path], str]) -> None:
        self._display = display
        self._lock = threading.Lock()
        self._subject: tuple[Catalog, int, ReadFilter] | None = None
        self._survey: ProjectOverview | None = None

    def survey(self, catalog: Catalog, screen: ReadFilter) -> ProjectOverview:
        with self._lock:
            subject = (catalog, catalog.revision, screen)
            if self._survey is None or subject != self._subject:
                self._survey, self._subject = self._make(catalog, screen), subject
            return self._survey

    def _make(self, catalog: Catalog, screen: ReadFilter) -> ProjectOverview:
        entries = [
            entry
            for entry in catalog.listed()
            if entry.role != "skipped" and screen.allows(entry.path) and entry.name.isprintable()
        ]
        names, importance = Names(entries, self._display), Importance(catalog)
        sources = [entry for entry in entries if entry.role == "source"]
        weighed = heapq.nlargest(_MOST_WEIGHED, sources, key=lambda it: (it.length, it.path))
        scored = [(importance.of_file(entry), entry) for entry in weighed]
        return ProjectOverview(
            entries=entries,
            names=names,
            folder_lines=list(_folder_lines(entries, names)),
            top_files={entry.name for entry in entries if "/" not in entry.name},
            importance=importance,
            sources=sorted(scored, key=lambda pair: (-pair[0], pair[1].path)),
        )


def _folder_lines(entries: list[Entry], names: Names) -> Iterator[str]:
    """One line for a folder and those directly in it, the folders with most source first."""
    direct = Counter((names.of(entry).rpartition("/")[0], entry.role) for entry in entries)
    counts: Counter[str] = Counter()
    weights: dict[str, float] = {}
    children: dict[str, list[str]] = {}
    for (folder, role), count in sorted(direct.items()):
        while folder:
            parent = folder.rpartition("/")[0]
            if folder not in counts:
                children.setdefault(parent, []).append(folder)
            counts[folder] += count
            weights[folder] = weights.get(folder, 0) + count * _ROLE_WEIGHTS[role]
            folder = parent

    pending = [(0.0, "")] if children else []
    while pending:
        _, folder = heapq.heappop(pending)
        below = sorted(children[folder], key=lambda child: (-weights[child], child))
        has_source = not folder or weights[folder] > counts[folder] / 10
        most = _MOST_SUBFOLDERS if has_source else _MOST_SUBFOLDERS_WITHOUT_SOURCE
        listed = [f"{child.rpartition('/')[2]}/ {counts[child]}" for child in sorted(below[:most])]
        if len(below) > most:
            listed.append(f"and {len(below) - most} more")
        # A folder that holds only one other is spelled out by the line of that one.
        if len(below) > 1 or not folder or below[0] not in children:
            yield f"{folder or '.'}/: {', '.join(listed)}"
        for child in below:
            if child in children:
                heapq.heappush(pending, (-weights[child], child))
