"""The replay benchmark, on a log that is written here."""

import json
import subprocess
import sys

import pytest

from tests.bench.replay.logs import BRANCH, Clone
from tests.support.environment import REPOSITORY
from tests.support.watching import lay_out

ROOT = "/home/someone/orchard"


def record(kind, content, name, **more):
    message = {"id": name, "content": content}
    head = {"type": kind, "uuid": name, "sessionId": "chat", "cwd": ROOT}
    return {**head, "timestamp": "2030-01-01T00:00:00Z", "message": message, **more}


def exchange(name, tool, **arguments):
    use = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": name, "content": f"Output of {name}"}
    return [record("assistant", [use], name), record("user", [result], f"{name}-result")]


@pytest.fixture
def clone(project):
    cart, command = f"{ROOT}/cart.py", f"touch {project.parent}/ran"
    log = [
        record("user", "The total comes out wrong", "fix"),
        *exchange("a", "Read", file_path=cart),
        *exchange("b", "Edit", file_path=cart, old_string="-", new_string="+"),
        record("user", "A subagent's task", "aside", isSidechain=True),
        *exchange("c", "Bash", command=command),
        record("assistant", "It adds now.", "d"),
        record("user", "<command-name>/tidy</command-name>", "slash"),
        *exchange("e", "Bash", command="make tidy"),
        record("user", "Where is the total used?", "ask"),
        *exchange("f", "Grep", pattern="total"),
        *exchange("g", "Write", file_path=f"{ROOT}/uses.md", content="Nowhere."),
    ]
    lines = [json.dumps(each) for each in log]
    hook = f'[[hooks.UserPromptSubmit]]\ncommand = "{command}"\n'
    files = {"cart.py": "total = 1 - 2\n", ".z-engine/settings.toml": hook}
    logs = {"1/full.jsonl": "\n".join(lines[:3]), "2/full.jsonl": "\n".join([*lines, "{cut"])}
    lay_out(project, files | logs)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"], ["branch", BRANCH]):
        subprocess.run([*git, *words], cwd=project, check=True)
    return project


def python(*words):
    return subprocess.run([sys.executable, *words], cwd=REPOSITORY, capture_output=True, text=True)


def test_a_chat_is_read_once_and_only_people_start_its_turns(clone):
    [[fix, ask]] = Clone(clone).chats()
    assert [call.tool for call in fix.calls] == ["Read", "Edit", "Bash"]
    assert (fix.calls[0].output, fix.answer) == ("Output of a", "It adds now.")
    assert (ask.request, ask.agent_last) == ("Where is the total used?", "It adds now.")


def test_a_replay_counts_cards_by_cause_and_runs_nothing(clone, tmp_path):
    foreseen, unforeseen = ["Read", "Edit", "Bash"], ["Read"]
    plans = [
        {"id": "fix", "first": foreseen, "blind": foreseen},
        {"id": "ask", "first": unforeseen, "blind": unforeseen},
    ]
    (tmp_path / "plans").write_text("\n".join(map(json.dumps, plans)))
    options = ["--plans", tmp_path / "plans", "--mode", "acceptEdits", "--trusted", "--list"]
    done = python("-m", "tests.bench.replay", clone, *options)
    told = " ".join(done.stdout.split())
    assert told.count("the plan obstructed 1 of 2 turns") == 2, done.stdout + done.stderr
    assert told.count("plan card: lateStep 1 turns") == 2
    assert told.count("other card: approval 1 turns") == 2
    assert told.count("ask Where is the total used?") == 2
    assert not (tmp_path / "ran").exists()
    assert (clone / "cart.py").read_text() == "total = 1 - 2\n"


def test_a_sealed_process_cannot_start_a_program(tmp_path):
    touch = f"subprocess.run(['touch', '{tmp_path}/ran'])"
    done = python("-c", f"import subprocess, tests.bench.replay.sealing as s; s.seal(); {touch}")
    assert "A replay runs nothing" in done.stderr and not (tmp_path / "ran").exists()
