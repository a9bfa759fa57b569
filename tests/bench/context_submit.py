"""Times a chat's first submit until its request arrives, with the context features Off and On.

`python -m tests.bench.context_submit TREE` is meant for a checkout of Django.
"""

import asyncio
import sys
from pathlib import Path

from tests.bench.context_bench import (
    bench_on,
    clocks,
    print_seam_times,
    since,
    spread,
    time_the_seams,
)
from tests.support.model_server import say
from zengine_lsp.decisions.catalog import GRADUATED

CONTEXT = ("compaction", "task_view", "session_context", "prefetch", "output_trim", "search_rank")
DEFAULTS = tuple(sorted(GRADUATED))
SUBJECTS = ("QuerySet.bulk_create()", "the admin's date hierarchy", "django/utils/text.py")
SUBJECTS += ("the CSRF middleware", "migrations with a renamed index", "URLValidator")
ASKS = ("Fix a crash in {} on empty input", "Explain how {} works", "Add tests for {}, please")


async def timed_submit(bench, request, features):
    arrived = []
    chat = await bench.chat(*features)
    bench.model._script.clear()
    bench.model.add(lambda _: arrived.append(since(began)) or say("Done."))
    began = clocks()
    await chat.run(request)
    await bench.end(chat)
    return arrived[0]


async def main(tree):
    time_the_seams()
    runs = {"all Off": (), "the six On": CONTEXT, "the defaults": DEFAULTS}
    async with bench_on(tree) as bench:
        await timed_submit(bench, "Warm up with a first request", CONTEXT + DEFAULTS)
        for name, features in runs.items():
            # No answer may come from the cache of an earlier run.
            requests = [f"{ask.format(it)} ({name})" for ask in ASKS for it in SUBJECTS]
            times = [await timed_submit(bench, each, features) for each in requests]
            print(f"{name}: {spread(times)}")
    print_seam_times()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
