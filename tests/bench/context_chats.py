"""Measures `compaction` and `task_view` over long scripted chats, with each Off and On.

`python -m tests.bench.context_chats TASKS WINDOW CLONE...` makes one chat of each clone. A task is
a real commit: its subject is the request, and the scripted agent searches, reads the files that the
commit changed and two that it did not, then gets a follow-up. Nothing is edited. An earlier
exchange or result is needed if it is about a file that the commit of the running task changed.

Tokens are a request's bytes over four. Cost is in input tokens, with a prompt cache as Anthropic
prices it: 0.1 for the prefix shared with the request before, 1.25 for the rest. It never goes cold.
"""

import asyncio
import json
import re
import sys
from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import Path

from tests.bench.context_bench import bench_on, commits_of, print_seam_times, share, time_the_seams
from tests.support.model_server import call, reply, say
from tests.support.watching import read

CACHE_READ, CACHE_WRITE = 0.1, 1.25
LINES_READ = 300
MOST_FILES = 3
FOLLOW_UPS = (
    "Does that need a test as well?",
    "Looks good. Check it once more for edge cases.",
    "Explain why you did it that way.",
)
RUNS = {"off": (), "compaction": ("compaction",), "task_view": ("task_view",)}


async def script_of(bench, tree, commit):
    """The files that matter, and the replies to the request."""
    changed = sorted(name for name in commit.files if (tree / name).is_file())[:MOST_FILES]
    near = await bench.window.project.index.locate(commit.request, 6)
    strays = [name for path in near if (name := str(path.relative_to(tree))) not in commit.files]
    word = max(re.findall(r"\w+", commit.request), key=len)
    replies = [
        reply(call("Grep", pattern=word), call("Grep", pattern=word, output_mode="content")),
        reply(*(read(name, limit=LINES_READ) for name in strays[:2]), call("Glob", pattern="*")),
        reply(*(read(name, limit=LINES_READ) for name in changed)),
        say(f"Done. The change is in {', '.join(changed)}."),
    ]
    return changed, replies


async def replay(bench, tasks, features):
    chat, counts = await bench.chat(*features), Counter()
    about = {}
    for number, (commit, changed, replies) in enumerate(tasks):
        results_before = cleared_calls(chat)
        bench.model._script.clear()
        bench.model.add(*replies)
        turns = [(await chat.run(commit.request))["turnId"]]
        aside = chat.context.state.aside
        needed = [turn for turn, files in about.items() if files & commit.files]
        counts["needed"] += len(needed)
        counts["needed aside"] += sum(turn in aside.turn_ids for turn in needed) if aside else 0
        bench.model._script.clear()
        bench.model.add(reply(read(changed[0], offset=1, limit=80)), say("It holds up."))
        turns.append((await chat.run(FOLLOW_UPS[number % len(FOLLOW_UPS)]))["turnId"])
        for call_id, path in cleared_calls(chat).items():
            if call_id not in results_before:
                counts["cleared"] += 1
                counts["needed cleared"] += path in commit.files
                counts["named cleared"] += bool(path) and Path(path).name in commit.request
        about |= dict.fromkeys(turns, frozenset(changed))
    counts.update(priced(bench.model.requests))
    counts["summaries"] = len(bench.model.side_requests)
    counts["tokens"] += (side := sum(each.size for each in bench.model.side_requests) // 4)
    counts["cost"] += side
    bench.model.side_requests.clear()
    await bench.end(chat)
    return counts


def cleared_calls(chat):
    """The path of each call whose result has been cleared."""
    messages = chat.context.state.history._whole()
    calls = {it.id: it for each in messages if each.role == "assistant" for it in each.calls}
    return {
        result.call_id: calls[result.call_id].arguments.get("file_path", "")
        for each in messages
        if each.role == "user"
        for result in each.results
        if result.content[0].text.startswith("[This old result was cleared")
    }


def priced(requests):
    counts, before = Counter(rounds=len(requests)), []
    for request in requests:
        parts = [json.dumps(part) for part in (request.body["tools"], *request.body["messages"])]
        tokens = sum(map(len, parts)) // 4
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(before, parts, strict=False))
        cached = sum(len(part) for part, _ in shared) // 4
        counts.update(tokens=tokens, cost=cached * CACHE_READ + (tokens - cached) * CACHE_WRITE)
        before = parts
    return counts


def report(group, runs):
    print(group)
    off = runs["off"]
    for name, it in runs.items():
        print(
            f"  {name}: {it['tokens']:,} tokens ({it['tokens'] / off['tokens'] - 1:+.1%}), cost "
            f"{it['cost']:,.0f} ({it['cost'] / off['cost'] - 1:+.1%}), {it['rounds']} rounds, "
            f"{it['summaries']} summaries; needed exchanges set aside "
            f"{share(it['needed aside'], it['needed'])}; of {it['cleared']} results cleared, "
            f"{it['needed cleared']} needed and {it['named cleared']} of a named file",
            flush=True,
        )


async def main(count, window, clones):
    time_the_seams()
    totals = defaultdict(Counter)
    settings = f"model.context_window = {window}"
    for clone in clones:
        async with commits_of(clone, count) as (tree, commits), bench_on(tree, settings) as bench:
            tasks = [(each, *await script_of(bench, tree, each)) for each in commits]
            runs = {name: await replay(bench, tasks, features) for name, features in RUNS.items()}
        report(f"{clone}, {len(tasks)} tasks", runs)
        for name, counts in runs.items():
            totals[name].update(counts)
    report("all", totals)
    print_seam_times()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
