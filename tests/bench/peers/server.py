"""The rows that only Z Engine has: `zengine lsp` as an editor meets it, over standard I/O."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from tests.bench.peers.agents import ZEngine, module, write
from tests.bench.peers.model import Model, Step
from tests.bench.peers.side_by_side import BrokenRunError, Figures, commit_all, scratch
from tests.support.raw_client import RawClient

_CHATS = [
    ("bulk_create ignores conflicts on SQLite", "Does the same happen on PostgreSQL?"),
    ("Fix the admin changelist filter when a field has no default", "Now add a test for that"),
    ("Add a test for password reset tokens", "No, put it beside the other token tests"),
    ("Why does slugify drop underscores at the end?", "Keep them, and update the docs too"),
    ("Paginator.page should accept negative numbers", "Always raise EmptyPage for zero"),
    ("Explain how the migration autodetector finds renames", "And what about indexes?"),
    (
        "The form's date widget shows the wrong format after a validation error, but only when the "
        "user has set another language and the template uses a custom renderer. Find out why.",
        "Something else: make the cache middleware respect a private Cache-Control header",
    ),
]
_MAP = "A map of the workspace"
_ANSWER = Step("The model writes a long answer, word by word. " * 40, is_paced=True)
_PING_SECONDS = 0.002
_PAUSE_SECONDS = 2
"""Between two messages, which no user would send faster."""
_TURNS, _ROUNDS_A_TURN = 10, 101
_READS_IN_VIEW = 10
SOURCE = "def total(items):\n    return sum(item.price * item.count for item in items)\n\n" * 5


def measure_on_django(agent: ZEngine) -> Figures:
    with scratch() as (home, project), Model() as model:
        shutil.copytree(agent.cache.django, project)
        commit_all(project, home)
        with serving(agent, home, project, model) as client:
            stall = _longest_stall(client, model)
            firsts, laters = [], []
            for first, later in _CHATS:
                client.open()
                with (project / "django/shortcuts.py").open("a") as file:
                    file.write("# The user has been at work.\n")
                firsts.append(_submit_to_request(client, model, first))
                if _MAP not in model.latest_body:
                    raise BrokenRunError("A chat's first request had no repository map.")
                laters.append(_submit_to_request(client, model, later))
    return {"stall": stall, "first submit": median(firsts), "later submit": median(laters)}


def measure_long_chat(agent: ZEngine) -> Figures:
    """The window is so large that nothing is summarised."""
    with scratch() as (home, project), Model() as model:
        paths = [project / module(number) for number in range(_TURNS * _ROUNDS_A_TURN)]
        for number, path in enumerate(paths):
            write(path, f"# payload-{number:02}\n{SOURCE}")
        window = "model.context_window = 1000000"
        with serving(agent, home, project, model, window) as client:
            client.open()
            time.sleep(_PAUSE_SECONDS)
            for start in range(0, len(paths), _ROUNDS_A_TURN):
                reads = paths[start : start + _ROUNDS_A_TURN]
                model.script += agent.opening("read")
                model.script += [step for path in reads for step in agent.read(path)]
                client.run("Go on, and read more of the modules")
                client.events.clear()
            chat = client.chat
        require_reads(agent, model, len(paths))
        with serving(agent, home, project, model, window) as client:
            time.sleep(_PAUSE_SECONDS)
            began = time.monotonic()
            if "result" not in client.request("zengine/chat/open", chat):
                raise BrokenRunError("The long chat did not open again.")
            reopening = time.monotonic() - began
    rounds = model.rounds()
    early, late = median(rounds[4:15]), median(rounds[994:1005])
    return {
        "round 10": early * 1000,
        "round 1000": late * 1000,
        "growth": late / early,
        "reopen": reopening * 1000,
    }


def require_reads(agent: ZEngine, model: Model, reads: int) -> None:
    """The decision features set old results aside. Without them, a request holds every one."""
    held = range(reads - _READS_IN_VIEW if agent.has_features else 0, reads)
    if len(model.rounds()) != reads or not all(
        f"payload-{it:02}" in model.latest_body for it in held
    ):
        raise BrokenRunError("The long chat's last request did not hold its reads.")


@contextmanager
def serving(
    agent: ZEngine, home: Path, project: Path, model: Model, settings: str = ""
) -> Iterator[RawClient]:
    launch = agent.starting(["lsp"], home, model.url, settings)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = launch.environment(home)
    with subprocess.Popen(launch.command, cwd=project, env=environment, **pipes) as process:
        client = RawClient(process)
        start = {"rootUri": project.as_uri(), "initializationOptions": {"panel": True}}
        client.request("initialize", {"capabilities": {}, **start})
        yield client


def _longest_stall(client: RawClient, model: Model) -> float:
    """Answers stream from the server's start until the index is built and its map is sent.

    Meanwhile the server is asked for a method that it does not have, which its event loop refuses.
    """
    client.open()
    waits = []
    while _MAP not in model.latest_body:
        client.events.clear()
        model.script.append(_ANSWER)
        submit = client.chat | {"text": "Explain how a QuerySet is evaluated"}
        client.send({"id": "submit", "method": "zengine/chat/submit", "params": submit})
        while not any(event["type"] == "turnFinished" for event in client.events):
            began = time.monotonic()
            client.request("bench/ping", {})
            waits.append(time.monotonic() - began)
            time.sleep(_PING_SECONDS)
    return max(waits) * 1000


def _submit_to_request(client: RawClient, model: Model, text: str) -> float:
    time.sleep(_PAUSE_SECONDS)
    place, began = len(model.exchanges), time.monotonic()
    client.run(text)
    return (model.exchanges[place].arrived - began) * 1000
