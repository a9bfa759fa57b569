"""Measures how long a cancel takes to end a command's whole process tree.

Run it as `python tests/bench/cancel_process_tree.py`. It exits with 1 if any cancel takes over
200 ms, or leaves a process behind.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio
import psutil

from zengine_lsp.process.shell import FixedSetup, Shell

ROUNDS = 20
LIMIT_MILLISECONDS = 200

SLEEPER = "sleep 300 & echo $! >> ids"
DETACHED = f"({sys.executable} -c 'import os, time; os.setsid(); time.sleep(300)' & echo $! >> ids)"
CASES = {
    "one process": SLEEPER,
    "ignores SIGTERM": f"trap '' TERM; {SLEEPER}",
    "orphan in its own session, ignores SIGTERM": f"trap '' TERM; {DETACHED}; sleep 0.1",
    "100 processes, all ignore SIGTERM": f"trap '' TERM; for _ in $(seq 100); do {SLEEPER}; done",
    "floods its output, ignores SIGTERM": "trap '' TERM; yes & echo $! >> ids",
}


async def cancel_once(shell, setup):
    began = []

    def cancel(_):
        began.append(time.perf_counter())
        scope.cancel()

    with anyio.CancelScope() as scope:
        await shell.run(f"echo $$ > ids; {setup}; echo ready; sleep 300", 60, cancel)
    milliseconds = (time.perf_counter() - began[0]) * 1000
    ids = map(int, (shell.cwd / "ids").read_text().split())
    return milliseconds, sum(map(psutil.pid_exists, ids))


async def main():
    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(FixedSetup(Path(folder), {"PATH": os.environ["PATH"]}))
        for name, setup in CASES.items():
            results = [await cancel_once(shell, setup) for _ in range(ROUNDS)]
            times, left = zip(*results, strict=True)
            median = statistics.median(times)
            print(
                f"{name:45} median {median:4.0f} ms  worst {max(times):4.0f} ms  left {sum(left)}"
            )
            is_met = is_met and max(times) <= LIMIT_MILLISECONDS and not any(left)
        await shell.aclose()
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(anyio.run(main))
