"""Measures `prefetch` against what real agents read first.

`python -m tests.bench.first_reads CLONE...` takes clones that `replay/logs.py` can read.
The first request of each chat goes to the engine, on the commit that the chat began on. What was
not yet committed is lost. The chat model is scripted and makes no call.

A file is wanted if the real agent read it in its first three rounds and the tree has it. One that
is in the request without `prefetch` counts neither way: an instruction file, an `@path` or the
editor's open file. An attached file is used if the agent itself, and not a subagent, read or
changed it in that turn. Pasted plans name their files and typed requests seldom do, so they are
also counted apart, and so are slash commands.
"""

import argparse
import asyncio
import os
import re
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tests.bench.context_bench import bench_on, share
from tests.bench.first_turns import first_turns, git
from zengine_lsp.protocol.base import UserError

LONGEST_TYPED = 1200
# The project's own hooks and servers have no part in this.
SPARSE = "/*\n!.z-engine/\n!**/.claude/settings*\n!.mcp.json\n"


def as_typed(turn, tree):
    """A slash command becomes one of the user's own, which runs nothing."""
    request = turn.request.replace(turn.root, str(tree))
    if turn.template:
        typed, *arguments = request.split(maxsplit=1)
        name = "logged" + re.sub(r"\W", "-", typed)
        path = Path(os.environ["ZENGINE_CONFIG_DIR"], "commands", f"{name}.md")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "Do this.\n\n" + turn.template.replace("!", "").replace(turn.root, str(tree))
        )
        request = " ".join([f"/{name}", *arguments])
    return f'{request}\n@"{turn.open_file}"' if turn.open_file else request


async def observe(bench, request, tree):
    """The size in characters of each file that was read ahead, and the files that were given."""
    chat = await bench.chat("prefetch")
    try:
        await chat.run(request)
    except (AssertionError, TimeoutError, UserError) as error:
        print(f"A request started no turn, so it has no files: {error!r:.80}", file=sys.stderr)
    chips = [item for item in chat.snapshot()["items"] if item.get("text") == "Read ahead"]
    attached = {link["path"] for chip in chips for link in chip["files"]}
    instructions = chat.context.state.instruction_files.values()
    text = bench.model.requests[0].text if bench.model.requests else ""
    await bench.end(chat)
    parts = dict(re.findall(r'<attached path="(.*?)">(.*?)</attached>', text, re.DOTALL))
    given = (parts.keys() - attached) | {os.path.relpath(path, tree) for path in instructions}
    return {name: len(parts.get(name, "")) for name in attached}, given


async def replayed(clone):
    """Each first turn, with an engine whose tree and index are as they were then."""
    clone, shown = str(Path(clone).resolve()), None
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder).resolve() / "tree"
        options = ("--shared", "--no-checkout", "-c", "core.symlinks=false")
        git(".", "-c", "protocol.file.allow=always", "clone", *options, clone, tree)
        git(tree, "sparse-checkout", "set", "--no-cone", *SPARSE.split())
        async with bench_on(tree, "decisions.timeout_ms = 20000") as bench:
            bench.window.project.stop_indexing()
            for turn in first_turns(clone):
                if turn.commit != shown:
                    git(tree, "checkout", "--force", shown := turn.commit)
                    # A checkout leaves HEAD alone if the clone lacks a large file.
                    git(tree, "update-ref", "--no-deref", "HEAD", shown)
                    await bench.window.project.index.run(lambda done, total: None, watch=False)
                yield turn, bench, tree


async def measure(clone):
    counts = defaultdict(Counter)
    async for turn, bench, tree in replayed(clone):
        attached, given = await observe(bench, as_typed(turn, tree), tree)
        wanted = (turn.read_early & turn.names) - given
        kind = "typed" if len(turn.request) <= LONGEST_TYPED else "pasted"
        counts["commands" if turn.template else kind].update(
            requests=1,
            read=len(turn.read_early),
            wanted=len(wanted),
            there=len(wanted & attached.keys()),
            attached=len(attached),
            used=len(turn.used & attached.keys()),
            used_early=len(turn.read_early & attached.keys()),
            size=sum(attached.values()),
        )
    return counts


def report(name, counts):
    for kind, it in {"all": sum(counts.values(), Counter()), **counts}.items():
        print(
            f"{name}, {kind}: {it['requests']} requests, {it['read']} files read; "
            f"there {share(it['there'], it['wanted'])}; "
            f"used {share(it['used'], it['attached'])}, "
            f"in those rounds {share(it['used_early'], it['attached'])}; "
            f"{it['size'] // 4 // max(it['requests'], 1)} tokens a request",
            flush=True,
        )


async def report_on(clones, measure):
    totals = defaultdict(Counter)
    for clone in clones:
        counts = await measure(clone)
        report(clone, counts)
        for kind, it in counts.items():
            totals[kind] += it
    report("together", totals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="CLONE")
    asyncio.run(report_on(parser.parse_args().clones, measure))
