"""Fuzzes each parser for a time, and names the seeds that failed or were slow.

python -m tests.bench.fuzz_parsers [SECONDS [TARGET...]]
"""

import asyncio
import itertools
import os
import random
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from pathlib import Path

from tests.support.environment import clean_environment
from tests.support.fuzzing import TARGETS

LONGEST_RUN = 20_000
"""Of one repeated piece, which is what shows a pattern that takes quadratic time."""


async def fuzz(name, seconds, project):
    failures, slowest = defaultdict(list), (0.0, 0)
    async with TARGETS[name](project, LONGEST_RUN) as attempt:
        deadline = time.monotonic() + seconds
        for seed in itertools.count():
            began = time.process_time()
            try:
                await attempt(random.Random(seed))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                failures[f"{place.filename}:{place.lineno}"].append((seed, ascii(error)[:400]))
            slowest = max(slowest, (time.process_time() - began, seed))
            if time.monotonic() > deadline:
                break
    failed = sum(map(len, failures.values()))
    print(f"{name}: {seed + 1:,} inputs, {failed} failed.", end=" ")
    print(f"The slowest took {slowest[0]:.2f} s of CPU (seed {slowest[1]}).", flush=True)
    for place, found in failures.items():
        print(f"  {len(found)} at {place}, such as {found[:3]}", flush=True)
    return failed


def main(seconds=180, *names):
    failed = 0
    for name in names or TARGETS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.clear()
            os.environ.update(clean_environment(Path(scratch)))
            (project := Path(scratch).resolve() / "project").mkdir()
            failed += asyncio.run(fuzz(name, float(seconds), project))
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
