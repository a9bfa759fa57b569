"""Puts the useful results of a search first, so that they survive its cut."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.pacing import Pace
from zengine_lsp.decisions.questions import MATCH_USEFUL
from zengine_lsp.decisions.seams.relevance import LONG_SEARCH, LongSearch, Order
from zengine_lsp.decisions.text import closest

_MOST_ASKED = 24
_MOST_COMPARED = 600
_LINE_CHARACTERS = 80


class SearchRank(Feature):
    @at(LONG_SEARCH)
    async def rank(self, search: LongSearch, oracle: DecisionModel) -> Order | None:
        pace = Pace(oracle)
        ranked: Sequence[Path] = ()
        paths: list[Path] = []
        lines: Mapping[Path, Sequence[str]] = {}
        with oracle.in_time():
            ranked = await search.likeliest(f"{search.request} {search.pattern}", _MOST_ASKED)
            chosen = _filled_up(ranked, search)
            lines = await search.lines_of(chosen)
            paths = chosen
        states = [
            {
                "request": search.request,
                "path": search.name_of(path),
                "line": _most_telling(lines.get(path, ()), search.request),
            }
            for path in paths
        ]
        answers = dict(zip(paths, await pace.ask(MATCH_USEFUL, states), strict=False))
        if not any(answer.label for answer in answers.values()):
            return None
        useful = [path for path, answer in answers.items() if answer.is_yes]
        # Where the model has no view, the index's beats an order by name or age.
        undecided = [path for path in ranked if path in answers and answers[path].label is None]
        if not (first := (*useful, *undecided)):
            return None
        return Order(summary=f"show {len(first)} of {len(search.paths)} files first", first=first)


def _filled_up(ranked: Sequence[Path], search: LongSearch) -> list[Path]:
    """Adds to the index's ranking, which lacks ignored files and is empty during a build."""
    paths = list(ranked)
    if len(paths) < _MOST_ASKED:
        paths += closest(search.request, search.paths[:_MOST_COMPARED], search.name_of, _MOST_ASKED)
        # The last ones are those that the cut would lose.
        paths += search.paths[-_MOST_ASKED:]
    return list(dict.fromkeys(paths))[:_MOST_ASKED]


def _most_telling(lines: Sequence[str], request: str) -> str:
    best = closest(request, lines, str, 1) or lines[:1]
    return " ".join("".join(best).split())[:_LINE_CHARACTERS]
