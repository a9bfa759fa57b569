"""Puts the useful results of a search first, so that they survive its cut."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.decisions.feature import Feature, Oracle, at
from zengine_lsp.decisions.pacing import Pace
from zengine_lsp.decisions.questions import MATCH_USEFUL
from zengine_lsp.decisions.seams.relevance import LONG_SEARCH, LongSearch, Order
from zengine_lsp.decisions.text import closest

_MOST_ASKED = 24
_LINE_CHARACTERS = 80


class SearchRank(Feature):
    @at(LONG_SEARCH)
    async def rank(self, search: LongSearch, oracle: Oracle) -> Order | None:
        pace = Pace(oracle)
        paths: list[Path] = []
        lines: Mapping[Path, Sequence[str]] = {}
        with oracle.in_time():
            likeliest = await _likeliest(search)
            lines = await search.lines_of(likeliest)
            paths = likeliest
        states = [
            {
                "request": search.request,
                "path": search.name_of(path),
                "line": _most_telling(lines.get(path, ()), search.request),
            }
            for path in paths
        ]
        answers = await pace.ask(MATCH_USEFUL, states)
        useful = tuple(path for path, answer in zip(paths, answers, strict=False) if answer.is_yes)
        if not useful:
            return None
        return Order(summary=f"show {len(useful)} of {len(search.paths)} files first", first=useful)


async def _likeliest(search: LongSearch) -> list[Path]:
    """The index knows nothing of ignored files, or while it is being built."""
    ranked = list(await search.likeliest(f"{search.request} {search.pattern}", _MOST_ASKED))
    if len(ranked) < _MOST_ASKED:
        ranked += closest(search.request, search.paths[:1000], search.name_of, _MOST_ASKED)
        # The last ones are those that the cut would lose.
        ranked += search.paths[-_MOST_ASKED:]
    return list(dict.fromkeys(ranked))[:_MOST_ASKED]


def _most_telling(lines: Sequence[str], request: str) -> str:
    best = closest(request, lines, str, 1) or lines[:1]
    return " ".join("".join(best).split())[:_LINE_CHARACTERS]
