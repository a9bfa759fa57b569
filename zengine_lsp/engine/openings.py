"""How a turn begins: afresh, from the user's own plan, by Continue, or by an interrupt."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from zengine_lsp.context import notes
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.errands import Errand
from zengine_lsp.engine.state import ChatState
from zengine_lsp.engine.steering import Utterance
from zengine_lsp.planning.document import Line
from zengine_lsp.planning.plan import Ground, Plan
from zengine_lsp.planning.revising import revise
from zengine_lsp.planning.standing import only_vetoes
from zengine_lsp.protocol.items import Outcome
from zengine_lsp.protocol.messages import Content
from zengine_lsp.store.records import Carried


@dataclass(frozen=True)
class Invocation:
    """A slash command that starts a turn."""

    words: str
    """What of its template counts as the user's own words."""
    expand: Callable[[Course, Errand], Awaitable[Sequence[Content]]]
    """Gives its body. Raising `UserError` fails the turn."""
    model: str | None = None
    rules: tuple[str, ...] = ()
    """Allow rules, for this turn only."""
    on_answer: Callable[[str], None] = lambda _: None
    """Takes the last reply of a turn that completed."""


@dataclass(frozen=True)
class Opening:
    """What a turn starts from."""

    request: Utterance
    plan: Plan = field(default_factory=Plan)
    earlier_words: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    command: Invocation | None = None


def fresh(request: Utterance, state: ChatState, ground: Ground) -> Opening:
    """A cancelled request is given up. Its vetoes hold, unless the new words ask for the same."""
    if state.last_outcome != "cancelled":
        return Opening(request)
    plan = only_vetoes(state.carried.plan, [request.text], ground) if state.carried else Plan()
    removed = [notes.still_removed(plan.steps)] if plan.steps else []
    return Opening(request, plan, notes=(notes.CANCELLED, *removed))


def from_own_plan(request: Utterance, lines: Sequence[Line], ground: Ground) -> Opening:
    revision = revise(Plan(stage="running"), lines, ground)
    told = f"{notes.OWN_PLAN}\n{notes.listing(revision.plan.steps)}"
    return Opening(request, revision.plan, revision.words, (told,))


def continued(request: Utterance, carried: Carried) -> Opening:
    return _carrying(request, carried, carried.plan, notes.CONTINUED)


def after_interrupt(request: Utterance, carried: Carried, outcome: Outcome) -> Opening:
    """The new words may call for any plan. What the user removed stays removed."""
    note = notes.INTERRUPTED if outcome == "interrupted" else notes.OVERTAKEN
    plan = carried.plan.but(stage="drafting", is_primed=False, was_steered=False, foreseen=None)
    return _carrying(request, carried, plan, note)


def _carrying(request: Utterance, carried: Carried, plan: Plan, note: str) -> Opening:
    told = f"{note} The plan stands at:\n{notes.listing(plan.steps)}" if plan.steps else note
    return Opening(request, plan.but(passes=0), carried.words, (told,))
