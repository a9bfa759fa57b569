"""Measures what loading the Neovim plugin and calling `setup()` adds to start-up.

Run it as `python -m tests.bench.neovim_startup [NVIM]`. It exits 1 over the budget.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.environment import REPOSITORY, clean_environment

RUNS = 50
BUDGET_MILLISECONDS = 2

# The clock runs inside a new Neovim each time, over all that a plugin manager would do.
_INIT = """
local start = vim.uv.hrtime()
vim.opt.runtimepath:append(vim.env.PLUGIN)
require("zengine").setup({ cmd = { "zengine", "lsp" } })
vim.cmd.source(vim.env.PLUGIN .. "/plugin/zengine.lua")
io.write((vim.uv.hrtime() - start) / 1e6)
"""


def measure(program):
    with tempfile.TemporaryDirectory() as folder:
        init = Path(folder) / "init.lua"
        init.write_text(_INIT)
        environment = clean_environment(Path(folder))
        environment["PLUGIN"] = str(REPOSITORY / "editors" / "nvim")
        command = [program, "--headless", "-i", "NONE", "-u", init, "+quit"]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(RUNS)]


def main():
    program = sys.argv[1] if len(sys.argv) > 1 else "nvim"
    times = measure(program)
    median = statistics.median(times)
    print(f"{program}: median {median:.2f} ms, fastest {min(times):.2f} ms, in {RUNS} starts")
    return int(median >= BUDGET_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
