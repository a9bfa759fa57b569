"""The one gate. A call that hooks have let by meets the plan, the rules, features and the user."""

from msgspec import Struct

from zengine_lsp.engine.advice.calls import cautions_about
from zengine_lsp.engine.calls.approval import ApprovalRequest, CallApprovals
from zengine_lsp.engine.calls.approval_cards import ALLOW_KIND
from zengine_lsp.engine.calls.disputes import Disputes
from zengine_lsp.engine.calls.steps import REWORDED, STEERED, Steps
from zengine_lsp.engine.changes.naming import undo_warning
from zengine_lsp.engine.plan.limits import PlanLimits
from zengine_lsp.engine.plan.planted import planted_veto
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.internal_calls import Authority
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.engine.secrets.edits import propose_keeping_secrets
from zengine_lsp.planning.binding import Bound, Late, Refused
from zengine_lsp.policy.verdict import Level
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.items import Incident
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.tool import Reviewed, ToolError
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError


class Admission(Struct, frozen=True):
    binding: Bound
    refusal: Result | None = None
    """Present when the call must not run."""
    reviewed: Reviewed | None = None
    opens_kind: bool = False
    """The user added a step for every change of this call's kind."""
    sandbox: Sandbox | None = None
    """The sandbox that the verdict relied on. The call runs in it even if the mode changes."""


_NOT_REACHED = Result("cancelled", "The turn ended before this call. It did not run.", "not run")


class Gate:
    def __init__(self, turn: TurnState, limits: PlanLimits, steps: Steps | None) -> None:
        """A subagent has no `steps`."""
        self._turn = turn
        self._agent = turn.agent
        self._limits = limits
        self._steps = steps
        self._approvals = CallApprovals(turn, limits.veto_in_doubt)
        self._disputes = Disputes(turn)

    async def admit(self, call: PreparedCall) -> Admission:
        """Judge one of the model's calls. This may wait for the user."""
        if call.tool.name == "Plan":
            return Admission(Bound())
        binding = await self._steps.place(call) if self._steps else Bound()
        if isinstance(binding, Refused):
            return Admission(Bound(), self._refuse_for_plan(binding))
        if self._turn.ending is not None:
            return Admission(Bound(), _NOT_REACHED)
        bound = binding if isinstance(binding, Bound) else Bound()
        admission = await self._clear(ApprovalRequest(call, isinstance(binding, Late)), bound)
        if admission.refusal is not None:
            return admission
        if self._steps and isinstance(binding, Late):
            added = self._steps.tracker.add_step_for(call.access, admission.opens_kind)
            admission = replace(admission, binding=added)
            self._steps.tracker.enter(added)
        return admission if self._turn.ending is None else Admission(Bound(), _NOT_REACHED)

    async def admit_internal(self, call: PreparedCall, authority: Authority) -> Admission:
        """Judge a call of the engine's own. It needs no step, but a removed step still bars it."""
        return await self._clear(ApprovalRequest(call, authority=authority), Bound())

    async def _clear(self, request: ApprovalRequest, bound: Bound) -> Admission:
        call, by_engine = request.call, request.authority is not None
        if (refusal := self._forbidden(call, bound)) is not None:
            return Admission(bound, refusal)

        def is_moot() -> bool:
            return self._is_overtaken(request) or self._objection(call.access, bound) is not None

        try:
            change = await self._propose(call)
            if change is not None and self._disputes.is_possible(change.path):
                if (refusal := await self._disputes.settle(change.path, is_moot)) is not None:
                    return Admission(bound, refusal)
                change = await self._propose(call)
        except (ToolError, WorkspaceError) as error:
            return Admission(bound, Result.error(str(error)))
        chat = self._agent.chat
        if chat.mode != "bypass" and await undo_warning(
            chat.files, call.access, call.context.shell.cwd
        ):
            call = replace(call, access=replace(call.access, is_beyond_rewind=True))
            request = replace(request, call=call)
        if request.authority != "user_initiated":
            planted = await planted_veto(self._turn, self._limits.plan, call.access)
            request = replace(request, planted=planted)
        verdict = self._approvals.verdict(request)
        if request.authority == "only_if_allowed" and verdict.level != Level.ALLOW:
            return Admission(bound, Result.denied(verdict.reason, "not allowed"))
        if request.authority != "user_initiated":
            is_allowed = verdict.level == Level.ALLOW and not request.is_late
            cautions = await cautions_about(self._turn, call, is_allowed, by_engine)
            request = replace(request, cautions=tuple(cautions))
        answer = await self._approvals.consent(request, change, is_moot)
        if isinstance(answer, Result):
            return Admission(bound, answer)
        if answer is None and self._is_overtaken(request):
            self._turn.has_given_way = True
            return Admission(bound, self._refuse_for_plan(STEERED))
        if self._steps and self._steps.editor.is_paused:
            # The user opened the plan while the card waited, and what they do to it comes first.
            await self._steps.editor.boundary(before_pass=False)
            if answer is None:
                return await self._clear(request, bound)
        return await self._admission(call, bound, change, answer)

    def _is_overtaken(self, request: ApprovalRequest) -> bool:
        """New words of the user come before any change, and before any question to them."""
        if not self._turn.holds_up_steering or request.authority is not None:
            return False
        is_change = request.call.access.effect == "change"
        return is_change or self._approvals.verdict(request).level == Level.ASK

    async def _admission(
        self,
        call: PreparedCall,
        bound: Bound,
        change: FileChange | None,
        answer: ResolveCard | None,
    ) -> Admission:
        # Before any wait, so that it is the sandbox of the mode that let the call in.
        sandbox = self._sandbox_of(call.access, answer is not None)
        # The plan, the mode or a link may have changed while the user was being asked.
        if (refusal := self._forbidden(await call.again(), bound)) is not None:
            return Admission(bound, refusal)
        hunks = frozenset(answer.hunks) if answer and answer.hunks is not None else None
        opens_kind = answer is not None and answer.action == ALLOW_KIND
        reviewed = Reviewed(change, hunks) if change else None
        return Admission(bound, None, reviewed, opens_kind, sandbox)

    def _sandbox_of(self, access: Access, is_approved: bool) -> Sandbox | None:
        chat, mode = self._agent.chat, self._agent.chat.mode
        if chat.settings.sandbox.enabled and not is_approved:
            # Only the user's yes lets Auto take a command out of a sandbox that they turned on.
            mode = "default"
        elif mode == "bypass" and self._agent.hooks.front_matter.sets_mode("auto"):
            mode = "auto"
        return chat.permissions.sandbox_of(access, mode)

    def _objection(self, access: Access, bound: Bound) -> Refused | None:
        """Why the plan refuses a call, if it does. The user may have just edited the plan."""
        if (refused := self._limits.objection(access)) is not None:
            return refused
        if self._steps and bound.steps and self._steps.tracker.has_lost_its_step(access):
            return Refused(
                "Not run: the user has changed this call's step. Follow the plan as it is.",
                for_user="Not run, as you changed its step.",
            )
        if (
            self._steps
            and access.effect == "change"
            and self._steps.editor.reworded & {*bound.steps}
        ):
            return REWORDED
        return None

    def _forbidden(self, call: PreparedCall, bound: Bound) -> Result | None:
        """A refusal that neither a hook nor an answer on a card can lift."""
        if (refused := self._objection(call.access, bound)) is not None:
            return self._refuse_for_plan(refused)
        verdict = self._agent.chat.permissions.judge(call.access)
        if verdict.level != Level.DENY:
            return None
        self._turn.refuse(f"Refused {call.name_for_user}: {verdict.reason}")
        return Result.denied(f"Refused: {verdict.reason}", "refused by a rule")

    async def _propose(self, call: PreparedCall) -> FileChange | None:
        screening = self._agent.chat.screening
        screening.known.watch(use.real for use in (*call.access.reads, *call.access.writes))
        return await propose_keeping_secrets(call, screening.ledger, self._agent.recorder.keys)

    def _refuse_for_plan(self, refused: Refused) -> Result:
        if refused.incident is None:
            return Result.held(refused.reason, refused.for_user)
        self._turn.incidents.append(Incident(text=refused.incident, kind="refused"))
        return Result("denied", refused.reason, "not in your plan", refused.incident)
