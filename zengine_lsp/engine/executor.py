"""Holds a turn to its plan: binds calls to steps, counts passes, and takes redrafts."""

from collections.abc import Collection, Sequence

from zengine_lsp.context import notes
from zengine_lsp.engine import endings
from zengine_lsp.engine.course import Course
from zengine_lsp.planning import progress
from zengine_lsp.planning.binding import Binding, Bound, Late, Refused, bind, objection
from zengine_lsp.planning.drafting import Redraft, draft_from_calls, redraft, sketch_of
from zengine_lsp.planning.fitting import fits
from zengine_lsp.planning.plan import Plan, Sketch, effect_of, mention
from zengine_lsp.planning.spelling import is_known
from zengine_lsp.planning.standing import call_has_standing
from zengine_lsp.planning.vetoes import with_removal_warning
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.events import PlanUpdated
from zengine_lsp.protocol.items import Incident
from zengine_lsp.protocol.plan import Step
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.tools.wording import counted

_MOST_REDRAFTS_AFTER_FAILURE = 3
_MOST_RETURNS_OF_A_STEP = 2


class Executor:
    def __init__(self, course: Course, plan: Plan) -> None:
        self._course = course
        self._ground = course.ground
        self._plan = plan
        self._reflected: set[int] = set()
        self._has_new_failure = False
        self._redrafts_after_failure = 0
        self._returns = 0
        self._dropped: list[Sketch] = []

    @property
    def plan(self) -> Plan:
        return self._plan

    def update(self, plan: Plan) -> None:
        """Every change to the plan goes through here, and so reaches the screen."""
        self._plan = plan
        state = self._course.desk.state
        steps = tuple(with_removal_warning(step, self._ground) for step in plan.steps)
        if steps != state.steps:
            version = state.plan_version + (_shape(steps) != _shape(state.steps))
            self._course.desk.recorder.record(PlanUpdated(steps=steps, version=version))

    def redraft(self, sketches: Sequence[Sketch], reason: str | None) -> ToolOutput:
        course = self._course
        allow_late = course.desk.host.allow_late_steps
        result = redraft(self.plan, sketches, reason, course.words, self._ground, allow_late)
        self._redrafts_after_failure += self._has_new_failure
        self._has_new_failure = False
        if self._redrafts_after_failure > _MOST_REDRAFTS_AFTER_FAILURE:
            course.end(endings.redrafts_spent(_MOST_REDRAFTS_AFTER_FAILURE))
            return ToolOutput("The plan was not redrafted: the turn has ended.", "not redrafted")
        self._returns += bool(result.brought_back)
        if self._returns >= _MOST_RETURNS_OF_A_STEP:
            course.end(endings.brought_back(result.brought_back[0]))
        self._dropped += result.late
        for step in result.overruled:
            course.incidents.append(Incident(text=f"Your {mention(step)} was skipped: {reason}"))
        self.update(result.plan)
        summary = counted(len(self.plan.pending), "step")
        return ToolOutput(_report(result, len(sketches), self._ground.tools), summary)

    def draft_from(self, calls: Sequence[Access]) -> None:
        self.update(draft_from_calls(self.plan, calls, self._course.words, self._ground))

    def bind(self, access: Access, named: int | None, is_own_check: bool) -> Binding:
        """Bind a call. A late one is added to the plan here if it needs nobody's consent."""
        binding = bind(self.plan, access, named, self._ground)
        if not isinstance(binding, Late):
            return binding
        if is_own_check:
            return Bound()
        has_standing = call_has_standing(self.plan, access, self._course.words, self._ground)
        if has_standing or self._course.desk.host.allow_late_steps:
            return self.add_step_for(access)
        return binding

    def objection(self, access: Access, steps: Bound) -> Refused | None:
        """What the plan, as the user has left it, has against a call that was bound."""
        if (refused := objection(self.plan, access, self._ground)) is not None:
            return refused
        if access.effect == "read" or len(steps.steps) != 1:
            return None
        if any(fits(step, access, self._ground) for step in self.plan.live):
            return None
        return Refused("Not run: the user has changed this call's step. Follow the plan as it is.")

    def bind_as_planned(self, access: Access, named: int | None) -> Bound:
        binding = bind(self.plan, access, named, self._ground)
        return binding if isinstance(binding, Bound) else Bound()

    def add_step_for(self, access: Access) -> Bound:
        step_id = self.plan.next_id
        self.update(self.plan.with_next(sketch_of(access, self._ground), "engine"))
        return Bound((step_id,))

    def is_pass(self, binding: Binding) -> bool:
        return isinstance(binding, Bound) and binding.steps not in ((), (self.plan.current,))

    def enter(self, binding: Bound) -> None:
        """Move to a call's steps, or end the turn if no pass is left."""
        desk = self._course.desk
        limit = desk.host.max_iterations or desk.configuration.settings.runtime.max_iterations
        plan = self.plan
        for step_id in binding.steps:
            plan = progress.enter(plan, step_id, self._ground)
        if plan.passes > limit:
            self._course.end(endings.pass_cap(limit))
        else:
            self.update(plan)

    def settle(self, binding: Bound, access: Access, failure: str | None) -> None:
        plan = self.plan
        for step_id in binding.steps:
            if failure is None:
                plan = progress.succeed(plan, step_id, access, self._ground)
            else:
                plan = progress.fail(plan, step_id, failure)
                self._has_new_failure |= step_id not in plan.carried_out
        self.update(plan)

    def reflect(self) -> None:
        """Tell the model of each step that has newly failed."""
        self.update(progress.fail_unknown_tools(self.plan, self._ground))
        for step in self.plan.steps:
            if step.status == "failed" and step.id not in self._reflected:
                self._reflected.add(step.id)
                self._has_new_failure = True
                is_tool = is_known(step.tool, self._ground.tools)
                note = notes.reflection(step) if is_tool else notes.unknown_tool(step)
                self._course.notes.append(note)

    def incidents(self, list_pending: bool) -> list[Incident]:
        found = [
            Incident(
                text=f'Dropped the step "{sketch.label}" ({effect_of(sketch)}): it was not in the '
                "plan, and you did not ask for it.",
                kind="refused",
            )
            for sketch in self._dropped
            if not any(self._did(sketch, access) for access in self._course.done)
        ]
        for step in self.plan.steps:
            if step.status == "failed":
                is_tool = is_known(step.tool, self._ground.tools)
                text = f'Step {step.id} "{step.label}" failed. {step.note}'
                found.append(Incident(text=text, kind="error" if is_tool else "refused"))
        if list_pending and self.unfinished:
            listed = ", ".join(mention(step) for step in self.unfinished)
            found.append(Incident(text=f"Not run: {listed}.", kind="unfinished"))
        return found

    @property
    def unfinished(self) -> list[Step]:
        return [step for step in self.plan.pending if not progress.is_spare(step)]

    def _did(self, sketch: Sketch, access: Access) -> bool:
        return access.effect == "change" and fits(sketch.step(0, "model"), access, self._ground)


def _shape(steps: Sequence[Step]) -> list[tuple[int, str, str, bool]]:
    """A plan without its progress, which must not make a user's edit stale."""
    return [(step.id, step.label, effect_of(step), step.status == "removed") for step in steps]


def _report(result: Redraft, asked: int, tools: Collection[str]) -> str:
    steps = result.plan.steps
    is_as_sent = len(steps) == len(result.plan.pending) == result.plan.next_id - 1 == asked
    lines = [f"Accepted as steps 1 to {asked}." if is_as_sent and asked else notes.listing(steps)]
    lines += [
        f'Not added: "{sketch.label}" ({effect_of(sketch)}) is a change that the first plan did '
        "not cover. If the task needs it, make the call, and the user will be asked."
        for sketch in result.late
    ]
    lines += [
        f"Not added: the user took out {mention(step)}. Do not plan it again, or the turn ends."
        for step in result.brought_back
    ]
    lines += [
        f"Kept: the user set {mention(step)}. Leaving it out needs a `reason`."
        for step in result.kept
    ]
    lines += [
        f"There is no tool named {step.tool}, so {mention(step)} will fail. Redraft it."
        for step in result.plan.pending
        if not is_known(step.tool, tools)
    ]
    return "\n".join(lines)
