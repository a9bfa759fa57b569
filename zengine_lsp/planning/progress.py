"""How steps move between pending, running, done, failed and skipped."""

from zengine_lsp.planning.fitting import fits, is_change
from zengine_lsp.planning.plan import ANSWER, Ground, Plan
from zengine_lsp.planning.spelling import is_known
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS, Access
from zengine_lsp.protocol.plan import Step


def first_in_the_way(plan: Plan, step: Step, ground: Ground) -> Step | None:
    """The first pending step that may not be passed over on the way to this one."""
    if step.status != "pending":
        return None
    for earlier in _pending_before(plan, step):
        if not _may_pass(plan, earlier, ground) and not _are_neighbours(plan, earlier, step):
            return earlier
    return None


def enter(plan: Plan, step_id: int, ground: Ground) -> Plan:
    """Make a step the running one. Unless it already is the current one, that is a pass."""
    step = plan.find(step_id)
    assert step is not None
    if step_id != plan.current:
        plan = leave(plan).but(current=step_id, passes=plan.passes + 1)
    if step.status == "pending":
        for earlier in _pending_before(plan, step):
            plan = _pass_over(plan, earlier, ground)
    return plan.with_step(step_id, status="running", note=None)


def leave(plan: Plan) -> Plan:
    current = plan.find(plan.current)
    if current is not None and current.status == "running":
        plan = plan.with_step(current.id, status="done")
    return plan.but(current=None)


def succeed(plan: Plan, step_id: int, access: Access, ground: Ground) -> Plan:
    """Note that a call of this step was carried out."""
    step = plan.find(step_id)
    if step is None:
        return plan
    served = {step_id}
    # An open step takes the calls of a named step right after it, which then needs no others.
    following = next((each for each in plan.pending if each.id not in plan.carried_out), None)
    if step.target is None and following and fits(following, access, ground):
        # Of two open edit steps, a model that numbers no call is taken to have gone on to the next.
        is_further_edit = step_id in plan.carried_out and step.tool in FILE_WRITING_TOOLS
        if following.target or (is_further_edit and following.author == "model"):
            served.add(following.id)
    if step.status == "failed":
        status = "running" if step_id == plan.current else "done"
        plan = plan.with_step(step_id, status=status, note=None)
    return plan.but(carried_out=plan.carried_out | served)


def fail(plan: Plan, step_id: int, why: str) -> Plan:
    """Note that a call could not be carried out. Its step has failed unless another was."""
    step = plan.find(step_id)
    if step is None or step not in plan.live or step_id in plan.carried_out:
        return plan
    return plan.with_step(step_id, status="failed", note=why)


def fail_unknown_tools(plan: Plan, ground: Ground) -> Plan:
    """Fail the steps that are up next and name a tool that does not exist."""
    for step in plan.pending:
        if is_known(step.tool, ground.tools):
            break
        plan = _pass_over(plan, step, ground)
    return plan


def answered(plan: Plan, ground: Ground) -> Plan:
    """The model replied with no call. That is the work of the Answer steps that it can reach."""
    for step in plan.pending:
        if step.id in plan.carried_out or not is_known(step.tool, ground.tools):
            plan = _pass_over(plan, step, ground)
        elif step.tool == ANSWER and first_in_the_way(plan, step, ground) is None:
            plan = leave(enter(plan, step.id, ground)).but(passes=plan.passes)
    return plan


def settle(plan: Plan, is_complete: bool) -> Plan:
    """The plan as its turn leaves it. A step that was cut short is pending again."""
    current = plan.find(plan.current)
    if current is not None and current.status == "running" and current.id not in plan.carried_out:
        plan = plan.with_step(current.id, status="pending")
    plan = leave(plan)
    for step in plan.pending:
        if is_complete and is_spare(step):
            plan = plan.with_step(step.id, status="skipped", note="Not needed.")
    return plan


def is_spare(step: Step) -> bool:
    """The open edit step that the engine adds for a model that drafted no plan."""
    return step.author == "engine" and step.tool == "Edit" and step.target is None


def _pending_before(plan: Plan, step: Step) -> list[Step]:
    order = [other.id for other in plan.steps]
    return [other for other in plan.steps[: order.index(step.id)] if other.status == "pending"]


def _may_pass(plan: Plan, step: Step, ground: Ground) -> bool:
    if step.id in plan.carried_out or step.tool == ANSWER or is_spare(step):
        return True
    return not is_known(step.tool, ground.tools) or (step.author != "user" and not is_change(step))


def _are_neighbours(plan: Plan, earlier: Step, later: Step) -> bool:
    """Both are edits in one run of edits that the user did not put in order."""
    order = [step.id for step in plan.steps]
    between = plan.steps[order.index(earlier.id) : order.index(later.id) + 1]
    return all(
        step.tool in FILE_WRITING_TOOLS and step.author != "user"
        for step in between
        if step.status not in ("removed", "skipped")
    )


def _pass_over(plan: Plan, step: Step, ground: Ground) -> Plan:
    if not is_known(step.tool, ground.tools):
        return plan.with_step(step.id, status="failed", note=f"There is no tool named {step.tool}.")
    if step.id in plan.carried_out or step.tool == ANSWER:
        return plan.with_step(step.id, status="done")
    if not is_change(step):
        return plan.with_step(step.id, status="skipped", note="Not needed.")
    return plan
