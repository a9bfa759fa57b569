"""Measures `output_trim` on real failing logs: `python -m tests.bench.context_output FOLDER`.

`context_logs.py` makes the logs. A log's decisive lines are the name and the message of each of
its first three failures, found by each runner's own format.
"""

import asyncio
import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.bench.context_bench import bench_on, print_seam_times, share, time_the_seams
from tests.support.checking import work
from tests.support.watching import bash

FAILURES = 3
REQUESTS = ("Run the tests and tell me what fails", "Why is the suite red?", "Check my last change")
FORMATS = {
    "pytest": r"^_+ (\S.*?) _+$(?s:.*?)^E +(\S.*)$",
    "mocha": r"^  \d+\) (?:.*\n)*? +(\S.*):\n\n? +(\S*Error\b.*|Uncaught .*)$",
    r"\bgo test": r"^ +(\w+_test\.go:\d+: .*)$(?s:.*?)^ *(--- FAIL: \S+)",
    "cargo": r"^thread '(.*?)' .*panicked at .*\n(.*)$",
    "tap": r"^ *not ok \d+ - (.*)$(?s:.*?)^ *error: (?:\|-\n *)?(\S.*)$",
}


def decisive_lines(case):
    pattern = next(it for runner, it in FORMATS.items() if re.search(runner, case["command"]))
    found = re.findall(pattern, case["log"], re.MULTILINE)[:FAILURES]
    return [line.strip()[:200] for failure in found for line in failure]


async def result_of(bench, request, *features):
    chat = await bench.chat(*features)
    bench.model.add(work(bash("cat tests.log")))
    await chat.run(request)
    result = bench.model.requests[1].results[-1]
    await bench.end(chat)
    return result


async def main(folder):
    time_the_seams()
    totals = defaultdict(Counter)
    largest = 0
    with tempfile.TemporaryDirectory() as tree:
        async with bench_on(Path(tree).resolve()) as bench:
            for number, path in enumerate(sorted(folder.glob("*.json"))):
                case = json.loads(path.read_text())
                if not (decisive := decisive_lines(case)):
                    print(f"{path.stem}: no test failed in the runner's format, so it is left out")
                    continue
                Path(tree, "tests.log").write_text(case["log"])
                request = REQUESTS[number % len(REQUESTS)]
                counts = Counter(logs=1, whole=len(case["log"].encode()))
                for mode, features in (("off", ()), ("on", ("output_trim",))):
                    result = await result_of(bench, request, *features)
                    lost = [line for line in decisive if line not in result]
                    if lost:
                        print(f"{path.stem}, {mode}: lost {lost}")
                    counts[mode], counts[f"{mode} kept"] = len(result.encode()), int(not lost)
                largest = max(largest, counts["on"])
                for group in (case["project"], "all"):
                    totals[group].update(counts)
    for group, it in sorted(totals.items(), key=lambda pair: pair[0] == "all"):
        print(
            f"{group}: decisive lines kept Off {share(it['off kept'], it['logs'])}, "
            f"On {share(it['on kept'], it['logs'])}; bytes a log: "
            f"whole {it['whole'] // it['logs']}, Off {it['off'] // it['logs']}, "
            f"On {it['on'] // it['logs']}; {1 - it['on'] / it['off']:.1%} fewer than Off"
        )
    print(f"largest result On: {largest} bytes")
    print_seam_times()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
