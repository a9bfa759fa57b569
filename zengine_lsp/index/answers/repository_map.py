"""Writes the repository map: the files near the request, the folders, and the key files."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

from zengine_lsp.index.answers.ranking import rank_files
from zengine_lsp.index.answers.survey import ProjectOverview, Surveyor
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.screen import ReadFilter
from zengine_lsp.index.tags import SymbolDefinition
from zengine_lsp.index.words import count_terms, terms_of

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
    request: str,
    budget: int,
    surveyor: Surveyor,
    is_cut_short: bool,
    first: Sequence[Path],
) -> str:
    survey = surveyor.survey(catalog, screen)
    if not survey.entries:
        return ""
    is_small = len(survey.entries) <= _SMALL_PROJECT_FILES
    lines = _FileLines(survey, request, is_small)
    page = _Page(budget)
    if is_cut_short:
        page.add(None, [_CUT_SHORT], 1)

    ranked = rank_files(catalog, screen, request, 3 if is_small else _RELEVANT_FILES)
    chosen = filter(None, (catalog.get(str(path)) for path in first if screen.allows(str(path))))
    by_path = {entry.path: entry for entry in (*chosen, *ranked)}
    relevant = [entry for entry in by_path.values() if entry.name.isprintable()]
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
