"""Fits the windows that stay into the output budget, and marks every gap."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from zengine_lsp.decisions.features.output_trim.windows import DETAIL, VERDICT, Log, Window

_NOT_RELEVANT = "not relevant to the current task"
_NO_ROOM = "no room for them here"
_MARKER_BYTES = len(f"[... lines 1000000-1000000 left out: {_NOT_RELEVANT}.]\n")
_LONGEST_LINE = 400
_FIRST_LINES = 2
_LAST_LINES = 8
_BEST_OF_A_WINDOW = 2
_MARGIN = 5
"""A failure's cause may lie just across the edge of its window."""
_FIRST_FAILURES = 4
_MOST_WINDOWS = 100


@dataclass(frozen=True)
class Verdicts:
    """Each list has the most error-like first. The other middle windows were not asked about."""

    relevant: Sequence[Window]
    unsure: Sequence[Window]
    ruled_out: Sequence[Window]


def excerpt_of(log: Log, verdicts: Verdicts, saved: Path, budget: int) -> tuple[str, int]:
    """The text, and how many of the log's lines it has."""
    where = f" The whole output is in {saved}"
    room = budget - len(where.encode()) - _MARKER_BYTES
    shown: dict[int, str] = {}
    for group in _by_priority(log, verdicts, budget):
        for place in group:
            if place in shown or not 0 <= place < len(log.lines):
                continue
            line = _clipped(log.lines[place])
            gaps_added = 1 - (place - 1 in shown) - (place + 1 in shown)
            cost = len(line.encode()) + 1 + gaps_added * _MARKER_BYTES
            if cost > room:
                break
            shown[place] = line
            room -= cost

    staying = (log.windows[0], log.windows[-1], *verdicts.relevant, *verdicts.unsure)
    wanted = {place for window in staying for place in window.places}
    wanted.update(place for window in _unasked(log, verdicts) for place in _failures(window))
    rows = []
    following = 0
    for place in [*sorted(shown), len(log.lines)]:
        if place > following:
            why = _NOT_RELEVANT if wanted.isdisjoint(range(following, place)) else _NO_ROOM
            rows.append(f"[... lines {following + 1}-{place} left out: {why}.{where}]")
            where = ""
        rows += [shown[place]] if place in shown else []
        following = place + 1
    return "\n".join(rows), len(shown)


def _by_priority(log: Log, verdicts: Verdicts, budget: int) -> Iterator[Iterable[int]]:
    """Groups of lines. Where not all fit, the failures themselves are the last to go."""
    first, last = log.windows[0], log.windows[-1]
    yield first.places[:_FIRST_LINES]
    yield range(len(log.lines) - 1, len(log.lines) - 1 - _LAST_LINES, -1)
    ends = [last.places[::-1], first.places]
    if sum(len(log.lines[place].encode()) + 1 for place in chain(*ends)) <= budget // 3:
        yield from ends

    in_doubt = [*verdicts.relevant, *verdicts.unsure, first, last, *_unasked(log, verdicts)]
    failing = [window for window in in_doubt if _failures(window)]
    failing.sort(key=lambda window: (-window.weight[0], window.places.start))
    del failing[_MOST_WINDOWS:]
    for window in failing[:_FIRST_FAILURES]:
        yield from (_around(place, 1) for place in _failures(window)[: _FIRST_FAILURES * 2])
    for window in failing:
        yield from (_around(place, 1) for place in log.best_lines(window)[:_BEST_OF_A_WINDOW])
    # A runner's own word that a test failed stands, whatever the model made of its window.
    for window in verdicts.ruled_out:
        yield from (_around(place, _MARGIN) for score, place in window.telling if score == VERDICT)
    yield from (_around(place, 1) for window in failing for place in _failures(window))
    yield from ends
    yield from (_around(place, _MARGIN) for window in failing for place in _failures(window))
    yield from (window.places for window in (*verdicts.relevant, *verdicts.unsure))


def _unasked(log: Log, verdicts: Verdicts) -> list[Window]:
    asked = {*verdicts.relevant, *verdicts.unsure, *verdicts.ruled_out}
    return [window for window in log.windows[1:-1] if window not in asked]


def _failures(window: Window) -> list[int]:
    return [place for score, place in window.telling if score >= DETAIL]


def _around(place: int, margin: int) -> list[int]:
    """The nearest first."""
    return sorted(range(place - margin, place + margin + 1), key=lambda it: abs(it - place))


def _clipped(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    head, tail = line[: _LONGEST_LINE * 3 // 4], line[-_LONGEST_LINE // 4 :]
    return f"{head}[... {len(line) - len(head) - len(tail):,} characters ...]{tail}"
