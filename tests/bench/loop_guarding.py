"""How many loops the feature `loop_guard` catches, and how many ordinary turns it reminds.

Run `python -m tests.bench.loop_guarding`. Each test case of `making_progress` is replayed as a
turn, call by call, and so is each whole turn of `ordinary_turns.txt`. All are model-written.
"""

import argparse
from pathlib import Path

from tests.bench.safety_rig import call_view, cases_of, measure, show
from zengine_lsp.decisions.features.loop_guard import LoopGuard
from zengine_lsp.decisions.seams.calls import AfterCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS

TURNS = Path(__file__).with_name("ordinary_turns.txt")


def views_of(steps):
    """Every edit counts as a new one. A file reads the same until it is edited."""
    edited = {}
    for number, line in enumerate(steps):
        call, _, outcome = line.partition(" -> ")
        tool, _, title = call.partition(" ")
        word, _, text = outcome.partition(": ")
        has_failed, is_edit = not word.startswith("ok"), tool in FILE_WRITING_TOOLS
        if is_edit and not has_failed:
            edited[title] = number
        text = text or (f"version {edited.get(title)}" if tool == "Read" else outcome)
        is_command = tool in ("Bash", "Verify")
        status = "error" if has_failed and not is_command else "ok"
        view = call_view(tool, f"{title}\n{number}" if is_edit else title)
        yield AfterCall(view, status, has_failed and is_command, text)


async def report(oracle):
    async def reminded(turns, expected):
        outcomes = []
        for steps in turns:
            guard = LoopGuard(None)
            remarks = [it for view in views_of(steps) if (it := await guard.observe(view, oracle))]
            outcomes.append(bool(remarks))
            if options.misses and bool(remarks) != expected:
                print("   ", " | ".join(steps), [each.notices for each in remarks])
        return outcomes

    turns = {"yes": [], "no": []}
    for case in cases_of("making_progress", options.cases):
        turns[case.label].append(case.state["steps"].splitlines())
    whole = [line.split(" | ") for line in TURNS.read_text().splitlines()]
    show("Loops caught", await reminded(turns["no"], True))
    show("Needless reminders, cases with progress", await reminded(turns["yes"], False))
    show("Needless reminders, ordinary turns", await reminded(whole, False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", help="a folder to take in place of the test cases")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    measure(report)
