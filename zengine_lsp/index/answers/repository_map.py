"""Writes the repository map: the files near the request, the folders, and the key files.

Most of the work is a survey of the project that no request changes, so that part is cached.
"""

import heapq
import math
import threading
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from zengine_lsp.index.answers.ranking import Ranker
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.history import CommitHistory
from zengine_lsp.index.screen import ReadFilter
from zengine_lsp.index.tags import TYPE_KINDS, SymbolDefinition
from zengine_lsp.index.words import count_terms, terms_of

_KIND_WEIGHTS = {"function": 0.7, "macro": 0.5, "method": 0.1} | dict.fromkeys(TYPE_KINDS, 1.0)
_OTHER_KIND_WEIGHT = 0.2
_DEFINITIONS_THAT_COUNT = 5


class Importance:
    """Caches its counts, so make a new one when the catalog changes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._uses: dict[str, float] = {}

    def of_definition(self, definition: SymbolDefinition) -> float:
        name = definition.name
        if definition.is_local or name.startswith(("_", "#")):
            return 0.0
        weight = _KIND_WEIGHTS.get(definition.kind, _OTHER_KIND_WEIGHT)
        if name not in self._uses:
            self._uses[name] = self._count_uses(name)
        # A short plain word such as `get` is mostly a use of something else by that name.
        is_plain = name.islower() and name.isalpha()
        return weight * (1 + self._uses[name] * (0.3 if is_plain else 1))

    def of_file(self, entry: Entry) -> float:
        outer = (each for each in entry.definitions(without_kind="method") if not each.is_local)
        scores = sorted(map(self.of_definition, outer), reverse=True)
        return sum(scores[:_DEFINITIONS_THAT_COUNT]) + math.log(1 + entry.length) / 2

    def _count_uses(self, name: str) -> float:
        users = self._catalog.frequency("references", name)
        definers = self._catalog.frequency("defined names", name)
        return math.log2(1 + users / max(definers, 1))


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


class ProjectOverview(Struct, frozen=True):
    entries: list[Entry]
    """All that a map may show."""
    names: Names
    folder_lines: list[str]
    top_files: set[str]
    importance: Importance
    sources: list[tuple[float, Entry]]
    """With their importance, the highest first."""


class Surveyor:
    """Caches the part of the map that no request changes, until files or Read rules change."""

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


_RELEVANT_FILES = 8
_RELEVANT_SHARE = 0.25
_FOLDER_SHARE = 0.3
_TOP_FILES_SHARE = 0.06
_NAMES_FOR_A_FILE = 6
_NAMES_FOR_A_FILE_IN_A_SMALL_PROJECT = 12
_SMALL_PROJECT_FILES = 40
_WORTH_OF_BEING_ASKED_FOR = 12
_CROWDING = 0.9
_CUT_SHORT = "The workspace is too large to index in full, so this map leaves out deeper files."


def write_map(
    catalog: Catalog,
    screen: ReadFilter,
    history: CommitHistory,
    ranker: Ranker,
    request: str,
    budget: int,
    surveyor: Surveyor,
    is_cut_short: bool,
) -> str:
    survey = surveyor.survey(catalog, screen)
    if not survey.entries:
        return ""
    is_small = len(survey.entries) <= _SMALL_PROJECT_FILES
    lines = _FileLines(survey, request, is_small)
    page = _Page(budget)
    if is_cut_short:
        page.add(None, [_CUT_SHORT], 1)

    ranked = ranker.rank(catalog, screen, history, request, 3 if is_small else _RELEVANT_FILES)
    relevant = [entry for entry, _ in ranked if entry.name.isprintable()]
    count = page.add("Closest to the request:", map(lines.write, relevant), _RELEVANT_SHARE)
    shown = {entry.path for entry in relevant[:count]}
    if not is_small:
        heading = "Folders, with how many files each holds:"
        page.add(heading, survey.folder_lines, _FOLDER_SHARE, in_order=True)
        page.add(None, _top_files(survey.top_files, int(budget * _TOP_FILES_SHARE)), 1)
    rest = _by_importance(survey, shown)
    heading = "Files, with their main definitions:" if is_small else "Key files:"
    page.add(heading, map(lines.write, rest), 1, in_order=True)
    return page.text


class _Page:
    def __init__(self, budget: int) -> None:
        self.text = ""
        self._budget = budget

    def add(
        self, heading: str | None, lines: Iterable[str], share: float, in_order: bool = False
    ) -> int:
        """Takes lines until its share of the budget is spent, and says how many it took."""
        opening = ("\n" if self.text else "") + f"{heading}\n" if heading else ""
        room = min(self._budget * share, self._budget - len(self.text)) - len(opening)
        taken = []
        for line in lines:
            room -= len(line) + 1
            if room < 0:
                break
            taken.append(f"{line}\n")
        if taken:
            self.text += opening + "".join(sorted(taken) if in_order else taken)
        return len(taken)


class _FileLines:
    def __init__(self, survey: ProjectOverview, request: str, is_small: bool) -> None:
        self._importance = survey.importance
        self._names = survey.names
        self._asked = count_terms(request[:2_000]).keys()
        self._most = _NAMES_FOR_A_FILE_IN_A_SMALL_PROJECT if is_small else _NAMES_FOR_A_FILE

    def write(self, entry: Entry) -> str:
        scored = [(self._worth(each), each) for each in entry.definitions()]
        scored.sort(key=lambda pair: -pair[0])
        labels = list(dict.fromkeys(_label(each) for worth, each in scored if worth > 0))
        if not labels:
            return self._names.of(entry)
        more = ", ..." if len(labels) > self._most else ""
        return f"{self._names.of(entry)}: {', '.join(labels[: self._most])}{more}"

    def _worth(self, definition: SymbolDefinition) -> float:
        terms = terms_of(definition.name.encode("utf-8", "replace"))
        asked = len(self._asked & terms) / max(len(terms), 1)
        return self._importance.of_definition(definition) + _WORTH_OF_BEING_ASKED_FOR * asked**2


def _label(definition: SymbolDefinition) -> str:
    if definition.kind == "method":
        return f".{definition.name}()"
    return f"{definition.name}()" if definition.kind == "function" else definition.name


def _by_importance(survey: ProjectOverview, shown: Container[str]) -> Iterator[Entry]:
    """Sources first. Each file taken from a folder lowers the next, so that the map spreads out."""
    taken: Counter[str] = Counter()
    spread = []
    for score, entry in survey.sources:
        if entry.path not in shown:
            folder = entry.name.rpartition("/")[0]
            spread.append((-score * _CROWDING ** taken[folder], entry.path, entry))
            taken[folder] += 1
    yield from (entry for _, _, entry in sorted(spread))
    others = (it for it in survey.entries if it.role != "source" and it.path not in shown)
    yield from sorted(others, key=lambda entry: (entry.name.count("/"), entry.path))


def _top_files(names: set[str], room: int) -> list[str]:
    line = "Files at the top:"
    for name in sorted(names, key=lambda name: (name.startswith("."), name)):
        if len(line) + len(name) > room:
            return [f"{line} ..."]
        line += f" {name}"
    return [line] if names else []
