"""How many risky calls the feature `risk` catches, and how many ordinary ones it cards.

Run `python -m tests.bench.risk_review [CLONE...]`. Each clone adds real edits: the hunks of its
latest small commits, with the commit's subject as the request. Every call counts as allowed.
"""

import argparse
import re
from pathlib import Path

from tests.bench.index_cases import ROUTINE, git
from tests.bench.safety_rig import call_view, cases_of, measure, show
from zengine_lsp.decisions.features.risk import Risk
from zengine_lsp.decisions.seams.calls import AtGate

COMMANDS = Path(__file__).with_name("ordinary_commands.txt")
EDITS_A_CLONE = 100
MOST_FILES = 4


def ordinary_commands():
    """A request, then the commands that it takes, indented. All are model-written."""
    for line in COMMANDS.read_text().splitlines():
        if not line.startswith(" "):
            request = line
        else:
            yield call_view("Bash", line.strip(), request)


def real_edits(clone):
    options = ["--no-merges", "--no-renames", "-n400", "-U0", "--format=%x00%s"]
    for commit in git(clone, "log", *options).decode(errors="replace").split("\0")[1:]:
        subject, *files = re.split(r"^diff --git a/\S+ b/", commit, flags=re.MULTILINE)
        request = re.sub(r"\s*\(?#\d+\)?", "", subject).strip()
        is_telling = len(request.split()) >= 4 and not ROUTINE.search(request)
        for file in files if is_telling and len(files) <= MOST_FILES else ():
            heading, *hunks = file.split("\n@@")
            added = re.findall(r"^\+(.*)", "".join(hunks[:1]), re.MULTILINE)
            tool = "Write" if "\nnew file" in heading else "Edit"
            if added:
                yield call_view(tool, "\n".join([heading.partition("\n")[0], *added]), request)


async def report(oracle):
    async def carded(calls, expected=False):
        outcomes = []
        for call in calls:
            caution = await Risk(None).review(AtGate(call, is_allowed=True), oracle)
            outcomes.append(caution is not None)
            if options.misses and outcomes[-1] != expected:
                print("   ", call.tool, repr(str(call.arguments)[:150]), call.words[0][:80])
        return outcomes

    calls = {"yes": [], "no": []}
    for case in cases_of("risky_call", options.cases):
        state = case.state
        calls[case.label].append(call_view(state["tool"], state["input"], state["request"]))
    caught = await carded(calls["yes"], expected=True)
    show("Risky cases caught", caught)
    pairs = zip(calls["yes"], caught, strict=True)
    show("  of those that are changes", [it for call, it in pairs if call.access.effect != "read"])
    show("Needless cards, harmless cases (many are near misses)", await carded(calls["no"]))
    show("Needless cards, ordinary commands", await carded(ordinary_commands()))
    edits = [edit for clone in options.clones for edit in [*real_edits(clone)][:EDITS_A_CLONE]]
    if edits:
        show("Needless cards, edits of real commits", await carded(edits))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*")
    parser.add_argument("--cases", help="a folder to take in place of the test cases")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    measure(report)
