"""The recall of the feature `secret_screen`, its false alarms on real files, and its speed.

Run `python -m tests.bench.secret_screening [CLONE...]`. Up to 150 source and settings files of each
clone are screened as Read shows them. Any card on one of them counts as a false alarm.
"""

import argparse
import json
import random
import time
from collections import Counter
from pathlib import PurePosixPath

from tests.bench.index_cases import git
from tests.bench.safety_rig import cases_of, measure, show
from tests.support.made_up_secrets import keys, noise, private_key
from zengine_lsp.decisions.features.secret_screen import SecretScreen
from zengine_lsp.decisions.seams.request import Outgoing
from zengine_lsp.secrets.detection import search

FILES_A_CLONE = 150
KINDS = "py js ts tsx jsx go rs java rb cs c h php kt sh sql json yml yaml toml xml properties"
PLACES = ("{}", "VALUE={}", '{{"data": "{}"}}', "INFO using {} for upload", "curl -H 'X: {}' host")
AWKWARD = ("key=", "token:'", "eyJabcdefgh-", "://a:", "sk-", "a", "password = x1\n", "pw ")


def known_formats():
    for seed in range(10):
        for _, value in keys(seed):
            yield PLACES[seed % len(PLACES)].format(value)
        yield json.dumps("\n".join(private_key(seed))) if seed % 2 else "\n".join(private_key(seed))
        yield f"amqp://worker:{noise(8 + seed)}@queue.internal/"
        yield f"SERVICE_TOKEN={noise(20 + 4 * seed)}"


def real_files(clone):
    names = git(clone, "ls-tree", "-r", "-z", "--name-only", "HEAD").decode().split("\0")
    sources = [name for name in names if PurePosixPath(name).suffix[1:] in KINDS.split()]
    for name in random.Random(0).sample(sources, min(len(sources), FILES_A_CLONE)):
        lines = git(clone, "show", f"HEAD:{name}").decode(errors="replace").splitlines()[:2000]
        yield name, "\n".join(f"{row}\t{line[:2000]}" for row, line in enumerate(lines, 1))


def seconds_for(text):
    began = time.process_time()
    search(text)
    return time.process_time() - began


async def report(oracle):
    async def is_carded(text, expected, name=""):
        sighting = search(text)
        view = Outgoing(
            *([(it, name) for it in each] for each in (sighting.secrets, sighting.doubts))
        )
        suspicion = await SecretScreen(None).screen(view, oracle)
        if options.misses and bool(suspicion) != expected:
            found = (
                [(it.kind, it.pieces[0][:50]) for it, _ in (*view.found, *suspicion.added)]
                if suspicion
                else ""
            )
            print("   ", name or text[:100], found[:3])
        return suspicion is not None

    show("Recall, known formats", [await is_carded(text, True) for text in known_formats()])
    cases = cases_of("is_secret", options.cases)
    for label, what in (("yes", "Recall, test lines"), ("no", "False alarms, near-miss lines")):
        lines = [case.state["line"] for case in cases if case.label == label]
        show(what, [await is_carded(line, label == "yes") for line in lines])
        show("  by patterns alone", [bool(search(line).secrets) for line in lines])
    files = [file for clone in options.clones for file in real_files(clone)]
    if files:
        show("False alarms, real files", [await is_carded(text, False, it) for it, text in files])
        show("  by patterns alone", [bool(search(text).secrets) for _, text in files])
        print("  files:", dict(Counter(PurePosixPath(name).suffix for name, _ in files)))
        whole = "\n".join(text for _, text in files)
        print(f"Real text: {seconds_for(whole) / len(whole) * 30e6:.1f} ms for 30 KB")
    for size in (100_000, 400_000):
        slowest = max((seconds_for(piece * (size // len(piece))), piece) for piece in AWKWARD)
        print(f"Slowest made-up text of {size // 1000} KB: {slowest[0]:.2f} s, {slowest[1]!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*")
    parser.add_argument("--cases", help="a folder to take in place of the test cases")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    measure(report)
