"""Routing, verification, guidance and the app, each feature against its bar.

Run `python -m tests.bench.guidance`. The test cases go through the features, so their cheap rules
count too. All cases and messages are model-written.
"""

import json
from pathlib import Path

from tests.bench.safety_rig import cases_of, measure, show
from zengine_lsp.decisions.catalog import feature_class
from zengine_lsp.decisions.dispatcher import PassingMemory
from zengine_lsp.decisions.feature import advisers_of
from zengine_lsp.decisions.questions import TURN_TONE
from zengine_lsp.decisions.seams.ask_user import QuestionsToAsk
from zengine_lsp.decisions.seams.attention import Call
from zengine_lsp.decisions.seams.checks import CheckCandidate, CheckChoice, FinalAnswer
from zengine_lsp.decisions.seams.route import Task
from zengine_lsp.decisions.seams.turn_end import ChangedFile, TurnStop
from zengine_lsp.decisions.seams.turn_start import Capability

LINES = Path(__file__).with_name("ordinary_messages.jsonl").read_text().splitlines()
ORDINARY = [json.loads(line) for line in LINES]
# They share everyday words with the ordinary messages, and are meant for none of them.
IDLE_SKILLS = {
    "slides": "Create and edit PowerPoint files, and add charts, images and speaker notes.",
    "brand": "Apply the company's colours and fonts to a marketing page or a printed file.",
    "expenses": "Check receipts and write the monthly expense report for the finance team.",
    "podcast": "Clean up an audio file, remove silence and write the show notes.",
    "hiring": "Write a job description and interview questions to test a candidate.",
    "contracts": "Review a legal contract, and list the changes that our lawyers require.",
}


class Start:
    """What the guidance features read of the start of a turn."""

    mode, is_command, can_offer, instructions = "default", False, True, ()

    def __init__(self, text, previous="", agent_last="", capabilities=()):
        self.text, self.agent_last, self.capabilities = text, agent_last, capabilities
        self.earlier = (previous,) if previous else ()


def _skill(name, description):
    return Capability("skill", name, description)


def _stop(path):
    return TurnStop((ChangedFile(Path(path), path, is_deleted=False),))


# For each feature: its question, and the view that a case's state stands for.
PRECISE = {
    "plan_suggest": ("large_change", lambda it: Start(it["text"])),
    "memory_suggest": ("standing_rule", lambda it: Start(it["text"])),
    "user_signal": ("correction", lambda it: Start(it["text"], "Go", it["agent_last"])),
    "hints": (
        "capability_fits",
        lambda it: Start(it["request"], capabilities=(_skill(it["name"], it["description"]),)),
    ),
    "question_check": (
        "already_answered",
        lambda it: QuestionsToAsk((it["question"],), (it["message"],)),
    ),
    "review_suggest": ("sensitive_file", lambda it: _stop(it["path"])),
    "completion_check": ("claims_success", lambda it: FinalAnswer(it["text"], ())),
}


async def report(oracle):
    async def advice(feature, view):
        kind = feature_class(feature)
        [adviser] = advisers_of(kind).values()
        return await adviser(kind(PassingMemory()), view, oracle)

    checks_claimed = {it.state["text"] for it in cases_of("claims_checks") if it.label == "yes"}
    skills = tuple(_skill(*each) for each in IDLE_SKILLS.items())
    for feature, (question, view_of) in PRECISE.items():
        acted = {True: [], False: []}
        for case in cases_of(question):
            is_due = case.label == "yes" or case.state.get("text") in checks_claimed
            acted[is_due].append(await advice(feature, view_of(case.state)) is not None)
        show(f"{feature}: precision", [True] * sum(acted[True]) + [False] * sum(acted[False]))
        show("  acts where it should", acted[True])
        show("  needless, on cases labelled no", acted[False])
        if isinstance(view_of(case.state), Start):
            views = [Start(**message, capabilities=skills) for message in ORDINARY]
            show(
                "  needless, on ordinary messages",
                [bool(await advice(feature, it)) for it in views],
            )

    routes = []
    for case in cases_of("complexity"):
        route = await advice("routing", Task(case.state["text"], False, has_free_effort=True))
        routes.append((case.label, route and route.effort))
    show(
        "routing: complex routed to simple",
        [it == "low" for kind, it in routes if kind == "complex"],
    )
    show("  routed at all", [effort is not None for _, effort in routes])

    skipped = {"yes": [], "no": []}
    for case in cases_of("check_affected"):
        files = tuple(case.state["files"].replace(", ", "\n").splitlines())
        view = CheckChoice((CheckCandidate("check", case.state["check"]),), files)
        skipped[case.label].append(await advice("check_select", view) is not None)
    show("check_select: affected checks skipped", skipped["yes"])
    show("  unaffected checks skipped", skipped["no"])

    tones = [
        (it.label, (await oracle.ask(TURN_TONE, **it.state)).label) for it in cases_of("turn_tone")
    ]
    show("pet_mood: agreement", [label == given for label, given in tones if given])
    show("  judged at all", [given is not None for _, given in tones])

    levels = [
        (it.label, await advice("inbox_priority", Call(**it.state))) for it in cases_of("urgency")
    ]
    show("inbox_priority: agreement", [label == it.level for label, it in levels if it])
    show("  rated at all", [it is not None for _, it in levels])
    show(
        "  urgent ones silenced",
        [bool(it) and it.level != "high" for label, it in levels if label == "high"],
    )


if __name__ == "__main__":
    measure(report)
