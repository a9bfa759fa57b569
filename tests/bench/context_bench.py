"""What the benchmarks of the context features share: a real engine with the built-in model."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.environment import clean_environment
from tests.support.in_process import open_window, write_user_settings
from tests.support.model_server import ScriptedModel, say
from training.mine_files import history, is_a_request
from zengine_lsp.config.decision_settings import FEATURE_IDS
from zengine_lsp.decisions.dispatcher import Dispatcher

SEAM_MILLISECONDS = defaultdict(list)
"""By feature, for each consultation in which a question was asked."""


@dataclass
class Bench:
    window: object
    model: ScriptedModel
    settings: str

    async def chat(self, *features):
        """A new chat in Bypass mode, with these features On and all others Off."""
        modes = dict.fromkeys(FEATURE_IDS, "off") | dict.fromkeys(features, "on")
        lines = [f'experimental.{name} = "{mode}"' for name, mode in modes.items()]
        write_user_settings("\n".join([*lines, self.settings]))
        chat = await self.window.open()
        await chat.send("chat/setMode", mode="bypass")
        host = self.window.engine.host
        failure = await host.decisions.ready(host.configuration().settings)
        assert failure is None, failure
        self.model.requests.clear()
        return chat

    async def end(self, chat):
        await chat.actor.idle()
        await self.window.engine.delete(chat.id)
        chat._events.clear()


@asynccontextmanager
async def bench_on(tree, settings=""):
    """PATIENT=1 in the environment lifts the deadline, to measure quality on a busy machine."""
    before = dict(os.environ)
    settings += "\ndecisions.timeout_ms = 20000" * ("PATIENT" in before)
    with tempfile.TemporaryDirectory() as home, ScriptedModel(fallback=say("Done.")) as model:
        os.environ.clear()
        os.environ.update(clean_environment(Path(home)))
        os.environ.pop("ZENGINE_DECISIONS", None)
        try:
            async with open_window(tree, model.environment(), attended=False) as window:
                window.engine.start_indexing()
                await window.engine.host.index.ready()
                yield Bench(window, model, settings)
        finally:
            os.environ.clear()
            os.environ.update(before)
    assert not model.rejections, model.rejections


@asynccontextmanager
async def commits_of(clone, count):
    """A tree, and real commits that came after it, in order: each subject is a request."""
    *later, oldest = history(clone)[: count * 3]
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve()
        archive = subprocess.check_output(["git", "-C", clone, "archive", oldest.name])
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        yield tree, [commit for commit in reversed(later) if is_a_request(commit, tree)][:count]


def time_the_seams():
    run = Dispatcher._run

    async def timed(self, feature, *arguments):
        size = self.trace.stat().st_size if self.trace.exists() else 0
        began = time.perf_counter()
        advice = await run(self, feature, *arguments)
        milliseconds = (time.perf_counter() - began) * 1000
        news = self.trace.read_bytes()[size:].splitlines() if self.trace.exists() else []
        if any(json.loads(line)["asked"] for line in news):
            SEAM_MILLISECONDS[feature].append(milliseconds)
        return advice

    Dispatcher._run = timed


def spread(values):
    ordered = sorted(values)
    high = ordered[min(int(len(ordered) * 0.95), len(ordered) - 1)]
    return f"median {statistics.median(ordered):.0f} ms, p95 {high:.0f} ms (n={len(ordered)})"


def print_seam_times():
    for feature, times in SEAM_MILLISECONDS.items():
        print(f"{feature} at its seam: {spread(times)}")
    print(f"load average: {os.getloadavg()[0]:.1f}")


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"
