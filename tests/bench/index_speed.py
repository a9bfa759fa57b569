"""Measures the index against `ast.parse` on a source tree.

Run `python -m tests.bench.index_speed FOLDER [COPIES]`. It works on copies in a scratch folder.
"""

import ast
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import anyio
import psutil

from tests.support.environment import ZENGINE, clean_environment
from zengine_lsp.index.index import WorkspaceIndex
from zengine_lsp.workspace.workspace import Workspace

REQUESTS = [
    "bulk_create ignores conflicts on SQLite",
    "Fix the admin changelist filter when a model field has no default value",
    "Add a test for password reset tokens",
    "The form's date widget shows the wrong format after a validation error, but only when the "
    "user has set another language and the template uses a custom renderer. Find out why.",
]


def parse_all(tree):
    sources = [path.read_bytes() for path in tree.rglob("*.py")]
    began = time.process_time()
    for source in sources:
        with suppress(SyntaxError):
            ast.parse(source)
    return time.process_time() - began


def run_locate(name, tree, environment, baseline):
    """A whole `zengine locate`, from the start of Python to its exit, helpers included."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [*ZENGINE, "locate", REQUESTS[0]]
    process = psutil.Popen(command, cwd=tree, env=environment, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children()]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.03)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"{name:24} wall {wall:6.2f} s ({wall / baseline:.2f}x)  CPU {cpu:6.2f} s "
        f"({cpu / baseline:.2f}x)  peak {peak / 2**20:.0f} MiB  load {os.getloadavg()[0]:.1f}"
    )


async def measure(name, action, inputs):
    walls, began_cpu = [], time.process_time()
    for each in inputs:
        began = time.perf_counter()
        await action(each)
        walls.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (time.process_time() - began_cpu) / len(walls)
    median = statistics.median(walls)
    print(f"{name:24} median {median:6.1f} ms  worst {max(walls):6.1f} ms  mean CPU {cpu:6.1f} ms")


async def watch_loop(stalls):
    while True:
        began = time.perf_counter()
        await anyio.sleep(0.005)
        stalls.append(1000 * (time.perf_counter() - began - 0.005))


def allow_all(path):
    return True


async def run_live(tree, data_folder):
    index = WorkspaceIndex(Workspace((tree,)), data_folder, lambda: allow_all)
    sources = sorted(tree.rglob("*.py"), key=lambda path: path.stat().st_size)

    async def change(path):
        name = f"added_{time.monotonic_ns()}"
        with path.open("a") as file:
            file.write(f"\ndef {name}(): pass\n")
        while not await index.definitions(name):
            await anyio.sleep(0.002)

    async def map_after_a_change(text):
        index._contents.catalog.revision += 1
        await index.repository_map(text, 6_000)

    stalls = []
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(index.run, lambda done, total: None)
        async with anyio.create_task_group() as watching:
            watching.start_soon(watch_loop, stalls)
            await index.ready()
            # The scan that follows the placing of the watches is over by then.
            await anyio.sleep(2 + len(sources) / 4_000)
            watching.cancel_scope.cancel()
        usual = statistics.quantiles(stalls, n=100)[98]
        print(f"{'Loop lag while starting':24} 99% {usual:.0f} ms  worst {max(stalls):.0f} ms")
        await measure("locate", lambda text: index.locate(text, 10), REQUESTS * 5)
        await measure("files", lambda text: index.files(text, 50), ["", "m", "admopt", "query"] * 3)
        await measure("symbols", lambda text: index.symbols(text, 50), ["g", "qset", "Model"] * 3)
        await measure("definitions", index.definitions, ["QuerySet", "save", "reverse"] * 3)
        await measure("references", index.references, ["bulk_create", "Paginator", "slugify"])
        await measure("repository_map", map_after_a_change, REQUESTS)
        await change(sources[0])
        await measure("A changed file", change, sources[len(sources) // 2 :: len(sources) // 40])
        await measure("The largest source", change, sources[-1:] * 3)
        family = [psutil.Process(), *psutil.Process().children()]
        print(f"Memory {sum(each.memory_info().rss for each in family) / 2**20:.0f} MiB")
        tasks.cancel_scope.cancel()


def main(source, copies):
    baseline = parse_all(source)
    print(f"ast.parse of one copy    CPU {baseline:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        for number in range(copies):
            shutil.copytree(source, scratch / "tree" / (f"copy{number}" if copies > 1 else ""))
        environment = clean_environment(scratch / "home")
        for name in ("Cold build", "Warm start", "Warm start"):
            run_locate(name, scratch / "tree", environment, baseline)
        data = scratch / ("empty" if copies == 1 else "home/data")
        anyio.run(run_live, scratch / "tree", data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
