"""Measures how often `zengine locate` has a right file in its top 3 and its top 10.

Run `python -m tests.bench.index_ranking FOLDER CASES.jsonl`, with as many pairs as you like.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.environment import ZENGINE, clean_environment


def read_cases(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def rankings(folder, cases):
    with tempfile.TemporaryDirectory() as home:
        output = subprocess.run(
            [*ZENGINE, "locate", "-", "--json", "--limit", "100"],
            input="".join(f"{case['query']}\n" for case in cases),
            cwd=folder,
            env=clean_environment(Path(home)),
            capture_output=True,
            text=True,
            check=True,
        )
    return [json.loads(line) for line in output.stdout.splitlines()]


def hit_rates(cases, ranked):
    pairs = list(zip(cases, ranked, strict=True))
    hits = [
        sum(bool({*case["files"]} & {*names[:top]}) for case, names in pairs) for top in (3, 10)
    ]
    return f"{hits[0] / len(cases):.3f} {hits[1] / len(cases):.3f}"


if __name__ == "__main__":
    for folder, file in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        cases = read_cases(file)
        ranked = rankings(folder, cases)
        suffixes = {Path(name).suffix for case in cases for name in case["files"]}
        alike = [[name for name in names if Path(name).suffix in suffixes] for names in ranked]
        print(
            f"{Path(folder).name:16} {len(cases)} cases   all files: {hit_rates(cases, ranked)}   "
            f"{' '.join(sorted(suffixes))} only: {hit_rates(cases, alike)}"
        )
