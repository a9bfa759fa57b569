"""Picks the files that an agent would begin a request by reading.

An agent nearly always reads a file that the request names, but the ranking's best file only one
time in three. So a file that is not named gets a chance of being read, as a logistic function of a
few signals, which must reach `LEAST_CHANCE`.
`tests/bench/prefetch_weights.py` fits the weights to real chats.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from zengine_lsp.context.touches import file_names
from zengine_lsp.index.answers.ranking import RankedFile, Ranker, Signals, module_of
from zengine_lsp.index.answers.request import read_request
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.history import CommitHistory
from zengine_lsp.index.screen import ReadFilter
from zengine_lsp.index.words import count_terms
from zengine_lsp.text.regex import Regex

Reach = Literal["files", "definitions", "guesses"]
"""The files that a request names, also those that alone define a name in it, or any likely ones."""

WEIGHTS = {
    "any file": -3.8,
    "share of the ranking": 3.8,
    "defined names": 0.8,
    "sole definition": 2.4,
    "title in words": 1.9,
    "top document": 0.9,
    "just changed": 1.2,
}
LEAST_CHANCE = 0.25
RANKED = 150

_LONGEST_TEXT = 20_000
_MOST_NAMES = 100
_LEADERS = 15
_SCORE_OF_NO_FILE = 9.0
"""It has a share too. Without it, a weak match would stand out for being the only one."""
_WORDS_IN_A_TITLE = 3
_TELLING_TITLE_LENGTH = 12
_SHORT_REQUEST = 1_000
_MOST_ALIKE = 2_000
_CAPITALS = Regex(r"(?<![\w./-])[A-Z]{4,}(?![\w/-]|\.\w)")
_WORD = Regex(r"[^\W_]+")


def wanted_files(
    catalog: Catalog,
    screen: ReadFilter,
    history: CommitHistory,
    ranker: Ranker,
    request: str,
    reach: Reach,
) -> list[Entry]:
    """Those that it names, then the likeliest of the others."""

    def ranked() -> list[RankedFile]:
        return ranker.rank(catalog, screen, history, request, RANKED)

    named = named_files(catalog, screen, request, ranked)
    others = candidates(catalog, screen, history, request, ranked()) if reach != "files" else {}
    if reach == "definitions":
        others = {entry: it for entry, it in others.items() if "sole definition" in it}
    chances = {entry: _chance(signals) for entry, signals in others.items() if entry not in named}
    likely = (entry for entry, chance in chances.items() if chance >= LEAST_CHANCE)
    return [*named, *sorted(likely, key=lambda entry: -chances[entry])]


def _chance(signals: Signals) -> float:
    return 1 / (1 + math.exp(-sum(WEIGHTS[name] * value for name, value in signals.items())))


def named_files(
    catalog: Catalog, screen: ReadFilter, text: str, ranked: Callable[[], list[RankedFile]]
) -> list[Entry]:
    """By a path, then by a file's name, and in a short request also as in "the README"."""
    named: list[Entry] = []
    for name in sorted(file_names(text), key=lambda name: "/" not in name)[:_MOST_NAMES]:
        called = [entry for entry in _called(catalog, name) if screen.allows(entry.path)]
        if len(called) > 1 and not any(entry in named for entry in called):
            named += [entry for entry, _ in ranked() if entry in called][:1]
        elif len(called) == 1:
            named += called
    for word in _CAPITALS.findall(text) if len(text) < _SHORT_REQUEST else ():
        documents = _top_documents(catalog, count_terms(word))
        named += [it for it in documents if it.name.partition(".")[0] == word]
    return [entry for entry in dict.fromkeys(named) if screen.allows(entry.path)]


def candidates(
    catalog: Catalog,
    screen: ReadFilter,
    history: CommitHistory,
    text: str,
    ranked: list[RankedFile],
) -> dict[Entry, Signals]:
    """The files that have a chance, whether or not the text names them."""
    text = text[:_LONGEST_TEXT]
    request, found = read_request(catalog, text), defaultdict[Entry, Signals](dict)
    scores = [each.score for each in ranked]
    best = max([*scores, _SCORE_OF_NO_FILE])
    total = sum(math.exp(score - best) for score in (*scores, _SCORE_OF_NO_FILE))
    for (entry, signals), score in zip(ranked[:_LEADERS], scores, strict=False):
        found[entry]["share of the ranking"] = math.sqrt(math.exp(score - best) / total)
        found[entry]["defined names"] = signals["defined names"]

    # The longer a request is, the less any one of its words says.
    brevity = 1 / math.sqrt(1 + len(text) / _SHORT_REQUEST)
    for name in sorted(request.names):
        is_compound = "_" in name or not name[1:].islower()
        if is_compound and catalog.frequency("defined names", name) == 1:
            for entry in catalog.holders("defined names", name):
                found[entry]["sole definition"] = brevity

    words = _WORD.findall(text.lower())
    phrases = {
        "".join(words[start : start + length + 1])
        for start in range(len(words))
        for length in range(_WORDS_IN_A_TITLE)
    }
    for entry in _top_documents(catalog, request.terms):
        if _title(entry) in phrases:
            found[entry]["top document"] = 1.0
    titles = Counter(map(_title, {*found, *(entry for entry, _ in ranked)}))
    for entry, signals in found.items():
        if (title := _title(entry)) in phrases:
            length = min(1.0, len(title) / _TELLING_TITLE_LENGTH)
            signals["title in words"] = brevity * length / math.sqrt(titles[title])
        signals["any file"] = 1.0
        # Typing in a file counts as much as the latest commit to it.
        signals["just changed"] = math.log1p(history.latest.get(entry.path, 0.0) + entry.is_unsaved)
    return {entry: signals for entry, signals in found.items() if screen.allows(entry.path)}


def _top_documents(catalog: Catalog, terms: Iterable[str]) -> Iterator[Entry]:
    """The prose at the top of the project that has one of the terms in its name."""
    for term in terms:
        if catalog.frequency("path", term) <= _MOST_ALIKE:
            alike = catalog.holders("path", term)
            yield from (entry for entry in alike if entry.role == "prose" and "/" not in entry.name)


def _called(catalog: Catalog, name: str) -> list[Entry]:
    """The files that a name may stand for. It may begin with another machine's folders."""
    terms = count_terms("/".join(name.split("/")[-2:])[-200:])
    own_terms = count_terms(_file_name(name)[-200:]) or terms
    if not own_terms:
        return []
    alike = catalog.holders("path", min(own_terms, key=lambda it: catalog.frequency("path", it)))
    if exact := [entry for entry in alike if name in (entry.name, entry.path)]:
        return exact
    if ending_so := [entry for entry in alike if entry.name.endswith(f"/{name}")]:
        return ending_so
    within = [entry for entry in alike if "/" in entry.name and name.endswith(f"/{entry.name}")]
    return sorted(within, key=lambda entry: -len(entry.name))[:1]


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _title(entry: Entry) -> str:
    """`releasenotes` for both `ReleaseNotes.md` and `release-notes/index.ts`."""
    return "".join(_WORD.findall(_file_name(module_of(entry.name)).lower()))
