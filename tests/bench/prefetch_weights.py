"""Fits the weights by which `prefetch` picks files, and measures them on projects left out.

Run `python -m tests.bench.prefetch_weights CLONE...` with numpy, on two or more of the clones that
`first_reads` takes. It prints the weights that fit all of them. Then it runs `first_reads` on each,
with weights that were fitted to the others alone.
"""

import asyncio
import sys

import numpy as np

from tests.bench import first_reads
from zengine_lsp.index.answers.ranking import rank_files
from zengine_lsp.index.answers.wanted import RANKED, WEIGHTS, candidates, named_files

STEPS = 25


def not_named(catalog, screen, history, text):
    ranked = rank_files(catalog, screen, history, text, RANKED)
    named = named_files(catalog, screen, text, lambda: ranked)
    found = candidates(catalog, screen, history, text, ranked)
    return {entry: signals for entry, signals in found.items() if entry not in named}


async def rows_of(clone):
    """A candidate's signals, then 1 if it was read early, a half if used later, and else 0."""
    rows = []
    async for turn, bench, tree in first_reads.replayed(clone):
        if turn.template:
            continue
        index, text = bench.window.project.index, turn.request.replace(turn.root, str(tree))
        found = await index.ask(not_named, index._commits.history, text)
        for entry, signals in found.items():
            if f"@{entry.name}" not in text and entry.name not in ("AGENTS.md", "CLAUDE.md"):
                label = ((entry.name in turn.read_early) + (entry.name in turn.used)) / 2
                rows.append([*(signals.get(name, 0.0) for name in WEIGHTS), label])
    return np.array(rows, float).reshape(-1, len(WEIGHTS) + 1)


def fitted(tables):
    """Logistic regression by Newton's method, with each weight drawn a little towards zero."""
    table = np.concatenate(list(tables))
    signals, labels, weights = table[:, :-1], table[:, -1], np.zeros(len(WEIGHTS))
    for _ in range(STEPS):
        chances = 1 / (1 + np.exp(-signals @ weights))
        curvature = (signals.T * (chances * (1 - chances))) @ signals + np.eye(len(weights))
        weights += np.linalg.solve(curvature, signals.T @ (labels - chances) - weights)
    return dict(zip(WEIGHTS, weights.round(1).tolist(), strict=True))


async def main(clones):
    tables = {clone: await rows_of(clone) for clone in clones}
    print(fitted(tables.values()), flush=True)

    async def left_out(clone):
        WEIGHTS.update(fitted(table for other, table in tables.items() if other != clone))
        return await first_reads.measure(clone)

    await first_reads.report_on(clones, left_out)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
