"""Builds ranking cases from a clone: each commit's subject, with the source files that it changed.

`python -m tests.bench.index_cases CLONE FOLDER` writes the newest tree to FOLDER and the cases to
FOLDER.jsonl. The clone may be bare.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from zengine_lsp.index.languages import language_of

CASES = 200
TEST_PATH = re.compile(r"(^|/)(tests?|testing|__tests__|spec)/|[._-](test|spec)\.\w+$")
ROUTINE = re.compile(r"\b(bump|release|merge|revert|typos?|pre-commit|lint|version)\b", re.I)


def git(clone, *arguments):
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def cases(clone, tree):
    """A commit counts if it changed one to three sources that are no tests and still exist."""
    options = ["--no-merges", "--no-renames", "-n3000", "--name-only", "--format=%x00%s"]
    for commit in git(clone, "log", *options).decode(errors="replace").split("\0")[1:]:
        subject, *changed = commit.strip().splitlines() or [""]
        query = re.sub(r"\s*\(?#\d+\)?", "", subject).strip()
        files = [name for name in changed if language_of(name) and not TEST_PATH.search(name)]
        is_telling = len(query.split()) >= 4 and not ROUTINE.search(query)
        if is_telling and 1 <= len(files) <= 3 and all((tree / name).is_file() for name in files):
            yield {"query": query, "files": files}


if __name__ == "__main__":
    clone, tree = sys.argv[1], Path(sys.argv[2])
    tree.mkdir(parents=True)
    subprocess.run(["tar", "-x", "-C", tree], input=git(clone, "archive", "HEAD"), check=True)
    chosen = list({case["query"]: case for case in cases(clone, tree)}.values())[:CASES]
    Path(f"{tree}.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in chosen))
    print(f"{tree.name}: {len(chosen)} cases at {git(clone, 'rev-parse', 'HEAD').decode()[:10]}")
