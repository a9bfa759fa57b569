"""The figures of all runs as Markdown, each beside its bar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from tests.bench.peers.side_by_side import Figures

Runs = Mapping[str, Sequence[Figures]]
"""By the agent's name."""


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    unit: str
    decimals: int
    bar: float | None = None


_BESIDE = [
    Row("read", "A Read round", " ms", 1, 0.1),
    Row("edit", "An Edit round", " ms", 1, 0.15),
    Row("memory", "Peak memory over 30 edits", " MiB", 0, 0.65),
    Row("request", 'The first request for "hi"', " kB", 1, 0.45),
    Row("start", 'Start to the first request for "hi"', " s", 2, 2),
    Row("first start", "The same, the first time ever", " s", 2, 2),
    Row("task start", "Start to the first request for a task", " s", 2, 2),
]
"""A bar is a multiple of the better Codex."""

_ALONE = [
    Row("first submit", "Submit to request, a chat's first message", " ms", 0, 150),
    Row("later submit", "Submit to request, its second", " ms", 0, 150),
    Row("stall", "Longest stall, while indexing and streaming", " ms", 0, 50),
    Row("round 10", "Round 10 of a chat", " ms", 1),
    Row("round 1000", "Round 1,000", " ms", 1),
    Row("growth", "Round 1,000 against round 10", "x", 2, 2),
    Row("reopen", "Reopening that chat", " ms", 0, 300),
    Row("bypass in 10", "A turn with one trivial command, in 10 files", " ms", 0),
    Row("bypass in 50000", "The same in 50,000 files", " ms", 0),
    Row("bypass growth", "50,000 files against 10", "x", 2, 3),
    Row("auto growth", "The same in Auto mode, with the sandbox", "x", 2, 3),
    Row("first in 100000", "The first such turn in 100,000 files, after a minute", " ms", 0, 1000),
    Row("list", "Listing 300 long chats", " ms", 0, 100),
    Row("search", "Searching them", " ms", 0, 100),
    Row("round 200", "Round 200 of a chat", " ms", 1),
    Row("round 1800", "Round 1,800", " ms", 1),
    Row("late growth", "Round 1,800 against round 200", "x", 2, 1.5),
]
_SUBMIT_BAR_WHEN_OFF = 50


def tables(runs: Runs) -> str:
    return "\n\n".join(filter(None, [_beside(runs), _alone(runs), _ranges(runs)]))


def _beside(runs: Runs) -> str:
    lines = []
    for row in _BESIDE:
        if medians := _medians(runs, row):
            codex = [value for name, value in medians.items() if name.startswith("Codex")]
            verdict = ""
            if codex and row.bar and "Z Engine" in medians:
                share = medians["Z Engine"] / min(codex)
                verdict = f"{share:.2f}x" + (", **missed**" if share > row.bar else "")
            cells = [_worded(value, row) for value in medians.values()]
            lines.append([row.title, *cells, f"{row.bar}x", verdict])
    return _markdown(["", *runs, "Bar", "Against Codex"], lines)


def _alone(runs: Runs) -> str:
    lines, names = [], [name for name in runs if name.startswith("Z Engine")]
    for row in _ALONE:
        cells = []
        for name, value in _medians(runs, row).items():
            bar = _SUBMIT_BAR_WHEN_OFF if "Off" in name and "submit" in row.key else row.bar
            verdict = f" (bar {bar}{', **missed**' if value > bar else ''})" if bar else ""
            cells.append(_worded(value, row) + verdict)
        if cells:
            lines.append([row.title, *cells, *[""] * (len(names) - len(cells))])
    return _markdown(["", *names], lines)


def _ranges(runs: Runs) -> str:
    lines = []
    for row in (*_BESIDE, *_ALONE):
        columns = [[run[row.key] for run in each if row.key in run] for each in runs.values()]
        cells = [
            f"{_worded(min(it), row)} to {_worded(max(it), row)}" if it else "" for it in columns
        ]
        if any(cells):
            lines.append([row.title, *cells])
    return _markdown(["Lowest and highest", *runs], lines)


def _medians(runs: Runs, row: Row) -> dict[str, float]:
    columns = {name: [run[row.key] for run in runs[name] if row.key in run] for name in runs}
    return {name: median(values) for name, values in columns.items() if values}


def _worded(value: float, row: Row) -> str:
    return f"{value:,.{row.decimals}f}{row.unit}"


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    rows = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *lines)]
    return "\n".join(rows) if lines else ""
