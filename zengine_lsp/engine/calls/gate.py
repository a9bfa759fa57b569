"""The one gate. A call that hooks have let by meets the plan, the rules, features and the user."""

from dataclasses import dataclass, replace

from zengine_lsp.engine.advice.calls import cautions_about
from zengine_lsp.engine.calls.approval import ALLOW_KIND, ApprovalRequest, Approvals
from zengine_lsp.engine.plan.editing import PlanEditor
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.internal_calls import Authority
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.engine.secrets.edits import propose_keeping_secrets
from zengine_lsp.planning.binding import Binding, Bound, Late, Refused
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.items import Incident
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.tool import Reviewed, ToolError
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError


@dataclass(frozen=True)
class Admission:
    binding: Bound
    refusal: Result | None = None
    """Present when the call must not run."""
    reviewed: Reviewed | None = None
    opens_kind: bool = False
    """The user added a step for every change of this call's kind."""


_NOT_REACHED = Result("cancelled", "The turn ended before this call. It did not run.", "not run")
_STEERED = Refused("Not run: the user has just sent a message, which follows.")


class Gate:
    def __init__(self, course: TurnState, executor: PlanTracker, review: PlanEditor) -> None:
        self._course = course
        self._desk = course.desk
        self._executor = executor
        self._review = review
        self._asking = Approvals(course, executor.veto_in_doubt)

    async def admit(self, call: PreparedCall) -> Admission:
        if call.tool.name == "Plan":
            return Admission(Bound())
        binding = await self._place(call)
        if isinstance(binding, Refused):
            return Admission(Bound(), self._refuse_for_plan(binding))
        if isinstance(binding, Bound):
            self._executor.enter(binding)
        if self._course.ending is not None:
            return Admission(Bound(), _NOT_REACHED)
        steps = binding if isinstance(binding, Bound) else Bound()
        admission = await self._clear(ApprovalRequest(call, isinstance(binding, Late)), steps)
        if admission.refusal is not None:
            return admission
        if isinstance(binding, Late):
            added = self._executor.add_step_for(call.access, admission.opens_kind)
            admission = replace(admission, binding=added)
            self._executor.enter(added)
        return admission if self._course.ending is None else Admission(Bound(), _NOT_REACHED)

    async def admit_errand(self, call: PreparedCall, consent: Authority) -> Admission:
        """It needs no step, but what the user has revoked stays revoked."""
        return await self._clear(ApprovalRequest(call, consent=consent), Bound())

    async def _clear(self, request: ApprovalRequest, steps: Bound) -> Admission:
        call, by_engine = request.call, request.consent is not None
        if (refusal := self._forbidden(call, steps)) is not None:
            return Admission(steps, refusal)
        try:
            change = await self._propose(call)
        except (ToolError, WorkspaceError) as error:
            return Admission(steps, Result.error(str(error)))
        verdict = self._asking.verdict(request)
        if request.consent == "ruled" and verdict.level != Level.ALLOW:
            return Admission(steps, Result.denied(verdict.reason, "not allowed"))
        if request.consent != "given":
            is_allowed = verdict.level == Level.ALLOW and not request.is_late
            cautions = await cautions_about(self._course, call, is_allowed, by_engine)
            request = replace(request, cautions=tuple(cautions))
        answer = await self._asking.consent(
            request, change, lambda: self._executor.objection(call.access, steps) is not None
        )
        if isinstance(answer, Result):
            return Admission(steps, answer)
        is_overtaken = call.access.effect == "change" and self._desk.state.queue
        if answer is None and is_overtaken and not by_engine:
            return Admission(steps, self._refuse_for_plan(_STEERED))
        # The plan, the mode or a link may have changed while the user was being asked.
        if (refusal := self._forbidden(call.again(), steps)) is not None:
            return Admission(steps, refusal)
        hunks = frozenset(answer.hunks) if answer and answer.hunks is not None else None
        opens_kind = answer is not None and answer.action == ALLOW_KIND
        return Admission(steps, None, Reviewed(change, hunks) if change else None, opens_kind)

    async def _place(self, call: PreparedCall) -> Binding:
        """Bind the call, with a stop at the boundary if it moves the plan to another step."""
        binding = await self._bind(call)
        before_pass = self._executor.moves_on(binding)
        if self._review.is_due(before_pass):
            await self._review.boundary(before_pass)
            binding = await self._bind(call)
        return binding

    async def _bind(self, call: PreparedCall) -> Binding:
        is_change = call.access.effect == "change"
        if is_change and self._desk.state.queue:
            return _STEERED
        if is_change and self._executor.plan.stage == "drafting":
            return Refused("Not run: call Plan first, with the steps of the approved proposal.")
        if self._desk.judge(call.access).level == Level.DENY:
            # It adds no step to the plan, but may fail one that is there.
            return self._executor.bind_as_planned(call.access, call.named_step)
        binding = await self._executor.bind(call.access, call.named_step)
        if is_change and isinstance(binding, Bound) and self._review.reworded & {*binding.steps}:
            return Refused(
                "Not run: the user reworded this step after you wrote the call. Make the call "
                "that the new wording asks for, even if it is the same."
            )
        return binding

    def _forbidden(self, call: PreparedCall, steps: Bound) -> Result | None:
        """A refusal that neither a hook nor an answer on a card can lift."""
        if (refused := self._executor.objection(call.access, steps)) is not None:
            return self._refuse_for_plan(refused)
        verdict = self._desk.judge(call.access)
        if verdict.level != Level.DENY:
            return None
        self._course.refuse(f"Refused {call.name_for_user}: {verdict.reason}")
        return Result.denied(f"Refused: {verdict.reason}", "refused by a rule")

    async def _propose(self, call: PreparedCall) -> FileChange | None:
        screening = self._desk.screening
        screening.known.watch(use.real for use in (*call.access.reads, *call.access.writes))
        return await propose_keeping_secrets(
            call, screening.ledger, self._desk.recorder.keys.values
        )

    def _refuse_for_plan(self, refused: Refused) -> Result:
        if refused.incident is None:
            return Result.held(refused.reason)
        self._course.incidents.append(Incident(text=refused.incident, kind="refused"))
        return Result.denied(refused.reason, "vetoed")
