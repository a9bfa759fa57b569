"""Measures checkpoints on a source tree. A warm one should take under 150 ms on Django's.

Run `python -m tests.bench.checkpoint_speed FOLDER`. It works on a copy in a scratch folder.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import anyio

from zengine_lsp.config.settings import CheckpointSettings
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.checkpoints.restoring import restore
from zengine_lsp.workspace.checkpoints.targets import Targets
from zengine_lsp.workspace.checkpoints.undoing import file_restores
from zengine_lsp.workspace.workspace import Workspace

SETTINGS = CheckpointSettings()
ROUNDS = 20
TIMES = {}


@contextmanager
def timed(name):
    began, cpu = time.perf_counter(), time.process_time()
    yield
    TIMES.setdefault(name, []).append((time.perf_counter() - began, time.process_time() - cpu))


def append_to(paths):
    for path in paths:
        with path.open("a") as file:
            file.write("# changed\n")


async def measure(tree, data, sources):
    workspace = Workspace((tree,))
    for name in ("first checkpoint ever", "first checkpoint after a restart"):
        checkpoints = Checkpoints(workspace, data)
        with timed(name):
            await checkpoints.snapshot(SETTINGS)
    for _ in range(ROUNDS):
        with timed("warm checkpoint"):
            watch = await checkpoints.begin(SETTINGS, Targets(scans=True))
        append_to(sources[:10])
        with timed("finding 10 changed files"):
            changes = [it.change for it in (await checkpoints.end(SETTINGS, watch)).changes]
        with timed("restoring them"):
            contents = checkpoints.contents(SETTINGS)
            restored = await restore(workspace, file_restores(changes, {}, contents), contents)
        assert len(restored.changes) == 10
    for source in sources[:ROUNDS]:
        with timed("both sides of an Edit"):
            watch = await checkpoints.begin(SETTINGS, Targets((str(source),)))
            append_to([source])
            await checkpoints.end(SETTINGS, watch)
    await checkpoints.aclose()


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        tree, data = Path(scratch).resolve() / "tree", Path(scratch, "data")
        shutil.copytree(folder, tree, symlinks=True)
        # A file that has only just changed is always read again.
        time.sleep(0.2)
        files = [path for path in sorted(tree.rglob("*")) if path.is_file()]
        sources = [it for it in files if it.suffix == ".py" and it.stat().st_size > 5000]
        anyio.run(measure, tree, data, sources)
        size = sum(path.stat().st_size for path in files) / 2**20
        stored = sum(path.stat().st_size for path in data.rglob("*.sqlite")) / 2**20
    print(f"{len(files):,} files, {size:.0f} MiB; store {stored:.0f} MiB")
    print(f"load {os.getloadavg()[0]:.1f}")
    for name, times in TIMES.items():
        wall, cpu = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
        worst = max(times)[0] * 1000
        print(f"{name:34} median {wall:7.1f} ms  worst {worst:7.1f} ms  CPU {cpu:7.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
