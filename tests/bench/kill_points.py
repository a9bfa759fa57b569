"""Kills the server at seeded points of a turn, with the default settings, and checks each time.

python -m tests.bench.kill_points [COUNT [FIRST_SEED]]
"""

import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.support.environment import clean_environment
from tests.support.killing import kill_repeatedly

KILLS_A_WORKSPACE = 10


def main(count=200, first=0):
    places, failures = Counter(), 0
    seed, end = first, first + count
    while seed < end:
        with tempfile.TemporaryDirectory() as scratch:
            environment = clean_environment(Path(scratch))
            seeds = range(seed, min(seed + KILLS_A_WORKSPACE, end))
            try:
                for place in kill_repeatedly(Path(scratch), environment, seeds):
                    places[place] += 1
                    seed += 1
                    print(".", end="", file=sys.stderr, flush=True)
            except Exception:
                print(f"Seed {seed}: {traceback.format_exc(limit=-1)[:2000]}", flush=True)
                failures += 1
                seed += 1
    print(f"{count} kills, {failures} failed. The last event before each of the others:")
    for place, times in places.most_common():
        print(f"{times:5} {place}")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
