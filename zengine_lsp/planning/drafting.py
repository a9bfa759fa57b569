"""Drafts and redrafts: how the model's steps, or the engine's, enter a plan."""

import shlex
from collections.abc import Sequence

from msgspec import Struct, field

from zengine_lsp.planning.commands import only_accompanies, operands
from zengine_lsp.planning.fitting import (
    covers,
    fits,
    has_effect_of,
    is_change,
    kind_of,
    pattern_of,
    same_family,
)
from zengine_lsp.planning.plan import ANSWER, Lookups, Plan, StepSpec
from zengine_lsp.planning.progress import leave
from zengine_lsp.planning.spelling import is_known, tidy
from zengine_lsp.planning.standing import is_up_front, step_has_standing
from zengine_lsp.planning.vetoes import veto_of_step
from zengine_lsp.planning.words import asked_for_change
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.plan import ANY, Step
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_label
from zengine_lsp.syntax.shell.runners import without_runner


class Redraft(Struct):
    """A new plan, and what the rules made of the steps that were asked for."""

    plan: Plan
    late: list[StepSpec] = field(default_factory=list)
    brought_back: list[Step] = field(default_factory=list)
    """The steps that the user had removed or skipped, and the redraft tried to restore."""
    kept: list[Step] = field(default_factory=list)
    """The user's steps that were left out with no reason, and stay."""
    overruled: list[Step] = field(default_factory=list)
    """The user's steps that were skipped with a reason."""


def redraft(
    plan: Plan,
    specs: Sequence[StepSpec],
    reason: str | None,
    words: Sequence[str],
    lookups: Lookups,
    allow_late: bool = False,
) -> Redraft:
    """Replace the pending steps. Steps that are past may be repeated, and are not added twice.

    Only the user may leave a step's tool open. Repeating such a step with a tool picks that one.
    """
    if plan.current in plan.carried_out:
        plan = leave(plan)
    result = Redraft(plan)
    unmatched = [step for step in plan.steps if step in plan.live]
    upcoming: list[Step] = []
    optional = set(plan.optional)
    next_id = plan.next_id
    for spec in (tidy(written, lookups.tools) for written in specs):
        if (refused := _taken_out_by_user(plan, spec, lookups)) is not None:
            result.brought_back.append(refused)
        elif (same := _same_step(spec, unmatched, may_be_past=not upcoming)) is not None:
            unmatched.remove(same)
            if same.status == "pending":
                label = same.label if same.author == "user" else spec.label
                picked = spec if same.tool == ANY else same
                update = {"label": label, "tool": picked.tool, "target": picked.target}
                upcoming.append(same.model_copy(update=update))
        elif spec.tool != ANY and (allow_late or _may_join(plan, spec, words, lookups)):
            upcoming.append(spec.step(next_id, "model"))
            optional |= {next_id} if spec.is_optional else set()
            next_id += 1
        else:
            result.late.append(spec)
    result.plan = _rebuild(result, upcoming, reason, lookups).but(
        next_id=next_id,
        stage="running",
        optional=frozenset(optional),
        passes=plan.passes + (plan.stage != "drafting"),
    )
    return result


def draft_from_calls(
    plan: Plan, calls: Sequence[Access], words: Sequence[str], lookups: Lookups
) -> Plan:
    """Draft for a model that called tools without a plan, or called none."""
    if not calls:
        return redraft(plan, [StepSpec(ANSWER, ANSWER)], None, words, lookups).plan
    steps = list(plan.steps)
    next_id = plan.next_id
    place = steps.index(plan.pending[0]) if plan.pending else len(steps)
    for access in calls:
        if access.effect == "change" and plan.is_primed:
            continue
        spec = spec_of(access, lookups)
        is_planned = any(fits(step, access, lookups) for step in steps if step.status == "pending")
        if is_planned or _taken_out_by_user(plan, spec, lookups) is not None:
            continue
        previous = steps[place - 1] if next_id > plan.next_id else None
        if previous is not None and previous.tool == access.tool == "Read":
            steps[place - 1] = StepSpec("Read files", "Read").step(previous.id, "engine")
        else:
            steps.insert(place, spec.step(next_id, "engine"))
            place, next_id = place + 1, next_id + 1
    optional = plan.optional
    spare = StepSpec("Make the change", "Edit")
    if asked_for_change(words) and veto_of_step(plan, spare, lookups) is None:
        steps.append(spare.step(next_id, "engine"))
        optional, next_id = optional | {next_id}, next_id + 1
    # What these calls bring in will be in view before the model has planned anything.
    return plan.but(
        steps=tuple(steps), next_id=next_id, stage="running", optional=optional, is_primed=True
    )


def with_open_step(plan: Plan, kind: str) -> Plan:
    """Add a step for every change of a kind. Its id is this plan's `next_id`."""
    return plan.with_next(_open_spec(kind), "engine").but(optional=plan.optional | {plan.next_id})


def with_late_step(plan: Plan, access: Access, lookups: Lookups, whole_kind: bool) -> Plan:
    """Add a step for a call, in place of the model's own guess at it. Its id is `next_id`.

    The guess stays in sight while it could still be carried out, but is no longer owed.
    """
    spec = _open_spec(kind_of(access.tool)) if whole_kind else spec_of(access, lookups)
    guesses = [
        step
        for step in plan.owed
        if step.author == "model" and is_change(step) and same_family(step.tool, access.tool)
    ]
    program = (spec.target or "").split()[:1]
    guesses.sort(key=lambda step: (step.target or "").split()[:1] != program)
    for guess in guesses[:1]:
        plan = plan.with_step(guess.id, note=f"Step {plan.next_id} took its place.")
        plan = plan.but(optional=plan.optional | {guess.id})
    return plan.with_next(spec, "engine")


def _open_spec(kind: str) -> StepSpec:
    label = {"Edit": "Edit files", "Bash": "Run commands", "Agent": "Use subagents"}.get(kind)
    return StepSpec(label or f"Use {tool_label(kind)}", kind)


def spec_of(access: Access, lookups: Lookups) -> StepSpec:
    """The narrowest natural step that a call fits."""
    if access.tool == "Agent":
        return StepSpec(f"Ask the {access.subject} subagent", "Agent", access.subject)
    if access.tool == "Bash":
        line = " ".join((access.subject or "").split())
        commands = [use for use in access.commands if not only_accompanies(use)] or access.commands
        short = " && ".join(dict.fromkeys(_command_name(use.words) for use in commands))
        spec = tidy(StepSpec(f"Run {short or 'a command'}", "Bash", short), lookups.tools)
        if access.effect == "read" and is_change(spec):
            return StepSpec(spec.label, "Read")
        if short and not access.writes and fits(spec.step(0, "engine"), access, lookups):
            return spec
        return StepSpec(spec.label, "Bash", line or None)
    uses = access.writes if access.tool in FILE_WRITING_TOOLS else access.reads
    if uses and (access.tool == "Read" or access.tool in FILE_WRITING_TOOLS):
        path = pattern_of(uses[0].real, lookups)
        return StepSpec(f"{access.tool} {uses[0].real.name}", access.tool, path)
    return StepSpec(f"Use {tool_label(access.tool)}", access.tool)


def _command_name(words: Sequence[str]) -> str:
    """`git commit`, `npm test` or `python build.py`: the program, and its first operand.

    With no operand the flags stay, or a step for `python -V` would fit every script.
    """
    given = operands(words)
    return " ".join(given[:2]) if len(given) > 1 else shlex.join(without_runner(words))


def _may_join(plan: Plan, spec: StepSpec, words: Sequence[str], lookups: Lookups) -> bool:
    # A step with an unknown tool joins so that it fails in plain sight. No call can fit it.
    harmless = not is_change(spec) or not is_known(spec.tool, lookups.tools)
    return is_up_front(plan) or harmless or step_has_standing(plan, spec, words, lookups)


def _taken_out_by_user(plan: Plan, spec: StepSpec, lookups: Lookups) -> Step | None:
    if any(has_effect_of(spec, step) for step in plan.pending):
        return None
    if (veto := veto_of_step(plan, spec, lookups)) is not None:
        return veto.step
    for step in plan.steps:
        is_named_alike = step.target is not None or step.label == spec.label
        is_same = has_effect_of(spec, step) and (is_named_alike or is_change(step))
        if plan.is_taken_out(step) and step.status != "done" and is_same:
            return step
    return None


def _same_step(spec: StepSpec, steps: Sequence[Step], may_be_past: bool) -> Step | None:
    """The step that a spec repeats: one with its label too, or else a pending one."""
    alike = [step for step in steps if has_effect_of(spec, step)]
    pending = [step for step in alike if step.status == "pending"]
    for step in (*pending, *(alike if may_be_past else ())):
        if step.label == spec.label and step.status != "failed":
            return step
    return pending[0] if pending else None


def _rebuild(result: Redraft, upcoming: list[Step], reason: str | None, lookups: Lookups) -> Plan:
    """Put the new pending steps after the past ones, and settle those that were left out."""
    plan = result.plan
    staying = {step.id for step in upcoming}
    past = [step for step in plan.steps if step.status != "pending"]
    replaced = list(plan.replaced)
    for step in plan.pending:
        if step.id in staying:
            continue
        if step.author == "user" and reason is None:
            result.kept.append(step)
        elif step.author == "user":
            result.overruled.append(step)
            past.append(step.model_copy(update={"status": "skipped", "note": reason}))
        elif step.id in plan.optional or any(
            covers(step, new, lookups) for new in upcoming if new.id >= plan.next_id
        ):
            replaced.append(step)
        else:
            note = reason or "Left out of the redraft."
            past.append(step.model_copy(update={"status": "skipped", "note": note}))
    ordered = _in_users_order(plan, upcoming, result.kept)
    return plan.but(steps=(*past, *ordered), replaced=tuple(replaced))


def _in_users_order(plan: Plan, upcoming: list[Step], kept: Sequence[Step]) -> list[Step]:
    """Once the user has written or moved a step, a redraft cannot reorder what was there."""
    if not any(step.author == "user" for step in plan.pending):
        return upcoming
    rank = {step.id: index for index, step in enumerate(plan.steps)}
    old = iter(sorted((step for step in upcoming if step.id in rank), key=lambda s: rank[s.id]))
    ordered = [next(old) if step.id in rank else step for step in upcoming]
    for step in kept:
        earlier = [
            index for index, other in enumerate(ordered) if rank.get(other.id, 1e9) < rank[step.id]
        ]
        ordered.insert(earlier[-1] + 1 if earlier else 0, step)
    return ordered
