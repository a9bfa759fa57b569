"""The gate's last stage: whether the user is asked about a call, and what their answer means."""

from collections.abc import Callable

from anyio import to_thread
from msgspec import Struct

from zengine_lsp.config.saving import save_project_rules
from zengine_lsp.decisions.dispatcher import Advised
from zengine_lsp.decisions.seams.calls import Caution
from zengine_lsp.engine.calls.approval_cards import (
    ALLOW_IN_CHAT,
    ALLOW_IN_PROJECT,
    ALLOW_PLAN,
    DENY,
    approval_card,
    late_step_card,
    preview_of,
)
from zengine_lsp.engine.changes.naming import undo_warning
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.results import Result, item_id_of
from zengine_lsp.engine.scopes.internal_calls import Authority
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.hooks.outcome import HookOutcome
from zengine_lsp.planning.plan import Veto, mention
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import CardCall
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.workspace.changes import FileChange


class ApprovalRequest(Struct, frozen=True):
    call: PreparedCall
    is_late: bool = False
    authority: Authority | None = None
    """Present for a call that the engine makes."""
    cautions: tuple[Advised[Caution], ...] = ()
    planted: Veto | None = None
    """A removed command that stands in a file which the turn has changed."""


class CallApprovals:
    def __init__(self, turn: TurnState, veto_in_doubt: Callable[[Access], Veto | None]) -> None:
        self._veto_in_doubt = veto_in_doubt
        self._turn = turn
        self._agent = turn.agent

    def verdict(self, request: ApprovalRequest, mode: Mode | None = None) -> Verdict:
        """The rules, then a hook's override, then the features, which can only add a card."""
        verdict = self._agent.chat.permissions.judge(request.call.access, mode)
        if verdict.level == Level.DENY:
            return verdict
        is_vouched = request.authority == "configured" and self._only_lacks_a_rule(
            request.call.access
        )
        if request.authority == "user_initiated" or is_vouched:
            verdict = Verdict(Level.ALLOW, "The user set it off.")
        verdict = request.call.override or verdict
        # Front matter that was no stricter than the chat may be so since the mode has changed.
        front_matter = self._agent.hooks.front_matter
        verdict = front_matter.stricter_verdict(request.call.access, mode) or verdict
        veto = self._veto_in_doubt(request.call.access) if request.authority is None else None
        if veto := veto or request.planted:
            doubt = f"You removed {mention(veto.step)}, and this could run `{veto.step.target}`."
            verdict = max(Verdict(Level.ASK, doubt), verdict, key=lambda each: each.level)
        reasons = [reason for each in request.cautions for reason in each.advice.reasons]
        if not reasons or self._agent.chat.mode == "bypass":
            return verdict
        own = [verdict.reason] if verdict.level == Level.ASK else []
        return Verdict(Level.ASK, " ".join([*reasons, *own]), verdict.rules if own else ())

    async def consent(
        self, request: ApprovalRequest, change: FileChange | None, is_vetoed: Callable[[], bool]
    ) -> ResolveCard | Result | None:
        """The user's yes, or their no as a result. None where they need not be asked."""
        call = request.call

        def is_moot() -> bool:
            level = self.verdict(request).level
            is_settled = level == Level.DENY or (level == Level.ALLOW and not request.is_late)
            return is_settled or is_vetoed()

        if not is_moot():
            outcome = await self._agent.hooks.permission_requested(call)
            if outcome.ends_chain:
                return self._refuse_for_hook(call, outcome)
            # A hook stands in for an allow rule. What is asked for another reason stays asked.
            is_routine = self.verdict(request).lacks_only_rules and not request.is_late
            if outcome.override is not None and is_routine:
                return None
        while not is_moot():
            preview = await to_thread.run_sync(preview_of, call, change)
            warning = await undo_warning(
                self._agent.chat.files, call.access, call.context.shell.cwd
            )
            if is_moot():
                break
            verdict = self.verdict(request)
            if request.is_late:
                card = late_step_card(call, verdict, preview)
            else:
                card = approval_card(call, verdict, preview, self._auto_would_spare(request))
            item_id = self._agent.recorder.shown_id(item_id_of(call.call.id))
            about = CardCall(item_id=item_id, tool=call.tool.name, title=call.title)
            card = card.model_copy(update={"call": about})
            if warning:
                card = card.model_copy(update={"text": f"{card.text} {warning}"})
            answer = await self._agent.cards.ask(card, change, is_moot)
            if answer is not None:
                for each in request.cautions:
                    self._agent.chat.advisers.click(each.source, answer.action)
                return self._take(call, answer, verdict)
            if not self._agent.chat.options.attended:
                return self._refuse_unattended(request, verdict)
        return None

    def _refuse_for_hook(self, call: PreparedCall, outcome: HookOutcome) -> Result:
        reason = outcome.halt or outcome.block
        self._turn.refuse(f"A hook denied {call.name_for_user}: {reason}")
        if outcome.halt is not None:
            self._turn.end(endings.halted(outcome.halt))
        return Result.denied(f"A hook denied this call: {reason}", "denied by a hook")

    def _auto_would_spare(self, request: ApprovalRequest) -> bool:
        chat = self._agent.chat
        may_offer = chat.options.attended and chat.permissions.may_allow_plan
        return may_offer and self.verdict(request, "auto").level == Level.ALLOW

    def _only_lacks_a_rule(self, access: Access) -> bool:
        """What cannot be analysed is the user's own, unless it could hide from a deny rule."""
        if self._agent.chat.permissions.judge_as_user(access).level == Level.ALLOW:
            access = replace(access, unknown=None)
        return self._agent.chat.permissions.judge(access).lacks_only_rules

    def _take(
        self, call: PreparedCall, answer: ResolveCard, verdict: Verdict
    ) -> ResolveCard | Result:
        note = (answer.text or "").strip()
        if note:
            self._turn.hear(note)
        if answer.action == DENY or answer.hunks == ():
            self._turn.refuse(f"You denied {call.name_for_user}.")
            self._turn.was_refused = self._turn.was_denied = not note
            advice = f"They said: {note}" if note else "Do not retry it, or get round it."
            return Result.denied("The user denied this call.", note or "denied", advice)
        if note:
            self._turn.notes.append(f"The user allowed {call.name_for_user}, and said: {note}")
        if answer.action == ALLOW_IN_PROJECT:
            self._save(verdict.rules)
        elif answer.action == ALLOW_IN_CHAT:
            self._agent.chat.permissions.grant(verdict.rules)
        elif answer.action == ALLOW_PLAN:
            self._agent.chat.permissions.allow_plan()
            self._agent.cards.withdraw_moot()
        return answer

    def _save(self, rules: tuple[str, ...]) -> None:
        setup = self._agent.project.setup
        try:
            save_project_rules(setup.roots[0], rules, setup.folders, setup.restricted)
        except UserError as error:
            self._agent.recorder.notice(f"{error} The rule holds for this chat only.", "warning")
            self._agent.chat.permissions.grant(rules)
        else:
            self._agent.chat.reload_settings()

    def _refuse_unattended(self, request: ApprovalRequest, verdict: Verdict) -> Result:
        name = request.call.name_for_user
        if request.is_late:
            self._turn.refuse(
                f"Not in the plan: dropped {name}. Name it in the request, or pass "
                "--allow-late-steps."
            )
            why = "it is not in the plan"
        else:
            more = (
                f" To allow it, add the rule {', '.join(verdict.rules)}." if verdict.rules else ""
            )
            is_explained = request.cautions or request.call.override or not verdict.rules
            more = f" {verdict.reason}" if is_explained else more
            self._turn.refuse(f"Denied {name}: nobody was there to approve it.{more}")
            why = "it needs approval"
        text = f"Denied: {why}, and nobody is there to ask."
        return Result.denied(text, why, "Go on without it, and say so.")
