"""How a turn begins: afresh, from the user's own plan, by Continue, or by an interrupt."""

from collections.abc import Sequence

from zengine_lsp.context import notes
from zengine_lsp.engine.steering import Utterance
from zengine_lsp.engine.turn import Opening
from zengine_lsp.planning.document import Line
from zengine_lsp.planning.plan import Ground, Plan
from zengine_lsp.planning.revising import revise
from zengine_lsp.protocol.items import Outcome
from zengine_lsp.store.records import Carried


def fresh(request: Utterance, last_outcome: Outcome | None) -> Opening:
    return Opening(request, notes=(notes.CANCELLED,) if last_outcome == "cancelled" else ())


def from_own_plan(request: Utterance, lines: Sequence[Line], ground: Ground) -> Opening:
    revision = revise(Plan(stage="running"), lines, ground)
    told = f"{notes.OWN_PLAN}\n{notes.listing(revision.plan.steps)}"
    return Opening(request, revision.plan, revision.words, (told,))


def continued(request: Utterance, carried: Carried) -> Opening:
    return _carrying(request, carried, carried.plan, notes.CONTINUED)


def after_interrupt(request: Utterance, carried: Carried, outcome: Outcome) -> Opening:
    """The new words may call for any plan. What the user removed stays removed."""
    note = notes.INTERRUPTED if outcome == "interrupted" else notes.OVERTAKEN
    return _carrying(request, carried, carried.plan.but(stage="drafting"), note)


def _carrying(request: Utterance, carried: Carried, plan: Plan, note: str) -> Opening:
    told = f"{note} The plan stands at:\n{notes.listing(plan.steps)}" if plan.steps else note
    return Opening(request, plan.but(passes=0), carried.words, (told,))
