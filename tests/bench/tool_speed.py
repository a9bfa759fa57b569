"""Measures the tools on large inputs, and the longest that each holds up the event loop.

Run it from the repository's root as `python -m tests.bench.tool_speed`.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import anyio

from tests.support.made_up_secrets import noise
from tests.support.tool_caller import ToolCaller, make_files
from zengine_lsp.secrets.keys import ApiKeys


async def measure(name, action, rounds=3):
    stalls = [0.0]

    async def watch_loop():
        while True:
            began = time.perf_counter()
            await anyio.sleep(0.001)
            stalls.append(time.perf_counter() - began - 0.001)

    times = []
    async with anyio.create_task_group() as group:
        group.start_soon(watch_loop)
        for _ in range(rounds):
            began = time.perf_counter()
            await action()
            times.append(time.perf_counter() - began)
        group.cancel_scope.cancel()
    median = statistics.median(times)
    print(f"{name:45} {median * 1000:7.1f} ms  longest stall {max(stalls) * 1000:4.0f} ms")


async def main(root):
    source = "".join(f"value_{number} = compute({number})\n" for number in range(100_000))
    files = {f"d{number // 100}/f{number}.py": source[:2_000] for number in range(20_000)}
    ignores = "".join(f"*.kind{number}\n" for number in range(100))
    make_files(
        root, files | {"big.txt": source, "small.txt": source[:9_000], ".gitignore": ignores}
    )
    call = ToolCaller(root, {"PATH": os.environ["PATH"]})
    keys = ApiKeys()
    keys.learn([noise(100)])
    call.shell.redact = keys.redact

    await measure("Bash: a chat's first command", lambda: call("Bash", command="true"), rounds=1)
    await measure("Bash: later commands", lambda: call("Bash", command="true"), rounds=100)
    await measure("Bash: seq 5000000 (39 MB)", lambda: call("Bash", command="seq 5000000"))
    await measure("Read and Edit: 9 KB", lambda: call.edit("small.txt", "value_7 ", " value_7 "))
    await measure(
        "Read and Edit: 100,000 lines, 999 hunks",
        lambda: call.edit("big.txt", "00)", "000)", replace_all=True),
    )
    await measure("Glob: 20,000 files", lambda: call("Glob", pattern="f7*.py"))
    await measure("Grep with ripgrep: 20,000 files", lambda: call("Grep", pattern=r"value_9{5}"))
    await call.shell.aclose()
    call.setup.environment = {"PATH": ""}
    await measure("Grep without it", lambda: call("Grep", pattern=r"value_9{5}"), rounds=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        anyio.run(main, Path(folder).resolve() / "project")
