"""Mines `file_relevant` examples: a commit's subject is the request, its files are the answer.

`python -m training.mine_files OUTPUT.jsonl CLONE...` takes clones that may be bare. Each request is
put to a tree from before its commit, so the change cannot give itself away. Only the numeric cues
are written, and nothing of a repository's text.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import anyio

from zengine_lsp.decisions.file_cues import file_candidates
from zengine_lsp.decisions.questions import FILE_RELEVANT, NO, YES
from zengine_lsp.index.index import WorkspaceIndex
from zengine_lsp.workspace.workspace import Workspace

_TREES = 4
_COMMITS_A_TREE = 150
_REQUESTS_A_TREE = 40
_CANDIDATES = 4
_MOST_FILES = 8
_ROUTINE = re.compile(r"\b(bump|release|merge|revert|typos?|pre-commit|lint|version|deps)\b", re.I)


@dataclass(frozen=True)
class Commit:
    name: str
    request: str
    files: frozenset[str]


def git(clone: str, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout


def history(clone: str) -> list[Commit]:
    """The newest first."""
    options = ["--no-merges", "--no-renames", "--name-only", "--format=%x00%H %s"]
    log = git(clone, "log", f"-n{_TREES * _COMMITS_A_TREE}", *options).decode(errors="replace")
    commits = []
    for record in log.split("\0")[1:]:
        heading, *files = record.strip().splitlines()
        name, _, subject = heading.partition(" ")
        request = re.sub(r"\s*\(?#\d+\)?", "", subject).strip()
        commits.append(Commit(name, request, frozenset(filter(None, files))))
    return commits


def is_a_request(commit: Commit, tree: Path) -> bool:
    is_telling = len(commit.request.split()) >= 4 and not _ROUTINE.search(commit.request)
    changes_a_known_file = any((tree / name).is_file() for name in commit.files)
    return is_telling and changes_a_known_file and len(commit.files) <= _MOST_FILES


async def labelled_cues(clone: str, commits: list[Commit]) -> AsyncIterator[list[tuple[str, str]]]:
    """For each request, the cues and the label of each candidate. The last commit is the tree."""
    *later, oldest = commits
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve() / "tree"
        tree.mkdir()
        await anyio.run_process(["tar", "-x", "-C", tree], input=git(clone, "archive", oldest.name))
        index = WorkspaceIndex(Workspace((tree,)), Path(folder) / "data", lambda: Path.exists)
        await index.run(lambda done, total: None, watch=False)
        requests = [commit for commit in reversed(later) if is_a_request(commit, tree)]
        for commit in requests[:_REQUESTS_A_TREE]:
            found = await file_candidates(index, commit.request, _CANDIDATES)
            yield [
                (each.state["cues"], YES if each.state["path"] in commit.files else NO)
                for each in found
            ]


async def mine(output: Path, clones: list[str]) -> None:
    lines = []
    group = 0
    for clone in clones:
        commits = history(clone)
        for start in range(0, len(commits), _COMMITS_A_TREE):
            async for candidates in labelled_cues(clone, commits[start : start + _COMMITS_A_TREE]):
                group += 1
                for cues, label in candidates:
                    state = dict.fromkeys(FILE_RELEVANT.fields, "") | {"cues": cues}
                    example = {"question": FILE_RELEVANT.name, "state": state, "label": label}
                    lines.append(json.dumps(example | {"group": group}) + "\n")
        print(f"{group} requests after {clone}", flush=True)
    output.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    anyio.run(mine, Path(sys.argv[1]), sys.argv[2:])
