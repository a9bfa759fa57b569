"""Does `/prove` agree with checking out the parent of a real fix commit?

    python -m tests.bench.prove_fixes CLONE [COMMITS]

It runs the project's tests, so read its configuration first. The project is in Python or Go. The
commits are the latest whose subject has "fix", but not "lint" or "typo", and that change both
source and tests. A scripted turn applies each to its parent, and `/prove` follows.

For comparison the changed test classes, or the Go packages, are run in a checkout of the commit and
in one of the parent with the commit's tests. They are read from
pytest's JUnit report or from `go test -json`.
"""

import ast
import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

from tests.support.checking import work
from tests.support.environment import clean_environment
from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, say
from tests.support.watching import bash

IS_TEST = re.compile(r"(^|/)test_\w+\.py$|_test\.go$")


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], capture_output=True).stdout


def fixes(clone):
    for row in git(clone, "log", "--no-merges", "--format=%H %s").decode().splitlines():
        commit, _, subject = row.partition(" ")
        if re.search(r"\bfix", subject.lower()) and not re.search("lint|typo", subject.lower()):
            names = git(clone, "diff", "--name-only", f"{commit}^", commit).decode().split()
            code = [name for name in names if name.endswith((".py", ".go"))]
            tests = list(filter(IS_TEST.search, code))
            if 0 < len(tests) < len(code):
                yield commit, subject, tests


def check_out(clone, commit, folder, *names):
    folder.mkdir(exist_ok=True)
    archive = git(clone, "archive", commit, *names)
    subprocess.run(["tar", "-xm", "-C", folder], input=archive, check=True)
    return folder


def changed_classes(clone, commit, name):
    def top_level(at):
        nodes = ast.parse(git(clone, "show", f"{at}:{name}")).body
        named = (it for it in nodes if isinstance(it, ast.ClassDef | ast.FunctionDef))
        return {node.name: ast.dump(node) for node in named}

    old = top_level(f"{commit}^")
    return [each for each, dump in top_level(commit).items() if old.get(each) != dump]


def outcomes(folder, tests, classes):
    """Whether each test that ran passed."""
    if tests[0].endswith(".go"):
        done = subprocess.run(["go", "test", "-json", "./..."], cwd=folder, capture_output=True)
        rows = [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{")]
        ended = (row for row in rows if "Test" in row and row["Action"] in ("pass", "fail"))
        return {row["Test"]: row["Action"] == "pass" for row in ended}
    report = folder / "report.xml"
    options = ["-k", " or ".join(classes), f"--junitxml={report}"]
    subprocess.run(
        [sys.executable, "-m", "pytest", *tests, *options], cwd=folder, capture_output=True
    )
    return {
        f"{case.get('classname').rpartition('.')[2]} > {case.get('name')}": len(case) == 0
        for case in ElementTree.parse(report).iter("testcase")
    }


def by_hand(clone, commit, tests, scratch):
    python = (name for name in tests if name.endswith(".py"))
    classes = [each for name in python for each in changed_classes(clone, commit, name)]
    new = outcomes(check_out(clone, commit, scratch / "new"), tests, classes)
    if not any(new.values()):
        return None
    parent = check_out(clone, f"{commit}^", scratch / "old")
    old = outcomes(check_out(clone, commit, parent, *tests), tests, classes)
    return {name for name, has_passed in new.items() if has_passed and old.get(name) is False}


async def by_prove(clone, commit, scratch):
    project, patch = check_out(clone, f"{commit}^", scratch / "project"), scratch / "fix.patch"
    patch.write_bytes(git(clone, "diff", "--binary", f"{commit}^", commit))
    with ScriptedModel([work(bash(f"git apply {patch}"))], fallback=say("Applied.")) as model:
        async with open_window(project, model.environment(), indexed=False) as window:
            chat = await window.open()
            await chat.send("chat/setMode", mode="bypass")
            await chat.run("Apply the fix")
            began = time.monotonic()
            await chat.submit("/prove")
            await chat.actor.idle()
            finished = chat.of("turnFinished")[-1]
    names = {each.rpartition("::")[2] for each in finished["provenBy"]}
    return names, finished["item"]["warnings"], time.monotonic() - began


def main():
    clone, most, agreed, tried = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10, 0, 0
    cache = os.environ.get("GOCACHE", str(Path.home() / ".cache" / "go-build"))
    for commit, subject, tests in fixes(clone):
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name).resolve()
            variables = clean_environment(scratch / "home")
            os.environ.clear()
            os.environ.update(variables, GOCACHE=cache, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
            expected = by_hand(clone, commit, tests, scratch)
            if expected is None:
                print(f"{commit[:8]} is left out: none of its tests passes here.")
                continue
            found, said, seconds = asyncio.run(by_prove(clone, commit, scratch))
        agreed, tried = agreed + (found == expected), tried + 1
        verdict = "agrees" if found == expected else f"DIFFERS by {found ^ expected}"
        print(f"{commit[:8]} {verdict}: {len(expected)} proven, {seconds:.1f} s, {subject[:50]}")
        if found != expected or not found:
            print("   ", *said[1:], flush=True)
        if tried == most:
            break
    print(f"{agreed} of {tried} agree")


if __name__ == "__main__":
    main()
