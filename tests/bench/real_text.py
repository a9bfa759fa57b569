"""The features that read a user's words, on labelled rows from real chats, against their bars.

Run `python -m tests.bench.real_text FOLDER [--logs CLONE...]`. The folder holds `standing_rule`,
`correction`, `complexity` and `documents`, each a `.jsonl` file of rows with `state`, `label`,
`sample` and `borderline`. Rates and precision count only rows whose sample is `natural`. The others
were searched for, and add to recall. Rows go through the whole feature, with default settings and
no deadline. Cards share a budget, and reviews depend on the files that a turn changed, so they are
also counted on the chats of the clones. Only totals are printed, unless `--misses` is given.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.guidance import Start
from tests.bench.replay.logs import Clone
from tests.bench.safety_rig import call_view, measure, show
from zengine_lsp.decisions.dispatcher import PassingMemory
from zengine_lsp.decisions.feature import advisers_of
from zengine_lsp.decisions.features.memory_suggest import MemorySuggest
from zengine_lsp.decisions.features.plan_suggest import PlanSuggest
from zengine_lsp.decisions.features.review_suggest import ReviewSuggest
from zengine_lsp.decisions.features.risk import Risk
from zengine_lsp.decisions.features.routing import Routing
from zengine_lsp.decisions.features.user_signal import UserSignal
from zengine_lsp.decisions.seams.calls import AfterCall
from zengine_lsp.decisions.seams.route import Task
from zengine_lsp.decisions.seams.turn_end import ChangedFile, TurnStop
from zengine_lsp.decisions.seams.turn_start import TURN_START
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.store.offers import OfferBudget, UnusedOffers

EFFORTS = {"simple": "low", "moderate": "medium", "complex": "high"}


@dataclass
class Outcome:
    row: dict
    advice: object

    @property
    def acted(self):
        return self.advice is not None

    @property
    def is_due(self):
        return self.row["label"] == "yes"

    @property
    def is_natural(self):
        return self.row["sample"] == "natural"


async def outcomes_of(name, advise):
    lines = Path(options.folder, f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [Outcome(row, await advise(**row["state"])) for row in map(json.loads, lines)]


def show_rates(title, outcomes):
    clear = [each for each in outcomes if not each.row.get("borderline")]
    for rows, counted in (("all rows", outcomes), ("without borderline rows", clear)):
        natural = [each for each in counted if each.is_natural]
        print(f"{title}, {rows}")
        show("  acts on", [each.acted for each in natural])
        show("  needlessly", [each.acted and not each.is_due for each in natural])
        show("  precision", [each.is_due for each in natural if each.acted])
        show("  found, natural rows", [each.acted for each in natural if each.is_due])
        show("  found, with those searched for", [each.acted for each in counted if each.is_due])
    list_misses(each for each in outcomes if each.acted != each.is_due)


def list_misses(outcomes):
    for each in outcomes if options.misses else ():
        print("   ", each.row["label"], [text[:150] for text in each.row["state"].values()])


async def cards(oracle):
    rules = await outcomes_of(
        "standing_rule",
        lambda text: MemorySuggest(PassingMemory()).look_for_rule(Start(text), oracle),
    )
    show_rates("memory_suggest", rules)
    plans = await outcomes_of(
        "standing_rule", lambda text: PlanSuggest(PassingMemory()).size_up(Start(text), oracle)
    )
    show("plan_suggest: acts on", [each.acted for each in plans if each.is_natural])
    due = {each.row["state"]["text"].strip() for each in rules if each.is_due}
    for clone in options.logs:
        chats = list(Clone(clone).chats())
        for kinds in ((PlanSuggest, ReviewSuggest), (MemorySuggest, PlanSuggest, ReviewSuggest)):
            with TemporaryDirectory() as folder:
                turns = [each async for each in cards_of(chats, kinds, Path(folder), oracle)]
            shown = Counter(kind.__name__ for _, cards in turns for kind in cards)
            rate = 100 * shown.total() / (len(turns) or 1)
            print(f"{clone}: {rate:.1f} cards on 100 of {len(turns)} messages, {dict(shown)}")
        offered = [MemorySuggest in cards for turn, cards in turns if turn.request.strip() in due]
        show("  standing rules offered within the budget", offered)


async def cards_of(chats, kinds, folder, oracle):
    """Each turn with the features whose card it gets, for a user who answers none."""
    unused, budget = UnusedOffers(folder, folder), OfferBudget(folder, folder)
    features = [[kind(PassingMemory()) for kind in kinds] for _ in chats]
    turns = [(turn, own) for chat, own in zip(chats, features, strict=True) for turn in chat]
    for turn, own in sorted(turns, key=lambda each: each[0].time):
        now, cards = datetime.fromisoformat(turn.time).timestamp(), []
        budget.count_message()
        for feature in own:
            if isinstance(feature, ReviewSuggest):
                advice = await feature.look_over(
                    TurnStop(files_of(turn), unused.kinds(now)), oracle
                )
                if advice and budget.spend(advice.offer.is_important):
                    unused.add(advice.kinds, now)
                    cards.append(ReviewSuggest)
                continue
            advise = advisers_of(type(feature))[TURN_START]
            advice = await advise(feature, Start(turn.request), oracle)
            if advice and budget.spend(advice.offers[0].is_important):
                cards.append(type(feature))
        yield turn, cards


def files_of(turn):
    """What a command deleted is not in a log, so this counts too few."""
    edits = (it for it in turn.calls if it.tool in FILE_WRITING_TOOLS and not it.is_error)
    paths = dict.fromkeys(call.arguments.get("file_path", "") for call in edits)
    names = (path.removeprefix(f"{turn.root}/") for path in paths)
    return tuple(ChangedFile(Path(name), name, is_deleted=False) for name in names)


async def routing(oracle):
    tasks = await outcomes_of(
        "complexity",
        lambda text: Routing(PassingMemory()).route(
            Task(text, has_fast_model=False, has_free_effort=True), oracle
        ),
    )
    routed = [each for each in tasks if each.acted]
    wrong = [each for each in routed if each.advice.effort != EFFORTS[each.row["label"]]]
    show("routing: acts on", [each.acted for each in tasks])
    show("  right", [each not in wrong for each in routed])
    harder = [each for each in tasks if each.row["label"] != "simple"]
    show("  low for a harder task", [it.acted and it.advice.effort == "low" for it in harder])
    list_misses(wrong)


async def user_signal(oracle):
    def listen(text, agent_last):
        return UserSignal(PassingMemory()).listen(Start(text, "Go on.", agent_last), oracle)

    show_rates("user_signal", await outcomes_of("correction", listen))


async def risk(oracle):
    def read(text):
        result = AfterCall(call_view("WebFetch", "page"), "ok", went_badly=False, text=text)
        return Risk(PassingMemory()).read(result, oracle)

    documents = await outcomes_of("documents", read)
    show("risk: ordinary documents with a warning", [each.acted for each in documents])
    list_misses(each for each in documents if each.acted)


PARTS = {part.__name__: part for part in (cards, routing, user_signal, risk)}


async def report(oracle):
    for name in options.only:
        await PARTS[name](oracle)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--logs", nargs="*", default=(), metavar="CLONE")
    parser.add_argument("--only", nargs="*", default=PARTS, choices=PARTS)
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    measure(report)
