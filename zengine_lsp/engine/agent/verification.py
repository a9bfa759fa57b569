"""A turn's verification: which checks run by themselves, when the model goes back, the badge."""

from collections.abc import Sequence
from dataclasses import replace

from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.decisions.seams.checks import (
    CHECK_SELECT,
    COMPLETION,
    CheckCandidate,
    CheckChoice,
    FinalAnswer,
)
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.items import Incident
from zengine_lsp.text.wording import counted
from zengine_lsp.verify import selection, wording
from zengine_lsp.verify.badge import Evidence, Judgement, judge, standing_failures
from zengine_lsp.verify.checks import PROVING_KINDS, Check

MOST_SENDINGS_BACK = 3

_MOST_TOLD_CHARACTERS = 12_000
_UNTRUSTED = "Checks do not run by themselves in a project that is not trusted. Use /trust."


class Verifier:
    def __init__(self, turn: TurnState, call_tool: InternalCall) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._call_tool = call_tool
        self._runs = turn.agent.chat.checks
        self.verdict: Judgement | None = None
        """Present once the turn is settled."""
        self._claim: str | None = None
        self._sendings = 0
        self._claimed_at = 0
        """A claim lapses when another call begins."""
        self._sent_back_at: int | None = None
        """How many changes had begun when the model was last sent back."""
        self._refused: set[str] = set()

    async def at_stop(self, text: str) -> bool:
        """The model has stopped, with this message. True if a note sends it back to work."""
        settings = self._agent.settings.verification
        self._claim = None
        if settings.mode == "off" or not (evidence := await self._runs.evidence()).has_changed:
            return False
        may_run = settings.mode != "report" and self._agent.chat.mode != "plan"
        if may_run and not self._agent.chat.setup.configuration.trusted:
            self._agent.recorder.warn_once(_UNTRUSTED)
            may_run = False
        has_acted = self._sent_back_at != self._runs.changes_begun
        checks = selection.matching(evidence.checks, settings.auto_checks) if may_run else []
        if may_run:
            evidence = await self._run(await self._narrowed(checks, evidence), evidence)
        if judge(evidence).badge == "unverified":
            self._claim, self._claimed_at = await self._find_claim(text), self._runs.calls_begun
        if self._claim is not None and may_run and not checks:
            proving = selection.matching(evidence.checks, PROVING_KINDS)
            evidence = await self._run(proving, evidence)
        if not may_run or self._turn.ending is not None:
            return False
        # Messages that came meanwhile go first. The checks speak at the next stop.
        return bool(self._agent.state.queue) or self._send_back(evidence, has_acted)

    async def settle(self) -> None:
        judgement = judge(await self._runs.evidence())
        stands = judgement.badge == "unverified" and self._claimed_at == self._runs.calls_begun
        self.verdict = replace(judgement, claim=self._claim if stands else None)

    async def _run(self, checks: Sequence[Check], evidence: Evidence) -> Evidence:
        """Run these, and those that last failed, unless they have run on the files as they are."""
        failed = {name for run in standing_failures(evidence.runs) for name in run.checks}
        again = [check for check in evidence.checks if check.id in failed and check not in checks]
        settled = {run.name for run in evidence.current if run.flaw is None}
        due = [check for check in (*checks, *again) if check.id not in settled | self._refused]
        for check in due:
            if self._turn.ending is not None or self._agent.state.queue:
                break
            result = await self._call_tool(
                "Verify", {"action": "run", "id": check.id}, "configured"
            )
            if result.status == "error":
                self._turn.incidents.append(Incident(text=result.for_model, kind="error"))
            if result.status != "ok" and not result.is_held:
                self._refused.add(check.id)
        return await self._runs.evidence() if due else evidence

    def _send_back(self, evidence: Evidence, has_acted: bool) -> bool:
        judgement = judge(evidence)
        is_strict = self._agent.settings.verification.mode == "strict"
        if judgement.badge != "failed" and not (is_strict and judgement.badge == "unverified"):
            return False
        # The model cannot save a buffer or supply a check, and must not get round the user's no.
        usable = [each for each in evidence.checks if each.id not in self._refused]
        is_hopeless = bool(evidence.unsaved) or not any(each.can_prove for each in usable)
        # A rule's no to some other call is no reason to keep a failure from it.
        turn, has_failed = self._turn, judgement.badge == "failed"
        is_blocked = turn.was_denied if has_failed else turn.was_refused or is_hopeless
        if is_blocked or self._sendings == MOST_SENDINGS_BACK or not (has_acted or is_strict):
            self._give_up(judgement)
            return False
        self._sendings += 1
        self._sent_back_at = self._runs.changes_begun
        self._turn.notes.append(self._note(judgement, evidence))
        self._agent.recorder.notice(
            f"{judgement.reason} Sent back to the agent ({self._sendings} of {MOST_SENDINGS_BACK})."
        )
        return True

    def _note(self, judgement: Judgement, evidence: Evidence) -> str:
        failed = standing_failures(evidence.runs)
        if not failed:
            return wording.not_verified(judgement.reason)
        room = _MOST_TOLD_CHARACTERS // len(failed)
        outputs = [middle_cut(self._runs.output_of(run), room) for run in failed]
        return wording.sent_back(list(zip(failed, outputs, strict=True)))

    def _give_up(self, judgement: Judgement) -> None:
        tries = f" The agent was sent back {counted(self._sendings, 'time')}."
        text = f"Not verified. {judgement.reason}{tries if self._sendings else ''}"
        self._turn.incidents.append(Incident(text=text, kind="unfinished"))

    async def _narrowed(self, checks: list[Check], evidence: Evidence) -> list[Check]:
        agent = self._agent
        doubtful = selection.questionable(checks, evidence.changed, agent.workspace.root)
        if not doubtful or not evidence.is_change_known:
            return checks

        def view() -> CheckChoice:
            display = agent.workspace.display
            candidates = [
                CheckCandidate(each.id, f"{each.kind}: {each.command} (in {display(each.folder)})")
                for each in doubtful
            ]
            return CheckChoice(tuple(candidates), tuple(map(display, evidence.changed)))

        advised = await agent.chat.advisers.consult(CHECK_SELECT, view)
        named = {name for each in advised for name in each.advice.checks}
        skipped = [each.id for each in doubtful if each.id in named]
        is_strict = agent.settings.verification.mode == "strict"
        kept = selection.without(checks, skipped, must_prove=is_strict)
        if left_out := [check.id for check in checks if check not in kept]:
            agent.recorder.notice(f"Skipped {', '.join(left_out)}, as not affected by the changes.")
        return kept

    async def _find_claim(self, text: str) -> str | None:
        if not text.strip():
            return None
        commands = tuple(self._runs.commands)
        advised = await self._agent.chat.advisers.consult(
            COMPLETION, lambda: FinalAnswer(text, commands)
        )
        return advised[0].advice.why if advised else None
