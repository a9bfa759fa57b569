"""Ranks files by how likely a request is to touch them.

BM25 over words, paths, definitions and commit subjects picks the candidates. A weighted sum of more
signals orders them, and the best are then read for the request's wording.
`tests/bench/index_weights.py` fits the weights.
"""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import groupby, islice
from typing import NamedTuple, get_args

from zengine_lsp.index.answers.request import (
    MOST_POSTINGS,
    RequestTerms,
    rarity_of,
    read_request,
)
from zengine_lsp.index.answers.wording import Wording
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import COUNT_BITS, LARGEST_COUNT, Entry, Field
from zengine_lsp.index.history import CommitHistory
from zengine_lsp.index.languages import language_of
from zengine_lsp.index.roles import Role
from zengine_lsp.index.screen import ReadFilter
from zengine_lsp.index.words import count_terms

WEIGHTS = {
    "words": 1.0,
    "best words": 1.5,
    "coverage": 1.5,
    "defined words": 1.1,
    "defined names": 1.9,
    "path": 1.1,
    "similar path": 1.6,
    "file name": 1.3,
    "named module": 2.0,
    "named file": 5.0,
    "scope": 2.0,
    "size": 0.1,
    "references": 0.8,
    "passage": 1.5,
    "pairs": 1.0,
    "literals": 1.5,
    "matching test": 1.4,
    "closest commit": 3.1,
    "commits": 1.3,
    "recent": 1.0,
    "changes together": 1.8,
    "test": -3.0,
    "asked for test": 2.0,
    "aside": -2.5,
    "prose": -3.0,
    "asked for prose": 2.0,
    "other": -2.0,
}

_CANDIDATES = 150
_CLOSELY_READ = 30
_LEADERS = 4
_TESTS_THAT_VOTE = 8
_TERMS_A_REFERENCE = 30
"""Stands in for the references of a language with no grammar."""
_SATURATION = 2.0
_LENGTH_EFFECT = 0.6
_NAMED_AFTER_ITS_FOLDER = frozenset({"__init__", "index", "mod", "lib", "main"})

Signals = dict[str, float]


class RankedFile(NamedTuple):
    entry: Entry
    signals: Signals

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.signals.items())


def rank_files(
    catalog: Catalog,
    screen: ReadFilter,
    history: CommitHistory,
    query: str,
    limit: int,
    among: Container[str] | None = None,
) -> list[RankedFile]:
    """The likeliest first."""
    request = read_request(catalog, query)
    matches = _matches(catalog, history, request)
    allowed = (
        (number, entry)
        for number, entry in _best_matches(catalog, request, matches)
        if (among is None or entry.path in among) and screen.allows(entry.path)
    )
    found = []
    for number, entry in islice(allowed, max(limit, _CANDIDATES)):
        signals = {name: scores.get(number, 0.0) for name, scores in matches.items()}
        # Typing in a file counts as much as the latest commit to it.
        signals["recent"] = math.log1p(history.recency.get(entry.path, 0.0) + entry.is_unsaved)
        found.append(RankedFile(entry, signals | _own_signals(entry, request)))
    # The file whose words match best is right more often than its lead in score suggests.
    sources = (signals["words"] for entry, signals in found if entry.role == "source")
    best = max(sources, default=0.0) or 1.0
    for _, signals in found:
        signals["best words"] = min(1.0, signals["words"] / best) ** 4
    found.sort(key=_order)

    leaders = dict(islice(_shares_of(found).items(), _LEADERS))
    tests, wording = _matching_tests(catalog, screen, matches), Wording(request)
    for entry, signals in found[:_CLOSELY_READ]:
        signals |= wording.signals(entry.path)
        signals["changes together"] = history.changed_with(entry.path, leaders)
        if entry.role == "source":
            signals["matching test"] = _vote(tests, _title_terms(entry.name))
    return sorted(found, key=_order)[:limit]


class Ranker:
    """Keeps the latest ranking, as a first message needs it for its files and again for the map."""

    def __init__(self) -> None:
        self._latest: tuple[tuple[object, ...], list[RankedFile]] = ((), [])

    def rank(
        self, catalog: Catalog, screen: ReadFilter, history: CommitHistory, query: str, limit: int
    ) -> list[RankedFile]:
        count = max(limit, _CANDIDATES)
        key = (catalog, catalog.revision, screen, history, query, count)
        made_for, ranked = self._latest
        if made_for != key:
            ranked = rank_files(catalog, screen, history, query, count)
            self._latest = key, ranked
        return ranked[:limit]


def _shares_of(ranked: list[RankedFile]) -> dict[str, float]:
    """Each path's part of all the likelihood."""
    scores = {each.entry.path: each.score for each in ranked}
    best = max(scores.values(), default=0.0)
    total = sum(math.exp(score - best) for score in scores.values())
    return {path: math.exp(score - best) / total for path, score in scores.items()}


def _order(file: RankedFile) -> tuple[float, str]:
    return -file.score, file.entry.path


def _matching_tests(
    catalog: Catalog, screen: ReadFilter, matches: dict[str, dict[int, float]]
) -> list[tuple[set[str], float]]:
    """The titles of the tests whose words match best, and how near each is to the best file."""
    words = matches["words"]
    best = max(words.values(), default=0.0)
    close = sorted(
        (-score / best, entry.path, entry.name)
        for number, score in words.items()
        if score > best / 2 and (entry := catalog.entries[number]) and entry.role == "test"
    )
    allowed = ((_title_terms(name), -fit) for fit, path, name in close if screen.allows(path))
    return list(islice(allowed, _TESTS_THAT_VOTE))


def _vote(tests: list[tuple[set[str], float]], title: set[str]) -> float:
    """A test is often worded as the request is, and named after the file that it tests."""
    votes = (fit * len(title & other) / len(title | other) for other, fit in tests if other)
    return max(votes, default=0.0)


def _title_terms(name: str) -> set[str]:
    title = module_of(name).rpartition("/")[2]
    return count_terms(title.replace("_", " ")).keys() - {"test", "spec"}


def module_of(name: str) -> str:
    """The name without its suffix, or the folder of a file such as `index.ts`."""
    folder, _, file = name.rpartition("/")
    title = file.rpartition(".")[0] or file
    return folder if folder and title in _NAMED_AFTER_ITS_FOLDER else f"{folder}/{title}"


def _best_matches(
    catalog: Catalog, request: RequestTerms, matches: dict[str, dict[int, float]]
) -> Iterator[tuple[int, Entry]]:
    priors = {role: WEIGHTS.get(role, 0.0) for role in get_args(Role)}
    for role in request.roles:
        priors[role] += WEIGHTS[f"asked for {role}"]
    entries = catalog.entries
    numbers = set().union(*matches.values())
    totals = {number: priors[entry.role] for number in numbers if (entry := entries[number])}
    for name, scores in matches.items():
        weight = WEIGHTS[name]
        for number, score in scores.items():
            if number in totals:
                totals[number] += weight * score
    ordered = sorted(totals, key=totals.__getitem__, reverse=True)
    # Numbers depend on the order of reading, so they must not settle a tie.
    for _, tied in groupby(ordered, totals.__getitem__):
        pairs = [(number, entry) for number in tied if (entry := entries[number])]
        yield from sorted(pairs, key=lambda pair: pair[1].path)


def _matches(
    catalog: Catalog, history: CommitHistory, request: RequestTerms
) -> dict[str, dict[int, float]]:
    """For each signal that comes from postings, its value by the number of the file."""
    scale = request.scale
    words: dict[int, float] = defaultdict(float)
    coverage: dict[int, float] = defaultdict(float)
    constant = _SATURATION * (1 - _LENGTH_EFFECT)
    slope = _SATURATION * _LENGTH_EFFECT * catalog.text_count / max(catalog.total_length, 1)
    for term, rarity in request.terms.items():
        share = rarity * scale
        for posting in catalog.postings("words", term):
            number, count = posting >> COUNT_BITS, posting & LARGEST_COUNT
            if (entry := catalog.entries[number]) is not None:
                words[number] += share * count / (count + constant + slope * entry.length)
                coverage[number] += share
    similar = sorted(filter(catalog.terms["path"].__contains__, request.beginnings))
    closest, overall = history.likeness(request.subject)
    return {
        "closest commit": _by_number(catalog, closest),
        "commits": _by_number(catalog, overall),
        "words": words,
        "coverage": coverage,
        "defined words": _field(catalog, "defined words", sorted(request.terms), scale, 1.0),
        "defined names": _field(catalog, "defined names", sorted(request.names), scale, 0.0),
        "path": _field(catalog, "path", sorted(request.terms), scale, 0.0),
        "similar path": _field(catalog, "path", similar, scale, 0.0),
    }


def _by_number(catalog: Catalog, scores: dict[str, float]) -> dict[int, float]:
    return {
        number: score
        for path, score in scores.items()
        if (number := catalog.numbers.get(path)) is not None
        and (entry := catalog.entries[number])
        and entry.role != "skipped"
    }


def _field(
    catalog: Catalog, field: Field, terms: list[str], scale: float, saturation: float
) -> dict[int, float]:
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        frequency = catalog.frequency(field, term)
        if frequency > MOST_POSTINGS / 3:
            continue
        share = scale * rarity_of(catalog, frequency)
        for posting in catalog.postings(field, term):
            count = posting & LARGEST_COUNT
            scores[posting >> COUNT_BITS] += share * count / (count + saturation)
    return scores


def _own_signals(entry: Entry, request: RequestTerms) -> Signals:
    module = module_of(entry.name)
    is_unparsed = entry.role == "source" and not language_of(entry.name)
    length = min(entry.length, 20_000)
    references = length / _TERMS_A_REFERENCE if is_unparsed else entry.reference_count
    signals = {
        "file name": _share_mentioned(module.rpartition("/")[2], request),
        "size": math.log(1 + length),
        "references": math.log(1 + references / 10),
    }
    if request.paths:
        signals |= _naming(entry.name, module, request)
    if request.scope:
        signals["scope"] = len(request.scope & count_terms(entry.name).keys()) / len(request.scope)
    # A test or a document that the request names outright is not ranked down for being one.
    if entry.role != "source" and not signals.get("named file"):
        signals[entry.role] = 1.0
    if entry.role in request.roles:
        signals[f"asked for {entry.role}"] = 1.0
    return signals


def _share_mentioned(title: str, request: RequestTerms) -> float:
    """How much of a file's name the longest term in it makes up."""
    title = title.lower()
    lengths = [len(term) for term in request.terms if len(term) > 2 and term in title]
    return max(lengths) / len(title) if lengths else 0.0


def _naming(name: str, module: str, request: RequestTerms) -> Signals:
    """Whether the request names the file, by the end of its path or as `package.module`."""
    whole = f"/{name}/".replace(".", "/").lower()
    ending = "/" + "/".join(module.lower().strip("/").split("/")[-2:]) + "/"
    return {
        "named file": any(whole.endswith(path) for path in request.paths),
        "named module": any(ending in path for path in request.paths),
    }
