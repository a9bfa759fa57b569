"""How steps move between pending, running, done, failed and skipped."""

from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.planning.commands import is_check
from zengine_lsp.planning.fitting import fits, is_change, kind_of, names_path, parts_of
from zengine_lsp.planning.plan import ANSWER, Lookups, Plan
from zengine_lsp.planning.spelling import is_known
from zengine_lsp.planning.words import names_in
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.plan import ANY, Step
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_info
from zengine_lsp.syntax.shell.parsing import command_words

_LEADING_WORDS = 2
"""The program that does the work is among this many first words of a command."""


def first_in_the_way(plan: Plan, step: Step, lookups: Lookups) -> Step | None:
    """The first pending step that must run before this one. Only the user's order binds."""
    if step.status != "pending":
        return None
    for earlier in _pending_before(plan, step):
        if "user" in (earlier.author, step.author) and not _may_pass(plan, earlier, lookups):
            return earlier
    return None


def serves(access: Access, step: Step, lookups: Lookups) -> bool:
    """Whether a call does a step's work, or part of it."""
    if access.effect == "change":
        return any(fits(step, part, lookups) for part in (access, *parts_of(access)))
    # A model that plans to look around cannot know yet whether by Read, Grep or `ls`.
    is_open = step.target is None or step.tool != "Read"
    is_for_looking = step.author != "user" and tool_info(step.tool).explores and is_open
    is_looking = tool_info(access.tool).explores or access.tool == "Bash"
    return (is_for_looking and is_looking) or fits(step, access, lookups)


def enter(plan: Plan, step_id: int, lookups: Lookups) -> Plan:
    """Make a step the running one. The first time is a pass, unless the engine added the step."""
    step = plan.find(step_id)
    assert step is not None
    if step_id != plan.current:
        plan = leave(plan).but(current=step_id)
    if step.status == "pending":
        plan = plan.but(passes=plan.passes + (step.author != "engine"))
        for earlier in _pending_before(plan, step):
            plan = _pass_over(plan, earlier, lookups)
    return plan.with_step(step_id, status="running", note=None)


def leave(plan: Plan) -> Plan:
    current = plan.find(plan.current)
    if current is not None and current.status == "running":
        plan = plan.with_step(current.id, status="done")
    return plan.but(current=None)


def succeed(plan: Plan, step_id: int, access: Access, lookups: Lookups) -> Plan:
    """Note that a call of this step was carried out."""
    step = plan.find(step_id)
    if step is None:
        return plan
    if step.tool == ANY and access.effect == "change":
        # The model has picked the tool, so the step lets in no other kind of change.
        plan = plan.with_step(step_id, tool=kind_of(access.tool))
    served = {step_id}
    # An open step may take the call that a named step was waiting for, which then needs no other.
    for other in plan.pending if step.target is None else ():
        is_due = other.id not in plan.carried_out and first_in_the_way(plan, other, lookups) is None
        if other.author == "user" and is_due and _names_call(other, access, lookups):
            served.add(other.id)
            break
    if step.status == "failed":
        status = "running" if step_id == plan.current else "done"
        plan = plan.with_step(step_id, status=status, note=None)
    return plan.but(carried_out=plan.carried_out | served)


def _names_call(step: Step, access: Access, lookups: Lookups) -> bool:
    if step.tool == ANY:
        return any(use.real.name in names_in([step.label]) for use in access.writes)
    return step.target is not None and fits(step, access, lookups)


def credit_changes(plan: Plan, changed: Sequence[Path], lookups: Lookups) -> Plan:
    """A command that changed a step's file has done that step, as `perl -pi` does for an Edit."""
    unclaimed = [path for path in changed if path.is_relative_to(lookups.root)]
    for step in plan.live:
        is_waiting = step.status in ("pending", "failed") and step.id not in plan.carried_out
        if step.tool not in FILE_WRITING_TOOLS or not is_waiting:
            continue
        own = [
            path
            for path in (unclaimed if step.author == "user" or step.target is None else changed)
            if step.target is None or names_path(step.target, path, lookups)
        ]
        if own and first_in_the_way(plan, step, lookups) is None:
            plan = plan.but(carried_out=plan.carried_out | {step.id})
            if step.status == "failed":
                plan = plan.with_step(step.id, status="done", note=None)
            if step.author == "user":
                # Two steps that the user wrote for one file ask for two changes.
                unclaimed = list(set(unclaimed) - set(own))
    return plan


def wait_for_user(plan: Plan) -> Plan:
    """The model has asked the user something, so it no longer owes the steps that it planned."""
    own = [step for step in plan.owed if step.author != "user"]
    return _excuse(plan, own, "Waits for your answer.")


def fail(plan: Plan, step_id: int, why: str) -> Plan:
    """Note that a call could not be carried out. Its step has failed unless another was."""
    step = plan.find(step_id)
    if step is None or step not in plan.live or step_id in plan.carried_out:
        return plan
    return plan.with_step(step_id, status="failed", note=why)


def fail_unknown_tools(plan: Plan, lookups: Lookups) -> Plan:
    """Fail the steps that are up next and name a tool that does not exist."""
    for step in plan.pending:
        if is_known(step.tool, lookups.tools):
            break
        plan = _pass_over(plan, step, lookups)
    return plan


def answered(plan: Plan, done: Sequence[Access], lookups: Lookups) -> Plan:
    """The model replied with no call. That is the work of the Answer steps that it can reach."""
    for step in plan.steps:
        if step.status in ("pending", "skipped") and was_served(plan, step, done, lookups):
            plan = plan.with_step(step.id, status="done", note=None)
    plan = _excuse_wrong_guesses(plan)
    for step in plan.pending:
        if not is_known(step.tool, lookups.tools):
            plan = _pass_over(plan, step, lookups)
        elif step.tool == ANSWER and not any(
            is_change(earlier) or earlier.author == "user"
            for earlier in _pending_before(plan, step)
            if not _may_pass(plan, earlier, lookups)
        ):
            plan = leave(enter(plan, step.id, lookups)).but(passes=plan.passes)
    return plan


def _excuse_wrong_guesses(plan: Plan) -> Plan:
    """The model guessed at files, edited none of them, and used the step that it kept in case."""
    edits = [
        step for step in plan.live if step.author == "model" and step.tool in FILE_WRITING_TOOLS
    ]
    guesses = [step for step in edits if step.target]
    used = plan.optional & plan.carried_out
    spare = next((step for step in edits if not step.target and step.id in used), None)
    if spare is None or any(step.status != "pending" for step in guesses):
        return plan
    return _excuse(plan, guesses, f"Step {spare.id} took its place.")


def _excuse(plan: Plan, steps: Sequence[Step], note: str) -> Plan:
    for step in steps:
        plan = plan.with_step(step.id, note=note)
    return plan.but(optional=plan.optional | {step.id for step in steps})


def was_served(plan: Plan, step: Step, done: Sequence[Access], lookups: Lookups) -> bool:
    """Whether a step that was never entered has had its work done under another."""
    if plan.is_taken_out(step) or (step.status == "skipped" and is_change(step)):
        return False
    if step.id in plan.carried_out:
        return True
    return step.author != "user" and any(
        serves(access, step, lookups) or _was_meant_by(step, access) for access in done
    )


def _was_meant_by(step: Step, access: Access) -> bool:
    """Whether a call that ran did what a step's target guessed at. This lets no call in.

    `mise run test` is the work of a step for `make test`, `timer git commit` of one for
    `git commit`, and an edit of `src/cart.py` of one for `cart.py`.
    """
    if step.target is None:
        return False
    if step.tool in FILE_WRITING_TOOLS:
        return any(use.real.as_posix().endswith(f"/{step.target}") for use in access.writes)
    guessed = command_words(step.target) if step.tool == "Bash" else ()
    acting = [use.words for use in access.commands if not use.read_only]
    ran = [words[start:] for words in acting for start in range(min(len(words), _LEADING_WORDS))]
    if guessed and all(map(is_check, guessed)):
        return any(map(is_check, ran))
    return bool(guessed) and all(
        any(tuple(words[: len(prefix)]) == tuple(prefix) for words in ran) for prefix in guessed
    )


def settle(plan: Plan, is_complete: bool) -> Plan:
    """The plan as its turn leaves it. A step that was cut short is pending again."""
    current = plan.find(plan.current)
    if current is not None and current.status == "running" and current.id not in plan.carried_out:
        plan = plan.with_step(current.id, status="pending")
    plan = leave(plan)
    for step in plan.pending:
        if step.id in plan.carried_out:
            plan = plan.with_step(step.id, status="done")
        elif is_complete and step.id in plan.optional:
            plan = plan.with_step(step.id, status="skipped", note=step.note or "Not needed.")
    return plan


def _pending_before(plan: Plan, step: Step) -> list[Step]:
    order = [other.id for other in plan.steps]
    return [other for other in plan.steps[: order.index(step.id)] if other.status == "pending"]


def _may_pass(plan: Plan, step: Step, lookups: Lookups) -> bool:
    if step.id in plan.carried_out or step.tool == ANSWER or step.id in plan.optional:
        return True
    return not is_known(step.tool, lookups.tools) or (step.author != "user" and not is_change(step))


def _pass_over(plan: Plan, step: Step, lookups: Lookups) -> Plan:
    if not is_known(step.tool, lookups.tools):
        status = "skipped" if step.id in plan.optional else "failed"
        return plan.with_step(step.id, status=status, note=f"There is no tool named {step.tool}.")
    if step.id in plan.carried_out or step.tool == ANSWER:
        return plan.with_step(step.id, status="done")
    if not is_change(step):
        return plan.with_step(step.id, status="skipped", note="Not needed.")
    return plan
