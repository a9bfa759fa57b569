"""Which step a call belongs to, and whether the order of the plan lets it run now."""

from dataclasses import dataclass, replace
from itertools import product

from zengine_lsp.planning.fitting import fits, is_change
from zengine_lsp.planning.plan import Ground, Plan, effect_of, mention
from zengine_lsp.planning.progress import enter, first_in_the_way
from zengine_lsp.planning.vetoes import revoked, veto_of_call
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.plan import Step

_LOOKING_TOOLS = ("Read", "Grep", "Glob", "LSP")
_STOPPABLE_READS = ("WebFetch", "WebSearch", "Agent")


@dataclass(frozen=True)
class Bound:
    """The call may run, as the work of these steps. A read that fits none has none."""

    steps: tuple[int, ...] = ()


@dataclass(frozen=True)
class Late:
    """The call is a change that fits no step."""


@dataclass(frozen=True)
class Refused:
    reason: str
    """For the model."""
    incident: str | None = None
    """For the receipt. A refusal that the model can put right has none."""


Binding = Bound | Late | Refused


def bind(plan: Plan, access: Access, named: int | None, ground: Ground) -> Binding:
    if access.effect == "read":
        return _bind_read(plan, access, named, ground)
    if (refusal := objection(plan, access, ground)) is not None:
        return refusal
    if plan.stage == "steered":
        return Refused(
            "Not run: the user has spoken since this plan was drafted. Call Plan with the steps "
            "that remain (they may be the same), then make this call again if it still applies."
        )
    binding = _bind_change(plan, access, named, ground)
    if isinstance(binding, Late):
        return _bind_each_command(plan, access, ground)
    return binding


def objection(plan: Plan, access: Access, ground: Ground) -> Refused | None:
    """The user's own no to a call: they removed or skipped its step."""
    if (veto := veto_of_call(plan, access, ground)) is not None:
        return Refused(
            f"Refused: the user removed {mention(veto.step)}, which revokes {revoked(veto)} for "
            "this turn. Do not get the same effect another way. Go on with the rest of the plan.",
            f"Refused a call of {access.tool}: you removed {mention(veto.step)}, which revoked "
            f"{revoked(veto)}.",
        )
    if (step := _removed_read(plan, access, ground)) is not None:
        return Refused(
            f"Refused: the user took out {mention(step)}. Go on with the rest of the plan.",
            f"Refused a call of {access.tool}: you took out {mention(step)}.",
        )
    parts = [access, *_each_command(access)] if access.effect == "change" else []
    for part, step in product(parts, filter(None, map(plan.find, sorted(plan.declined)))):
        # An open step elsewhere in the plan is no way round a skip of this very target.
        others = [other for other in plan.live if other.target or not step.target]
        if fits(step, part, ground) and not any(fits(other, part, ground) for other in others):
            return Refused(
                f"Refused: the user skipped {mention(step)}. Go on with the rest of the plan.",
                f"Refused a call of {access.tool}: you skipped {mention(step)}.",
            )
    return None


def _removed_read(plan: Plan, access: Access, ground: Ground) -> Step | None:
    """A read that leaves the computer, or costs much, stops when no step is left for it."""
    is_stoppable = access.tool in _STOPPABLE_READS or access.tool.startswith("mcp__")
    if access.effect != "read" or not is_stoppable:
        return None
    fitting = [step for step in plan.steps if fits(step, access, ground)]
    taken_out = [step for step in fitting if plan.is_taken_out(step)]
    staying = [step for step in fitting if step in plan.live and step.status != "done"]
    return next(
        (
            step
            for step in taken_out
            if not any(other.target or not step.target for other in staying)
        ),
        None,
    )


def _bind_read(plan: Plan, access: Access, named: int | None, ground: Ground) -> Bound:
    """A read moves the plan forward where it can. It goes back only to a step that it names."""
    open_steps = [step for step in plan.live if first_in_the_way(plan, step, ground) is None]
    for step in open_steps:
        if step.id == named and (fits(step, access, ground) or not is_change(step)):
            return Bound((step.id,))
    candidates = [step for step in open_steps if step.id == plan.current]
    candidates += [step for step in open_steps if step.status in ("pending", "failed")]
    fitting = [step for step in candidates if fits(step, access, ground)]
    # A model that plans to look around cannot know yet whether by Read, Grep or `ls`.
    if access.tool in (*_LOOKING_TOOLS, "Bash"):
        fitting += [step for step in candidates if _is_for_looking(step)]
    return Bound((fitting[0].id,) if fitting else ())


def _is_for_looking(step: Step) -> bool:
    is_open = step.target is None or step.tool != "Read"
    return step.author != "user" and step.tool in _LOOKING_TOOLS and is_open


def _bind_change(plan: Plan, access: Access, named: int | None, ground: Ground) -> Binding:
    fitting = [step for step in plan.live if fits(step, access, ground)]
    if not fitting:
        return Late()
    candidates = [step for step in fitting if step.id == named]
    candidates = candidates or sorted(fitting, key=lambda step: _preference(plan, step))
    blockers = [first_in_the_way(plan, step, ground) for step in candidates]
    for step, blocker in zip(candidates, blockers, strict=True):
        if blocker is None:
            return Bound((step.id,))
    return _out_of_order(next(filter(None, blockers)))


def _preference(plan: Plan, step: Step) -> tuple[bool, bool, bool]:
    """The current step, then a pending one, then the way back that is nearest ahead."""
    order = [other.id for other in plan.steps]
    is_behind = plan.current in order and order.index(step.id) < order.index(plan.current)
    is_visited = step.status != "pending"
    return step.id != plan.current, is_visited, is_visited and is_behind


def _bind_each_command(plan: Plan, access: Access, ground: Ground) -> Binding:
    """One line may do the work of several steps, as `ruff check && pytest` does."""
    parts = _each_command(access)
    if len(parts) < 2:
        return Late()
    steps: list[int] = []
    for part in parts:
        binding = _bind_change(plan, part, None, ground)
        if not isinstance(binding, Bound):
            return binding
        plan = enter(plan, binding.steps[0], ground)
        steps += binding.steps
    return Bound(tuple(dict.fromkeys(steps)))


def _each_command(access: Access) -> list[Access]:
    return [replace(access, commands=(use,)) for use in access.commands if not use.read_only]


def _out_of_order(blocker: Step) -> Refused:
    return Refused(
        f"Not run: {mention(blocker)} ({effect_of(blocker)}) comes first. Do that step, or call "
        "Plan without it and give the `reason`."
    )
