"""The one gate. A call with valid arguments meets the plan, then the rules, then the user."""

from dataclasses import dataclass

from anyio import to_thread

from zengine_lsp.config.saving import save_project_rules
from zengine_lsp.engine import approvals
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.keys import PLACEHOLDER
from zengine_lsp.engine.results import Result
from zengine_lsp.engine.review import Review
from zengine_lsp.engine.toolbox import Prepared
from zengine_lsp.engine.wording import shortened
from zengine_lsp.planning.binding import Binding, Bound, Late, Refused, objection
from zengine_lsp.planning.fitting import fits
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.items import Incident
from zengine_lsp.tools.tool import Reviewed, ToolError
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError


@dataclass(frozen=True)
class Admission:
    binding: Bound
    refusal: Result | None = None
    """Present when the call must not run."""
    reviewed: Reviewed | None = None


_NOT_REACHED = Result("cancelled", "The turn ended before this call. It did not run.", "not run")


_STEERED = Refused("Not run: the user has just sent a message, which follows.")


class Gate:
    def __init__(self, course: Course, executor: Executor, review: Review) -> None:
        self._course = course
        self._desk = course.desk
        self._executor = executor
        self._review = review

    async def admit(self, call: Prepared) -> Admission:
        if call.tool.name == "Plan":
            return Admission(Bound())
        binding = await self._place(call)
        if isinstance(binding, Refused):
            return Admission(Bound(), self._refuse_for_plan(binding))
        if isinstance(binding, Bound):
            self._executor.enter(binding)
        steps = binding if isinstance(binding, Bound) else Bound()
        if self._course.ending is not None:
            return Admission(Bound(), _NOT_REACHED)
        if (refusal := self._forbidden(call, steps)) is not None:
            return Admission(steps, refusal)
        try:
            change = await self._propose(call)
        except (ToolError, WorkspaceError) as error:
            return Admission(steps, Result.error(str(error)))

        answer = await self._consent(call, binding, change)
        if isinstance(answer, Result):
            return Admission(steps, answer)
        if answer is None and call.access.effect == "change" and self._desk.state.queue:
            return Admission(steps, self._refuse_for_plan(_STEERED))
        # The plan, the mode or a link may have changed while the user was being asked.
        if (refusal := self._forbidden(call.again(), steps)) is not None:
            return Admission(steps, refusal)
        if isinstance(binding, Late):
            steps = self._executor.add_step_for(call.access)
            self._executor.enter(steps)
        if self._course.ending is not None:
            return Admission(Bound(), _NOT_REACHED)
        hunks = frozenset(answer.hunks) if answer and answer.hunks is not None else None
        return Admission(steps, reviewed=Reviewed(change, hunks) if change else None)

    async def _place(self, call: Prepared) -> Binding:
        """Bind the call, with a stop at the boundary if it begins a pass."""
        binding = self._bind(call)
        before_pass = self._executor.is_pass(binding)
        if self._review.is_due(before_pass):
            await self._review.boundary(before_pass)
            binding = self._bind(call)
        return binding

    def _bind(self, call: Prepared) -> Binding:
        is_change = call.access.effect == "change"
        if is_change and self._desk.state.queue:
            return _STEERED
        if is_change and self._executor.plan.stage == "drafting":
            return Refused("Not run: call Plan first, with the steps of the approved proposal.")
        if self._desk.judge(call.access).level == Level.DENY:
            # It adds no step to the plan, but may fail one that is there.
            return self._executor.bind_as_planned(call.access, call.named_step)
        binding = self._executor.bind(call.access, call.named_step)
        if is_change and isinstance(binding, Bound) and self._review.reworded & {*binding.steps}:
            return Refused(
                "Not run: the user reworded this step after you wrote the call. Make the call "
                "that the new wording asks for, even if it is the same."
            )
        return binding

    def _forbidden(self, call: Prepared, steps: Bound) -> Result | None:
        """A refusal that no answer on a card can lift."""
        if (refused := self._plan_objection(call, steps)) is not None:
            return self._refuse_for_plan(refused)
        verdict = self._desk.judge(call.access)
        if verdict.level != Level.DENY:
            return None
        self._disclose(f"Refused {_named(call)}: {verdict.reason}")
        return Result.denied(f"Refused: {verdict.reason}", "refused by a rule")

    def _plan_objection(self, call: Prepared, steps: Bound) -> Refused | None:
        plan, ground = self._executor.plan, self._course.ground
        if (refused := objection(plan, call.access, ground)) is not None:
            return refused
        if call.access.effect == "read" or len(steps.steps) != 1:
            return None
        if any(fits(step, call.access, ground) for step in plan.live):
            return None
        return Refused("Not run: the user has changed this call's step. Follow the plan as it is.")

    async def _propose(self, call: Prepared) -> FileChange | None:
        change = await call.tool.propose(call.arguments, call.context)
        if change and change.after.count(PLACEHOLDER) > (change.before or "").count(PLACEHOLDER):
            raise ToolError(
                f"{PLACEHOLDER} stands for a key that you were not shown. Writing it would destroy "
                "the key. Use Edit, and leave that line out."
            )
        return change

    async def _consent(
        self, call: Prepared, binding: Bound | Late, change: FileChange | None
    ) -> ResolveCard | Result | None:
        """The user's yes, or their no as a result. None where they need not be asked."""
        is_late = isinstance(binding, Late)
        steps = binding if isinstance(binding, Bound) else Bound()

        def is_moot() -> bool:
            level = self._desk.judge(call.access).level
            is_settled = level == Level.DENY or (level == Level.ALLOW and not is_late)
            return is_settled or self._plan_objection(call, steps) is not None

        while not is_moot():
            preview = await to_thread.run_sync(approvals.preview_of, call, change)
            if is_moot():
                break
            verdict = self._desk.judge(call.access)
            build = approvals.late_step_card if is_late else approvals.approval_card
            answer = await self._desk.broker.ask(build(call, verdict, preview), change, is_moot)
            if answer is not None:
                return self._take(call, answer, verdict)
            if not self._desk.host.attended:
                return self._refuse_unattended(call, verdict, is_late)
        return None

    def _take(self, call: Prepared, answer: ResolveCard, verdict: Verdict) -> ResolveCard | Result:
        note = (answer.text or "").strip()
        if note:
            self._course.hear(note)
        if answer.action == approvals.DENY or answer.hunks == ():
            self._disclose(f"You denied {_named(call)}.")
            self._course.was_refused = not note
            advice = f"They said: {note}" if note else "Do not retry it, or get round it."
            return Result.denied(f"The user denied this call. {advice}", note or "denied")
        if note:
            self._course.notes.append(f"The user allowed {_named(call)}, and said: {note}")
        if answer.action == approvals.ALLOW_IN_PROJECT:
            self._save(verdict.rules)
        elif answer.action == approvals.ALLOW_IN_CHAT:
            self._desk.grant(verdict.rules)
        return answer

    def _save(self, rules: tuple[str, ...]) -> None:
        host = self._desk.host
        try:
            save_project_rules(host.workspace.root, rules, host.folders, host.restricted)
        except UserError as error:
            self._desk.recorder.notice(f"{error} The rule holds for this chat only.", "warning")
            self._desk.grant(rules)
        else:
            self._desk.reload_rules()

    def _refuse_unattended(self, call: Prepared, verdict: Verdict, is_late: bool) -> Result:
        if is_late:
            self._disclose(
                f"Not in the plan: dropped {_named(call)}. Name it in the request, or pass "
                "--allow-late-steps."
            )
            why = "it is not in the plan"
        else:
            rules = (
                f" To allow it, add the rule {', '.join(verdict.rules)}." if verdict.rules else ""
            )
            self._disclose(f"Denied {_named(call)}: nobody was there to approve it.{rules}")
            why = "it needs approval"
        text = f"Denied: {why}, and nobody is there to ask. Go on without it, and say so."
        return Result.denied(text, why)

    def _refuse_for_plan(self, refused: Refused) -> Result:
        if refused.incident is None:
            return Result.held(refused.reason)
        self._course.incidents.append(Incident(text=refused.incident, kind="refused"))
        return Result.denied(refused.reason, "vetoed")

    def _disclose(self, text: str) -> None:
        self._course.was_refused = True
        self._course.incidents.append(Incident(text=text, kind="refused"))


def _named(call: Prepared) -> str:
    return shortened(approvals.describe(call), 160)
