"""Measures `prefetch`, `session_context` and `search_rank` on real commits.

`python -m tests.bench.context_files COUNT CLONE...` puts each commit's subject to a tree from
before it. The needed files are those that the commit changed. The search is for the rarest word of
the subject whose result is cut and has a needed file, or else a Glob for the files' suffix.
"""

import asyncio
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from tests.bench.context_bench import bench_on, commits_of, print_seam_times, share, time_the_seams
from tests.support.model_server import call, reply

GREP_LINES, GLOB_FILES = 100, 200
UNSEEN = 1000


def texts_of(tree):
    paths = (path for path in tree.rglob("*") if path.is_file() and path.stat().st_size < 500_000)
    return {path.relative_to(tree).as_posix(): path.read_text(errors="ignore") for path in paths}


def search_for(commit, texts):
    needed = sorted(commit.files & texts.keys())
    counts = {
        word: sum(text.count(word) for text in texts.values())
        for word in sorted(set(re.findall(r"[A-Za-z_]{4,}", commit.request)))
        if any(word in texts[name] for name in needed)
    }
    if cut := [word for word, count in counts.items() if count > GREP_LINES * 1.5]:
        return call("Grep", pattern=min(cut, key=counts.get), output_mode="content")
    suffix = Path(needed[0]).suffix if needed else ""
    if suffix and sum(name.endswith(suffix) for name in texts) > GLOB_FILES:
        return call("Glob", pattern=f"**/*{suffix}")
    return None


def place_of(needed, rows):
    names = (re.split(r":", row)[0] for row in rows)
    return next((place for place, name in enumerate(names, 1) if name in needed), UNSEEN)


async def observe(bench, commit, search, *features):
    chat = await bench.chat(*features)
    if search:
        bench.model.add(reply(search))
    await chat.run(commit.request)
    first, *later = bench.model.requests
    await bench.end(chat)
    attached = re.findall(r'<attached path="(.*)">', first.text)
    closest = first.text.partition("Closest to the request:\n")[2].partition("\n\n")[0]
    found = place_of(commit.files, later[0].results[0].splitlines()) if search else None
    return attached, place_of(commit.files, closest.splitlines()), found


def compare(counts, name, off, on):
    counts.update({name: 1, f"{name} up": on < off, f"{name} down": on > off})
    for mode, place in (("off", off), ("on", on)):
        counts[f"{name} {mode} shown"] += place != UNSEEN
        counts[f"{name} {mode} reciprocal"] += (place != UNSEEN) / place


def report(group, it):
    print(f"{group}: {it['map']} commits")
    print(
        f"  prefetch: changed by the commit {share(it['right'], it['attached'])}; "
        f"a changed file was attached for {share(it['helped'], it['map'])}"
    )
    for name in ("map", "search"):
        count = max(it[name], 1)
        print(
            f"  {name}: of {it[name]}, higher {it[f'{name} up']}, lower {it[f'{name} down']}; "
            f"shown Off {it[f'{name} off shown']}, On {it[f'{name} on shown']}; mean reciprocal "
            f"rank Off {it[f'{name} off reciprocal'] / count:.3f}, "
            f"On {it[f'{name} on reciprocal'] / count:.3f}",
            flush=True,
        )


async def main(count, clones):
    time_the_seams()
    totals = defaultdict(Counter)
    for clone in clones:
        counts = totals[clone]
        async with commits_of(clone, count) as (tree, commits), bench_on(tree) as bench:
            texts = texts_of(tree)
            for commit in commits:
                search = search_for(commit, texts)
                _, map_off, found_off = await observe(bench, commit, search)
                attached, map_on, found_on = await observe(
                    bench, commit, search, "prefetch", "session_context", "search_rank"
                )
                right = len(commit.files.intersection(attached))
                counts.update(attached=len(attached), right=right, helped=right > 0)
                compare(counts, "map", map_off, map_on)
                if search:
                    compare(counts, "search", found_off, found_on)
        report(clone, counts)
    report("all", sum(totals.values(), Counter()))
    print_seam_times()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2:]))
