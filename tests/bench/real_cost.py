"""What `compaction`, `task_view` and `output_trim` save on real chats, with a prompt cache.

    python -m tests.bench.real_cost CLONE... [--each] [--all-names] [--cache-seconds N] [--every N]

The recorded messages, calls, outputs and pauses go through the engine's own history, compactor and
features, with the features Off and then On. Nothing from a log is run. docs/measurements.md
has the method, and replay/needs.py says what is needed again.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import anyio

from tests.bench.replay.logs import Clone, LoggedCall
from tests.bench.replay.needs import Sight, known_names, strings_in
from tests.bench.replay.rounds import Round, stretches_of
from zengine_lsp.config.decision_settings import FEATURE_IDS
from zengine_lsp.config.settings import Settings
from zengine_lsp.context.compaction import text_of
from zengine_lsp.context.prompt_cache import hosted_cache
from zengine_lsp.context.sizes import message_size
from zengine_lsp.decisions.dispatcher import Dispatcher, PassingMemory
from zengine_lsp.decisions.seams.turn_start import TURN_START, TurnStart
from zengine_lsp.decisions.service import DecisionService
from zengine_lsp.engine.advice.long_output import telling_excerpt
from zengine_lsp.engine.history.clearing import ClearingAdvice
from zengine_lsp.engine.history.compactor import Compactor
from zengine_lsp.engine.history.set_aside import narrow, past_of
from zengine_lsp.engine.record.conversation import agent_last, earlier_messages
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.engine.record.results import Result, finish_call
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import LiveStatus
from zengine_lsp.process.output import HEAD_BYTES, TAIL_BYTES, OutputLog
from zengine_lsp.protocol.events import TurnStarted
from zengine_lsp.protocol.items import UserItem
from zengine_lsp.protocol.messages import AssistantMessage, TextPart, ToolCall, Usage
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Briefed, Replied, Said
from zengine_lsp.tools.tool import ToolOutput

FEATURES = ("compaction", "task_view", "output_trim")
CACHE_READ, CACHE_WRITE, OUTPUT = 0.1, 1.25, 5
"""Anthropic's prices, as multiples of an input token's."""
CLAUDE_SECONDS = 300
CHARACTERS_A_TOKEN = 3
WINDOW = 200_000
FIXED = 15_000
"""The system text and the tools, in characters. They have a cache marker of their own."""
BRIEFING = "x" * 12_000
"""It stands for the instruction files and the repository map."""
CHAT_FOLDER = "share/zengine/chats/a-project-0123456789ab/0123456789ab"
"""Every marker holds a path, so it is as long as a user's."""
LONG_ENOUGH = 50_000
"""In tokens: a quarter of the window."""
OUR_NAMES = {"Task": "Agent", "TaskOutput": "JobOutput"}


class Provider:
    """What the engine is told of the model. It knows of no short cache but Claude's."""

    def __init__(self, cache_seconds):
        self.model = "claude" if cache_seconds == CLAUDE_SECONDS else "another"

    def context_window(self, model):
        return WINDOW

    async def look_up(self, model):
        pass

    async def prompt_cache(self, model):
        return hosted_cache(model, CACHE_READ / CACHE_WRITE)


class Replay:
    """One stretch of a chat, with one set of features."""

    def __init__(self, root, known, settings, service, folder, cache_seconds):
        self.counts, self.root, self.folder = Counter(), Path(root), folder
        self.cache_seconds = cache_seconds
        self.state = ChatState()
        live = LiveStatus(lambda: settings, FIXED, connection=Provider(cache_seconds))
        self.recorder = Recorder("chat", self.state, live, ApiKeys())
        host = SimpleNamespace(
            settings=settings, memory_of=lambda _: PassingMemory(), ask_chat_model=None, conceal=str
        )
        self.advisers = Dispatcher(service, host, folder.path / "trace", None)
        advice = ClearingAdvice(self.recorder, self.advisers, SimpleNamespace(root=self.root))
        hooks = SimpleNamespace(compacting=_no_summary)
        self.compactor = Compactor(self.recorder, folder, hooks, advice, _no_secrets)
        self.sight, self.request = Sight(known), ""
        self.sent, self.sent_at = (), 0
        self.looked_at = ()
        self.whole, self.arguments, self.away = {}, {}, set()

    async def play(self, rounds):
        self.recorder.record(Briefed(key="map", text=BRIEFING))
        for before, round_ in zip([None, *rounds], rounds, strict=False):
            if before is not None:
                self.state.replied_at = time.time() - (round_.sent_at - before.replied_at)
            if round_.opens_turn:
                await self.begin_turn(round_.said)
            if round_.said:
                self.recorder.record(Said(content=(TextPart(text=round_.said),)))
                self.sight.recorded(round_.said)
            await self.compactor.make_room(None, [self.request])
            self.look()
            if needs := self.sight.needs(round_):
                await self.fetch_again(needs, round_.sent_at)
            await self.answer(round_)
        return self.counts

    async def begin_turn(self, text):
        self.request, turn_id, state = text, new_id("turn"), self.state
        item = UserItem(id=new_id("user"), turn_id=turn_id, text=text)
        self.recorder.record(TurnStarted(turn_id=turn_id, item=item))

        def view():
            return TurnStart(
                text=text,
                earlier=earlier_messages(state, turn_id, 12),
                agent_last=agent_last(state),
                idle_seconds=state.idle_seconds,
                mode="bypass",
                is_command=False,
                capabilities=(),
                instructions=(),
                files=SimpleNamespace(candidates=_no_files),
                past=past_of(self.recorder, self.advisers, self.root),
                gauge=self.compactor.gauge(),
            )

        for each in await self.advisers.consult(TURN_START, view):
            place = self.folder.artifacts
            aside = each.advice.aside
            await narrow(self.recorder, place, self.root, each.source, aside, _no_secrets)

    async def fetch_again(self, needs, at):
        """It takes a request of its own, and all of each piece joins the history again."""
        self.counts["needed"] += len(needs)
        self.counts["needed size"] += sum(len(each.text) for each in needs)
        self.counts["quoted"] += sum(each.is_quoted for each in needs)
        self.counts["quoted size"] += sum(len(each.text) for each in needs if each.is_quoted)
        self.counts["extra requests"] += 1
        paths = (str(self.folder.new_artifact(".txt")) for _ in needs)
        reads = [LoggedCall("Read", {"file_path": next(paths)}, "", each.text) for each in needs]
        await self.answer(Round(at, "", False, calls=reads))
        self.look()

    async def answer(self, round_):
        calls = tuple(
            ToolCall(
                id=new_id("call"), name=OUR_NAMES.get(it.tool, it.tool), arguments=it.arguments
            )
            for it in round_.calls
        )
        message = AssistantMessage(text=round_.text, calls=calls)
        tokens = self.bill(round_.sent_at, message_size(message) + round_.thinking)
        usage = Usage(input_tokens=tokens)
        self.recorder.record(Replied(message=message, usage=usage, at=time.time()))
        self.sight.recorded(round_.text)
        for call, logged in zip(calls, round_.calls, strict=True):
            self.sight.recorded(strings_in(call.arguments))
            self.sight.recorded(text := logged.output or "")
            if call.name == "Bash" and len(text) > HEAD_BYTES + TAIL_BYTES // 2:
                text = await self.excerpt(str(call.arguments.get("command")), text)
            output = ToolOutput(text, "", went_badly=logged.is_error)
            is_refused = logged.is_error and call.name != "Bash"
            finish_call(
                self.recorder, call, Result.error(text) if is_refused else Result.of(output)
            )
        self.whole |= results_in(self.state.history.messages()[-1:])
        self.arguments |= argument_sizes([message])

    async def excerpt(self, command, text):
        log = OutputLog(str, self.folder.new_artifact)
        log.feed(text.encode(errors="replace"))
        log.close()
        if log.saved is None:
            return log.excerpt()
        ends = log.excerpt()
        excerpt = await telling_excerpt(self.advisers, self.request, command, ends, log.saved)
        self.counts["trimmed"] += excerpt != ends
        return excerpt

    def bill(self, at, written):
        """A rewrite of any message loses the cache of all, as the markers are near the end."""
        messages, size = self.state.history.messages(), FIXED + self.state.history.size
        cached = 0
        if self.sent and at - self.sent_at <= self.cache_seconds:
            is_extended = messages[: len(self.sent)] == self.sent
            cached = self.sent_size if is_extended else FIXED
            self.counts["warm rewrites"] += not is_extended
        self.sent, self.sent_size, self.sent_at = messages, size, at
        cost = cached * CACHE_READ + (size - cached) * CACHE_WRITE + written * OUTPUT
        self.counts.update(cost=cost / CHARACTERS_A_TOKEN, requests=1)
        return size // CHARACTERS_A_TOKEN

    def look(self):
        """Notes what the next request shows, and which results have left it."""
        messages, before = self.state.history.messages(), self.looked_at
        is_extended = messages[: len(before)] == before
        self.looked_at = messages
        self.sight.shown(texts_in(messages[len(before) * is_extended :]), not is_extended)
        if not is_extended:
            shown = results_in(messages)
            away = {key for key, text in self.whole.items() if shown.get(key) != text}
            self.counts["aside"] += len(away - self.away)
            arguments = argument_sizes(messages)
            for key in away - self.away:
                gone = self.arguments[key] - arguments.get(key, 0)
                self.counts["aside size"] += len(self.whole[key]) + gone
                self.counts["aside arguments"] += shown.get(key, "").startswith(self.whole[key])
            self.away = away


async def _no_summary(*_):
    return "The logs have their own summaries."


async def _no_secrets(texts):
    return texts


async def _no_files():
    return ()


def results_in(messages):
    results = (result for each in messages if each.role == "user" for result in each.results)
    return {result.call_id: text_of(result.content) for result in results}


def argument_sizes(messages):
    calls = (call for each in messages if each.role == "assistant" for call in each.calls)
    return {call.id: len(str(call.arguments)) for call in calls}


def texts_in(messages):
    yield from results_in(messages).values()
    for message in messages:
        if message.role == "user":
            yield from (text_of([part]) for part in message.content)
        else:
            yield message.text
            yield from (strings_in(call.arguments) for call in message.calls)


def settings_with(features):
    return Settings.model_validate(
        {
            "experimental": dict.fromkeys(FEATURE_IDS, "off") | dict.fromkeys(features, "on"),
            "model": {"context_window": WINDOW},
            "decisions": {"timeout_ms": 60_000},
        }
    )


def is_long(stretch):
    """By all that was said in it, before anything is cleared."""
    calls = [call for each in stretch.rounds for call in each.calls]
    size = sum(len(each.said) + len(each.text) for each in stretch.rounds)
    size += sum(len(str(call.arguments)) + len(call.output or "") for call in calls)
    return size >= LONG_ENOUGH * CHARACTERS_A_TOKEN


def report(name, runs):
    off = runs["Off"]
    print(f"{name}: {off['chats']} chats, {off['requests']:,} requests, cost {off['cost']:,.0f}")
    for features, it in runs.items():
        aside, size = it["aside"] or 1, it["aside size"] or 1
        print(
            f"  {features}: cost {it['cost'] / (off['cost'] or 1) - 1:+.1%}; {it['aside']:,}"
            f" results set aside ({it['aside arguments']:,} for their call's arguments alone);"
            f" needed again {it['needed']} ({it['needed'] / aside:.1%}, by size"
            f" {it['needed size'] / size:.1%}), of them for an Edit {it['quoted']}"
            f" ({it['quoted'] / aside:.1%}, by size {it['quoted size'] / size:.1%});"
            f" {it['extra requests']} extra requests, {it['warm rewrites']} warm rewrites,"
            f" {it['trimmed']} trimmed; {it['dearer']} chats over 5% dearer",
            flush=True,
        )


async def measure(stretches, arms, service, cache_seconds):
    """The counts of each arm, for the long chats and for all."""
    totals = {"long": defaultdict(Counter), "all": defaultdict(Counter)}
    for stretch, known in stretches:
        runs = {}
        for name, settings in arms.items():
            with tempfile.TemporaryDirectory() as folder:
                place = ChatFolder(Path(folder, CHAT_FOLDER))
                place.path.mkdir(parents=True)
                replay = Replay(stretch.root, known, settings, service, place, cache_seconds)
                runs[name] = counts = await replay.play(stretch.rounds)
            counts.update(chats=1, dearer=int(counts["cost"] > runs["Off"]["cost"] * 1.05))
            for group in ("long", "all") if is_long(stretch) else ("all",):
                totals[group][name].update(counts)
    return totals


def chats_of(options):
    for path in options.clones:
        stretches = list(stretches_of(Clone(path)))
        known = set() if options.all_names else known_names(stretches)
        yield from ((each, known) for each in stretches)


async def main(options):
    arms = {"Off": ()} | {each: (each,) for each in FEATURES if options.each} | {"On": FEATURES}
    arms = {name: settings_with(features) for name, features in arms.items()}
    with tempfile.TemporaryDirectory() as data:
        async with anyio.create_task_group() as tasks:
            service = DecisionService({}, Path(data), tasks.start_soon)
            assert await service.ready(arms["On"]) is None
            sample = islice(chats_of(options), 0, None, options.every)
            totals = await measure(sample, arms, service, options.cache_seconds)
            await service.aclose()
            tasks.cancel_scope.cancel()
    for group, runs in totals.items():
        report(group, runs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="CLONE")
    parser.add_argument("--each", action="store_true", help="also run each feature alone")
    parser.add_argument(
        "--cache-seconds", type=int, default=CLAUDE_SECONDS, help="the life of the cache"
    )
    parser.add_argument("--all-names", action="store_true", help="count well-known names too")
    parser.add_argument("--every", type=int, default=1, help="replay one chat in so many")
    anyio.run(main, parser.parse_args())
