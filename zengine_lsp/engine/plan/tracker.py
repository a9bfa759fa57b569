"""Holds a turn to its plan: binds calls to steps, counts passes, and takes redrafts."""

from collections.abc import Collection, Iterable, Sequence

from zengine_lsp.context import notes
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.conversation import agent_last
from zengine_lsp.engine.record.status import model_of
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning import progress, standing
from zengine_lsp.planning.binding import (
    Binding,
    Bound,
    Late,
    Refused,
    bind,
    expects_commands,
    objection,
)
from zengine_lsp.planning.drafting import (
    Redraft,
    draft_from_calls,
    redraft,
    with_late_step,
    with_open_step,
)
from zengine_lsp.planning.fitting import is_change, kind_of
from zengine_lsp.planning.plan import Plan, StepSpec, Veto, effect_of, mention
from zengine_lsp.planning.spelling import is_known
from zengine_lsp.planning.vetoes import veto_in_doubt, with_removal_warning
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.events import PlanUpdated
from zengine_lsp.protocol.items import Incident
from zengine_lsp.protocol.plan import ANY, Step
from zengine_lsp.protocol.tools import tool_label
from zengine_lsp.store.records import PlanSaved
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.tool import ToolOutput

_MOST_REDRAFTS_AFTER_FAILURE = 3
_MOST_RETURNS_OF_A_STEP = 2
_NOT_REDRAFTED = ToolOutput("The plan was not redrafted: the turn has ended.", "not redrafted")


class PlanTracker:
    def __init__(self, turn: TurnState, plan: Plan) -> None:
        self._turn = turn
        self._lookups = turn.lookups
        self._plan = plan
        self._reflected: set[int] = set()
        self._has_new_failure = False
        self._redrafts_after_failure = 0
        self._returns = 0
        self._dropped: list[StepSpec] = []
        self._saved: object = None

    @property
    def plan(self) -> Plan:
        return self._plan

    def update(self, plan: Plan) -> None:
        """Every change to the plan goes through here, and so reaches the screen."""
        self._plan = plan
        self._turn.agent.chat.vetoes.note(self._turn.turn_id, plan)
        state = self._turn.agent.state
        steps = tuple(_labelled(with_removal_warning(step, self._lookups)) for step in plan.steps)
        if steps != state.steps:
            version = state.plan_version + (_shape(steps) != _shape(state.steps))
            self._turn.agent.recorder.record(PlanUpdated(steps=steps, version=version))
        self.save()

    def save(self) -> None:
        """Put the plan on record, unless only its progress is new: `planUpdated` holds that."""
        plan, recorder = self._plan, self._turn.agent.recorder
        document = str(path) if (path := recorder.live.paused_on) else None
        rules = plan.but(steps=(), current=None, passes=0, carried_out=frozenset())
        saved = (rules, _shape(plan.steps), len(self._turn.words), document)
        if saved != self._saved:
            self._saved = saved
            recorder.record(PlanSaved(words=tuple(self._turn.words), plan=plan, document=document))

    async def redraft(self, specs: Sequence[StepSpec], reason: str | None) -> ToolOutput:
        turn = self._turn

        def attempt() -> Redraft:
            allow_late = turn.agent.chat.options.allow_late_steps
            return redraft(self.plan, specs, reason, turn.words, self._lookups, allow_late)

        result = attempt()
        late = [standing.access_of(spec, self._lookups) for spec in result.late]
        if late and await self._draft_blind_plan(late):
            result = attempt()
        if not self._is_within_cap(result.plan):
            return _NOT_REDRAFTED
        self._redrafts_after_failure += self._has_new_failure
        self._has_new_failure = False
        if self._redrafts_after_failure > _MOST_REDRAFTS_AFTER_FAILURE:
            turn.end(endings.redrafts_spent(_MOST_REDRAFTS_AFTER_FAILURE))
            return _NOT_REDRAFTED
        self._returns += bool(result.brought_back)
        if self._returns >= _MOST_RETURNS_OF_A_STEP:
            turn.end(endings.brought_back(result.brought_back[0]))
        self._dropped += [spec for spec in result.late if not spec.is_optional]
        for step in result.overruled:
            turn.incidents.append(Incident(text=f"Your {mention(step)} was skipped: {reason}"))
        self.update(result.plan)
        summary = counted(len(self.plan.pending), "step")
        return ToolOutput(_report(result, len(specs), self._lookups.tools), summary)

    def draft_from(self, calls: Sequence[Access]) -> None:
        self.update(draft_from_calls(self.plan, calls, self._turn.words, self._lookups))

    async def bind(self, access: Access, named: int | None) -> Binding:
        """Bind a call. A late one is added to the plan here if it needs nobody's consent."""
        binding = self._bind_or_let_in(access, named)
        if isinstance(binding, Late) and await self._draft_blind_plan(binding.parts):
            binding = self._bind_or_let_in(access, named)
        return binding

    def objection(self, access: Access) -> Refused | None:
        return objection(self.plan, access, self._lookups)

    def has_lost_its_step(self, access: Access) -> bool:
        """Whether the user has changed the step of a call since it was bound."""
        return isinstance(bind(self.plan, access, None, self._lookups), Late)

    def veto_in_doubt(self, access: Access) -> Veto | None:
        return veto_in_doubt(self.plan, access, self._lookups)

    def bind_as_planned(self, access: Access, named: int | None) -> Bound:
        binding = bind(self.plan, access, named, self._lookups)
        return binding if isinstance(binding, Bound) else Bound()

    def add_step_for(self, access: Access, whole_kind: bool = False) -> Bound:
        step_id = self.plan.next_id
        self.update(with_late_step(self.plan, access, self._lookups, whole_kind))
        return Bound((step_id,))

    def moves_on(self, binding: Binding) -> bool:
        return isinstance(binding, Bound) and binding.steps not in ((), (self.plan.current,))

    def enter(self, binding: Bound) -> None:
        """Move to a call's steps, or end the turn if no pass is left."""
        plan = self.plan
        for step_id in binding.steps:
            plan = progress.enter(plan, step_id, self._lookups)
        if self._is_within_cap(plan):
            self.update(plan)

    def settle(self, binding: Bound, access: Access, failure: str | None) -> None:
        plan = self.plan
        for step_id in binding.steps:
            if failure is None:
                plan = progress.succeed(plan, step_id, access, self._lookups)
            else:
                plan = progress.fail(plan, step_id, failure)
                self._has_new_failure |= step_id not in plan.carried_out
        self.update(plan)
        self.credit_changes()

    def credit_changes(self) -> None:
        changed, self._turn.uncredited = self._turn.uncredited, []
        if changed:
            self.update(progress.credit_changes(self.plan, changed, self._lookups))

    def reflect(self) -> None:
        """Tell the model of each step that has newly failed."""
        self.update(progress.fail_unknown_tools(self.plan, self._lookups))
        for step in self.plan.steps:
            if step.status == "failed" and step.id not in self._reflected:
                self._reflected.add(step.id)
                self._has_new_failure = True
                is_tool = is_known(step.tool, self._lookups.tools)
                note = notes.reflection(step) if is_tool else notes.unknown_tool(step)
                self._turn.notes.append(note)

    def incidents(self, list_pending: bool) -> list[Incident]:
        done, lookups = self._turn.done, self._lookups
        found = [
            Incident(
                text=f'Dropped the step "{spec.label}" ({effect_of(spec)}): it was added after '
                "files had been read, and nothing planned before that covers it.",
                kind="refused",
            )
            for spec in self._dropped
            if not any(progress.serves(each, spec.step(0, "model"), lookups) for each in done)
        ]
        for step in self.plan.steps:
            if step.status == "failed":
                is_tool = is_known(step.tool, self._lookups.tools)
                text = f'Step {step.id} "{step.label}" failed. {step.note}'
                found.append(Incident(text=text, kind="error" if is_tool else "refused"))
        owed = self.plan.owed if list_pending else ()
        left = [step for step in owed if not progress.was_served(self.plan, step, done, lookups)]
        # Another call of the step's tool may have done its work under other words.
        kinds = {kind_of(access.tool) for access in done if access.effect == "change"}
        unmatched = [step for step in left if is_change(step) and kind_of(step.tool) in kinds]
        not_run = [step for step in left if step not in unmatched]
        for heading, steps in (("Not run:", not_run), ("No call matched", unmatched)):
            if steps:
                text = f"{heading} {', '.join(map(mention, steps))}."
                found.append(Incident(text=text, kind="unfinished"))
        return found

    def _bind_or_let_in(self, access: Access, named: int | None) -> Binding:
        turn, lookups = self._turn, self._lookups
        binding = bind(self.plan, access, named, lookups)
        if not isinstance(binding, Late):
            return binding
        kinds = [standing.open_kind_for(self.plan, part, turn.words) for part in binding.parts]
        if all(kinds):
            for kind in dict.fromkeys(filter(None, kinds)):
                self.update(with_open_step(self.plan, kind))
            return bind(self.plan, access, named, lookups)
        has_standing = all(
            kind or standing.call_has_standing(self.plan, part, turn.words, lookups)
            for kind, part in zip(kinds, binding.parts, strict=True)
        )
        is_expected = access.tool == "Bash" and expects_commands(self.plan)
        is_allowed = is_expected and turn.agent.chat.permissions.is_allowed_by_rule(access)
        if has_standing or is_allowed or turn.agent.chat.options.allow_late_steps:
            return self.add_step_for(access)
        return binding

    async def _draft_blind_plan(self, late: Iterable[Access | None]) -> bool:
        """Whether it was drafted now. That happens once a turn at most."""
        from zengine_lsp.engine.plan.blind_plan import draft_blind_plan

        turn, agent = self._turn, self._turn.agent
        if not standing.blind_plan_could_help(self.plan, late, turn.words, self._lookups):
            return False
        agent.recorder.set_activity("Planning")
        connection = await agent.connect()
        specs = await draft_blind_plan(
            agent.recorder,
            connection,
            model_of(agent.state, agent.recorder.live, connection),
            turn.words,
            agent_last(agent.state, before_turn=turn.turn_id),
            self._lookups.tools,
        )
        self.update(self.plan.but(foreseen=standing.kinds_in(specs, self._lookups)))
        return True

    def _is_within_cap(self, plan: Plan) -> bool:
        """If it is not, the turn ends."""
        agent = self._turn.agent
        limit = agent.chat.options.max_iterations or agent.settings.runtime.max_iterations
        if plan.passes > limit:
            self._turn.end(endings.pass_cap(limit))
        return plan.passes <= limit


def _labelled(step: Step) -> Step:
    label = "any tool" if step.tool == ANY else tool_label(step.tool)
    return step.model_copy(update={"tool_label": None if label == step.tool else label})


def _shape(steps: Sequence[Step]) -> list[tuple[int, str, str, bool]]:
    """A plan without its progress, which must not make a user's edit stale."""
    return [(step.id, step.label, effect_of(step), step.status == "removed") for step in steps]


def _report(result: Redraft, asked: int, tools: Collection[str]) -> str:
    steps = result.plan.steps
    is_as_sent = len(steps) == len(result.plan.pending) == result.plan.next_id - 1 == asked
    lines = [f"Accepted as steps 1 to {asked}." if is_as_sent and asked else notes.listing(steps)]
    lines += [
        f'Not added: "{spec.label}" ({effect_of(spec)}) is a change that the first plan did '
        "not cover. If the task needs it, make the call, and the user will be asked."
        for spec in result.late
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
        for step in result.plan.owed
        if not is_known(step.tool, tools)
    ]
    return "\n".join(lines)
