"""The rows for a huge workspace, a very long chat, and many stored chats."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from tests.bench.peers.agents import ZEngine, module, write
from tests.bench.peers.model import Model, Step
from tests.bench.peers.server import SOURCE, require_reads, serving
from tests.bench.peers.side_by_side import BrokenRunError, Figures, commit_all, scratch
from tests.support.environment import REPOSITORY
from tests.support.raw_client import RawClient

_OPEN_SECONDS = 60
_TURNS = 15
_PLAN = Step(tool="Plan", arguments={"steps": [{"label": "Run it", "tool": "Bash"}]})
# It is not known to only read, so the workspace has its checkpoints before and after it.
_COMMAND = Step(tool="Bash", arguments={"command": "sh hello.sh"})
_CHATS = 300
_QUERIES = ("walrus", "checkpoint walrus", "no-such-word", "def self return", "ru")


def measure_scale(agent: ZEngine) -> Figures:
    if not agent.has_features:
        return _late_rounds(agent)
    return _in_large_trees(agent) | _late_rounds(agent) | _many_chats(agent)


def _in_large_trees(agent: ZEngine) -> Figures:
    figures = {}
    with scratch() as (home, project), Model() as model:
        write(project / "hello.sh", "echo $((6 * 7))-ran\n")
        for start, files in ((1, 10), (10, 50_000)):
            _grow(project, home, range(start, files))
            with serving(agent, home / str(files), project, model) as client:
                _wait_until_idle(client)
                for mode in ("bypass", "auto"):
                    client.open(mode)
                    turns = [_turn(client, model) for _ in range(_TURNS)]
                    figures[f"{mode} in {files}"] = median(turns)
        _grow(project, home, range(50_000, 100_000))
        with serving(agent, home / "first", project, model) as client:
            time.sleep(_OPEN_SECONDS)
            client.open()
            figures["first in 100000"] = _turn(client, model)
    for mode in ("bypass", "auto"):
        figures[f"{mode} growth"] = figures[f"{mode} in 50000"] / figures[f"{mode} in 10"]
    return figures


def _grow(project: Path, home: Path, numbers: range) -> None:
    """Twenty files to a folder, and fifty folders to a package."""
    for it in numbers:
        write(project / f"package_{it // 1000}/part_{it // 20 % 50}" / module(it), f"N = {it}\n")
    commit_all(project, home)


def _wait_until_idle(client: RawClient) -> None:
    server, earlier = psutil.Process(client.process.pid), -1.0
    while (used := sum(server.cpu_times()[:2])) - earlier > 0.05 or any(
        child.status() == psutil.STATUS_RUNNING for child in server.children()
    ):
        earlier = used
        time.sleep(1.5)


def _turn(client: RawClient, model: Model) -> float:
    model.script += [_PLAN, _COMMAND]
    client.events.clear()
    began = time.monotonic()
    client.request("zengine/chat/submit", client.chat | {"text": "Run the command"})
    while (event := client.receive()).get("type") != "turnFinished":
        if event.get("card", {}).get("waiting"):
            raise BrokenRunError(f"The command waits at a card: {event['card']['text']}")
    took = time.monotonic() - began
    if "42-ran" not in str(client.events) or "cannot be rewound" in str(client.events):
        raise BrokenRunError("The command did not run, or had no checkpoint.")
    return took * 1000


def _late_rounds(agent: ZEngine) -> Figures:
    with scratch() as (home, project), Model() as model:
        paths = [project / module(number) for number in range(1900)]
        for number, path in enumerate(paths):
            write(path, f"# payload-{number:02}\n{SOURCE}")
        with serving(agent, home, project, model, "model.context_window = 2000000") as client:
            client.open()
            _wait_until_idle(client)
            for start in range(0, len(paths), 100):
                model.script += agent.opening("read")
                model.script += [step for it in paths[start:][:100] for step in agent.read(it)]
                client.run("Go on, and read more of the modules")
                client.events.clear()
        require_reads(agent, model, len(paths))
    rounds = model.rounds()
    early, late = median(rounds[150:250]), median(rounds[1750:1850])
    return {"round 200": early * 1000, "round 1800": late * 1000, "late growth": late / early}


def _many_chats(agent: ZEngine) -> Figures:
    """Each is a copy of one chat of 60 long answers, without what was cached of it."""
    with scratch() as (home, project), Model() as model:
        project.mkdir()
        with serving(agent, home, project, model) as client:
            client.open()
            for answer in _long_answers():
                model.script.append(Step(answer))
                client.run("Go on")
            client.run("And the walrus?")
        [journal] = home.rglob("journal.jsonl")
        for number in range(1, _CHATS):
            (folder := journal.parent.with_name(f"copy-{number}")).mkdir()
            shutil.copy(journal, folder)
        with serving(agent, home, project, model) as client:
            _wait_until_idle(client)
            listing = median(_listing(client, "") for _ in _QUERIES)
            return {"list": listing, "search": median(_listing(client, it) for it in _QUERIES)}


def _long_answers() -> Iterator[str]:
    files = sorted(REPOSITORY.glob("zengine_lsp/engine/**/*.py"))
    text = "".join(path.read_text() for path in files)
    return (text[start : start + 10_000] for start in range(0, 600_000, 10_000))


def _listing(client: RawClient, query: str) -> float:
    began = time.monotonic()
    chats = client.request("zengine/chat/list", {"query": query})["result"]["chats"]
    took = time.monotonic() - began
    if len(chats) != (0 if query == "no-such-word" else _CHATS):
        raise BrokenRunError(f"The search for {query!r} found {len(chats)} chats.")
    return took * 1000
