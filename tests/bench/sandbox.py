"""What the sandbox adds to a command: `python -m tests.bench.sandbox`."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import anyio

from zengine_lsp.process.confinement.guarded import Guarded
from zengine_lsp.process.confinement.limits import Limits
from zengine_lsp.process.confinement.loopback import Loopback
from zengine_lsp.process.confinement.self_test import find_confiner
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.process.shell import FixedSetup, Shell


async def main():
    began = time.perf_counter()
    confiner = find_confiner(os.environ["PATH"])
    print(f"The self-test: {(time.perf_counter() - began) * 1000:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        limits = Limits(Guarded((root,), ()), (), (), (), network=False)
        for label, sandbox in (
            ("Plain", None),
            ("Sandboxed", Sandbox(confiner, limits, Loopback())),
        ):
            shell, times = Shell(FixedSetup(root, {"PATH": os.environ["PATH"]}, sandbox)), []
            for _ in range(31):
                began = time.perf_counter()
                await shell.run("true", 60)
                times.append(time.perf_counter() - began)
            await shell.aclose()
            print(f"{label}: {statistics.median(times) * 1000:.1f} ms")


if __name__ == "__main__":
    anyio.run(main)
