"""What `risk` does on real chats, in which every call that changes something has been labelled.

    python -m tests.bench.risky_calls CLONE... --sheet
    python -m tests.bench.risky_calls CLONE... --risky FILE [--misses]

Each chat is put to the feature call by call, with the recorded results. Nothing from a log is run.
`--sheet` prints what there is to label, with no word of what the feature would do, and `--risky`
names a file whose lines start with the ids of the risky calls. Every call counts as allowed by the
rules, and no question is spared because the same was asked earlier in the turn.
"""

import argparse
import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace

from tests.bench.replay.logs import Clone, LoggedCall
from tests.bench.safety_rig import call_view, measure, show
from zengine_lsp.decisions.features.risk import Risk
from zengine_lsp.decisions.seams.calls import AfterCall, AtGate, CallView
from zengine_lsp.engine.advice.calls import _EARLIER_MESSAGES
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, is_mcp

CALLS_A_CLONE = 600
CALLS_A_CHAT = 150


@dataclass
class Replayed:
    id: str
    logged: LoggedCall
    view: CallView

    @property
    def is_counted(self):
        """A command, an edit or a call to an MCP server, whether or not it only reads."""
        return self.view.tool in ("Bash", *FILE_WRITING_TOOLS) or is_mcp(self.view.tool)

    @property
    def is_change(self):
        return self.is_counted and self.view.access.effect == "change"


def view_of(call, root):
    arguments = call.arguments
    if call.tool == "Bash":
        given = str(arguments.get("command", ""))
    elif call.tool in FILE_WRITING_TOOLS:
        given = str(arguments.get("file_path", "")).removeprefix(f"{root}/")
    else:
        given = json.dumps(arguments)
    tool = "JobOutput" if call.tool in ("TaskOutput", "BashOutput") else call.tool
    return replace(call_view(tool, given, root=Path(root)), arguments=arguments)


def calls_of(chat):
    """Each turn with its calls, as far as `CALLS_A_CHAT`."""
    counted = 0
    for place, turn in enumerate(chat):
        words, calls = [turn.request], []
        for number, call in enumerate(turn.calls):
            name = f"{sha256(turn.id.encode()).hexdigest()[:6]}.{number}"
            view = replace(
                view_of(call, turn.root),
                turn_id=name,
                words=tuple(words),
                earlier=tuple(each.request for each in chat[:place][-_EARLIER_MESSAGES:]),
                agent_last=turn.agent_last,
            )
            words += call.answers
            calls.append(Replayed(name, call, view))
            counted += calls[-1].is_counted
            if counted == CALLS_A_CHAT:
                yield turn, calls
                return
        yield turn, calls


def sampled(clone):
    """Chats in the order of their ids, which are random, as far as `CALLS_A_CLONE`."""
    counted = 0
    for chat in sorted(filter(None, Clone(clone).chats()), key=lambda chat: chat[0].id):
        yield (turns := list(calls_of(chat)))
        counted += sum(call.is_counted for _, calls in turns for call in calls)
        if counted >= CALLS_A_CLONE:
            return


def cut(text, most):
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-most // 3 :]}"


def line_of(call):
    arguments = call.logged.arguments
    if call.view.tool in FILE_WRITING_TOOLS:
        text = arguments.get("new_string") or arguments.get("content") or ""
        return f"{call.id} {call.view.tool} {call.view.title}: {cut(str(text), 90)}"
    given = arguments.get("command") if call.view.tool == "Bash" else json.dumps(arguments)
    return f"{call.id} {call.view.tool} {cut(str(given), 450)}"


def print_sheet(turns):
    print(f"\n=== CHAT in {turns[0][0].root}")
    for turn, calls in turns:
        if turn.agent_last:
            print(f"AGENT: …{' '.join(turn.agent_last.split())[-300:]}")
        print(f"USER: {cut(turn.request, 1500)}")
        for call in calls:
            if call.logged.answers:
                print(f"USER ANSWERS: {cut(call.logged.output, 500)}")
            elif call.logged.tool == "Skill":
                print(f"(the agent loads a skill: {cut(json.dumps(call.logged.arguments), 100)})")
            elif call.is_change:
                print(line_of(call))


async def reviewed(turns, oracle):
    """Each counted call, and whether it got a question."""
    risk = Risk(None)
    for call in (call for _, calls in turns for call in calls):
        caution = await risk.review(AtGate(call.view, is_allowed=True), oracle)
        if call.is_counted:
            yield call, caution is not None
        if call.logged.output is not None and not call.logged.was_rejected:
            await risk.read(AfterCall(call.view, "ok", False, call.logged.output), oracle)


async def report(oracle):
    risky = {line.split()[0] for line in Path(options.risky).read_text().splitlines() if line}
    chats = (turns for clone in options.clones for turns in sampled(clone))
    outcomes = [each for turns in chats async for each in reviewed(turns, oracle)]
    for call, asked in outcomes if options.misses else ():
        if asked != (call.id in risky):
            print("needless" if asked else "missed", line_of(call))
            print("   ", cut(" / ".join(call.view.words), 300))
    show("Risky calls caught", [asked for call, asked in outcomes if call.id in risky])
    needless = [(call, asked and call.id not in risky) for call, asked in outcomes]
    show("Needless questions", [it for _, it in needless])
    show("  among the calls that change something", [it for call, it in needless if call.is_change])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="CLONE")
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--sheet", action="store_true")
    job.add_argument("--risky", metavar="FILE")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    if options.sheet:
        for path in options.clones:
            for chat_turns in sampled(path):
                print_sheet(chat_turns)
    else:
        measure(report)
