"""Times loading settings and judging calls. Run it as `python -m tests.bench.permissions`."""

import statistics
import tempfile
import time
from pathlib import Path

from zengine_lsp.config.loading import load_configuration
from zengine_lsp.policy.permissions import build_permissions, judge, may_read
from zengine_lsp.tools.shell.access import shell_access

ALLOW = [f"Bash(task{number}:*)" for number in range(50)]
DENY = ["Read(./.env)", "Read(*.pem)", "Read(secrets/**)", "Bash(git push:*)"]


def report(name, action):
    times = []
    for number in range(200):
        start = time.perf_counter()
        action(number)
        times.append((time.perf_counter() - start) * 1000)
    print(f"{name}: first {times[0]:.2f} ms, median {statistics.median(times):.3f} ms")


def main(root):
    (root / "src").mkdir()
    (root / "settings.toml").write_text(f"[permissions]\nallow = {ALLOW}\ndeny = {DENY}\n")
    environment = {"ZENGINE_CONFIG_DIR": str(root), "ZENGINE_DATA_DIR": str(root)}
    report("load settings", lambda _: load_configuration((root,), environment))
    rules = load_configuration((root,), environment).rules
    permissions = build_permissions(rules, (root,), Path.home())

    def judge_line(number):
        line = f"cd src && grep -n word{number} a.py 2>&1 | head -20"
        judge(shell_access(line, root), permissions, "default")

    report("judge a line of three commands", judge_line)
    report("filter a search result", lambda number: may_read(root / f"a/b/{number}", permissions))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder).resolve())
