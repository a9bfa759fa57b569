"""Fits the windows that stay into the output budget, and marks every gap."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice, zip_longest
from pathlib import Path

from msgspec import Struct

from zengine_lsp.process.logs.windows import (
    DETAIL,
    MESSAGE,
    VERDICT,
    Log,
    OutputWindow,
)

_NOT_RELEVANT = "not relevant to the current task"
_NO_ROOM = "no room for them here"
_MARKER_BYTES = len(f"[... lines 1000000-1000000 left out: {_NOT_RELEVANT}.]\n")
_LONGEST_LINE = 400
_FIRST_LINES = 2
_LAST_LINES = 8
_BEST_OF_A_WINDOW = 2
_MARGIN = 5
"""A failure's cause may lie just across the edge of its window."""
_FIRST_FAILURES = 6
_LINES_OF_A_MESSAGE = 3
_GAP_IN_A_MESSAGE = 2
_NAME_REACH = 400
_SURROUNDED = 2
_SHARE_BESIDE_A_FAILURE = 0.5
"""The first failures say what to do next. More of them, or passing tests, only cost tokens."""
_MOST_WINDOWS = 100
_SHARE_FOR_THE_TAIL = 0.65


class Verdicts(Struct, frozen=True):
    """Each list has the most error-like first. The other middle windows were not asked about."""

    relevant: Sequence[OutputWindow] = ()
    unsure: Sequence[OutputWindow] = ()
    ruled_out: Sequence[OutputWindow] = ()


def excerpt_of(log: Log, verdicts: Verdicts, saved: Path, budget: int) -> tuple[str, int]:
    """The text, and how many of the log's lines it has."""
    failing = _failing_windows(log, verdicts)
    page = _page_of_failures(log, failing, saved, budget)
    limit = int(budget * _SHARE_BESIDE_A_FAILURE) if failing else budget
    ends = (log.windows[-1], log.windows[0])
    for window in (*verdicts.relevant, *ends, *verdicts.unsure):
        if not failing:
            page.add(window.places[::-1] if window is ends[0] else window.places, limit)
        elif page.size + page.cost_of(window.places) <= limit:
            page.add(window.places, limit)

    staying = (log.windows[0], log.windows[-1], *verdicts.relevant, *verdicts.unsure)
    wanted = {place for window in staying for place in window.places}
    wanted.update(place for window in _unasked(log, verdicts) for place in _failures(window))
    return page.text(wanted), len(page.lines)


def with_failures(log: Log, ends: str, saved: Path, budget: int) -> str:
    """The usual cut: `ends`, unless it misses a failure. Then the ends give up room for it."""
    shown = set(ends.split("\n"))
    telling = (pair for window in log.windows for pair in window.telling)
    if all(score < MESSAGE or log.lines[place] in shown for score, place in telling):
        return ends
    page = _page_of_failures(log, _failing_windows(log, Verdicts()), saved, budget)
    everything = range(len(log.lines))
    page.add(everything[::-1], page.size + int((budget - page.size) * _SHARE_FOR_THE_TAIL))
    page.add(everything, budget)
    return page.text(None)


def _page_of_failures(
    log: Log, failing: Sequence[OutputWindow], saved: Path, budget: int
) -> "_Page":
    page = _Page(log, saved)
    for group in _essentials(log, failing):
        page.add(group, budget)
    for group in _further_failures(log, failing, page):
        page.add(group, int(budget * _SHARE_BESIDE_A_FAILURE))
    return page


class _Page:
    """The lines that are shown so far, by place, and their bytes with those of the gaps."""

    def __init__(self, log: Log, saved: Path) -> None:
        self.lines: dict[int, str] = {}
        self._where = f" The whole output is in {saved}"
        self.size = len(self._where.encode()) + _MARKER_BYTES
        self._log = log

    def add(self, places: Iterable[int], limit: int) -> None:
        """Adds lines in order, and stops at the first that does not fit."""
        for place in places:
            if place in self.lines or not 0 <= place < len(self._log.lines):
                continue
            gaps_added = 1 - (place - 1 in self.lines) - (place + 1 in self.lines)
            cost = self.cost_of([place]) + gaps_added * _MARKER_BYTES
            if self.size + cost > limit:
                return
            self.lines[place] = _clipped(self._log.lines[place])
            self.size += cost

    def text(self, wanted: set[int] | None) -> str:
        """A gap with none of the `wanted` lines is called not relevant. None means all of them."""
        rows, following, where = [], 0, self._where
        for place in [*sorted(self.lines), len(self._log.lines)]:
            if place > following:
                is_routine = wanted is not None and wanted.isdisjoint(range(following, place))
                why = _NOT_RELEVANT if is_routine else _NO_ROOM
                rows.append(f"[... lines {following + 1}-{place} left out: {why}.{where}]")
                where = ""
            rows += [self.lines[place]] if place in self.lines else []
            following = place + 1
        return "\n".join(rows)

    def cost_of(self, places: Iterable[int]) -> int:
        new = (self._log.lines[place] for place in places if place not in self.lines)
        return sum(len(_clipped(line).encode()) + 1 for line in new)


def _failing_windows(log: Log, verdicts: Verdicts) -> list[OutputWindow]:
    """Those that say what went wrong come first, in the order of the log."""
    ends = (log.windows[0], log.windows[-1])
    in_doubt = [*verdicts.relevant, *verdicts.unsure, *ends, *_unasked(log, verdicts)]
    failing = [window for window in in_doubt if _failures(window)]
    failing.sort(key=lambda window: (-window.weight[0], window.places.start))
    return failing[:_MOST_WINDOWS]


def _essentials(log: Log, failing: Sequence[OutputWindow]) -> Iterator[Iterable[int]]:
    """Groups of lines that may take the whole budget: the ends, and the first failures."""
    yield log.windows[0].places[:_FIRST_LINES]
    yield range(len(log.lines) - 1, len(log.lines) - 1 - _LAST_LINES, -1)
    named = _verdicts_in(log.windows)
    messages = sorted(
        place for each in failing for score, place in each.telling if score == MESSAGE
    )
    # A test with many messages must not crowd out the next test.
    tests = groupby(_runs(messages), lambda run: bisect_right(named, run[0]))
    by_test = [list(runs) for _, runs in tests]
    in_turns = (run for turn in zip_longest(*by_test) for run in turn if run)
    for run in islice(in_turns, _FIRST_FAILURES):
        yield from (_around(place, 1) for place in run[:_LINES_OF_A_MESSAGE])
        # Some runners name a test before its message, and some after.
        after = bisect_right(named, run[0])
        yield [it for it in named[max(after - 1, 0) : after + 1] if abs(it - run[0]) < _NAME_REACH]
    yield _verdicts_in(failing)[:_FIRST_FAILURES]


def _further_failures(
    log: Log, failing: Sequence[OutputWindow], page: _Page
) -> Iterator[Iterable[int]]:
    """The surroundings of the first, then what the others add. A repeated line adds nothing."""
    for window in failing[:_SURROUNDED]:
        yield _around(log.best_lines(window)[0], _MARGIN)
    best = [place for window in failing for place in log.best_lines(window)[:_BEST_OF_A_WINDOW]]
    others = [place for window in failing for place in _failures(window)]
    seen, new = set(page.lines.values()), []
    for place in (*best, *_verdicts_in(log.windows), *others):
        if place in page.lines or log.lines[place] not in seen:
            seen.add(log.lines[place])
            new.append(place)
    yield from ([place] for place in new)
    for margin in (1, _MARGIN):
        yield from (_around(place, margin) for place in new)


def _runs(places: Sequence[int]) -> Iterator[list[int]]:
    """Groups line numbers that are close together, as those of one error message are."""
    run: list[int] = []
    for place in places:
        if run and place - run[-1] > _GAP_IN_A_MESSAGE:
            yield run
            run = []
        run.append(place)
    if run:
        yield run


def _verdicts_in(windows: Iterable[OutputWindow]) -> list[int]:
    return sorted(place for each in windows for score, place in each.telling if score == VERDICT)


def _unasked(log: Log, verdicts: Verdicts) -> list[OutputWindow]:
    asked = {*verdicts.relevant, *verdicts.unsure, *verdicts.ruled_out}
    return [window for window in log.windows[1:-1] if window not in asked]


def _failures(window: OutputWindow) -> list[int]:
    return [place for score, place in window.telling if score >= DETAIL]


def _around(place: int, margin: int) -> list[int]:
    """Returns the line numbers within `margin` of a line, the nearest first."""
    return sorted(range(place - margin, place + margin + 1), key=lambda it: abs(it - place))


def _clipped(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    head, tail = line[: _LONGEST_LINE * 3 // 4], line[-_LONGEST_LINE // 4 :]
    return f"{head}[... {len(line) - len(head) - len(tail):,} characters ...]{tail}"
