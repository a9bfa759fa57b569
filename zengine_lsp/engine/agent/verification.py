"""A turn's verification: which checks run by themselves, when the model goes back, the badge."""

from collections.abc import Sequence

from anyio import to_thread

from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.decisions.seams.checks import (
    CHECK_SELECT,
    COMPLETION,
    CheckCandidate,
    CheckChoice,
    FinalAnswer,
)
from zengine_lsp.engine.agent.openings import Recheck
from zengine_lsp.engine.agent.proving import prove
from zengine_lsp.engine.agent.receipt_checks import Settlement
from zengine_lsp.engine.checks.following import digests_of
from zengine_lsp.engine.scopes.internal_calls import Authority, InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.items import Incident
from zengine_lsp.store.check_records import ChangeJudged
from zengine_lsp.text.wording import counted
from zengine_lsp.verify import selection, wording
from zengine_lsp.verify.badge import Evidence, Judgement, judge
from zengine_lsp.verify.checks import PROVING_KINDS, Check
from zengine_lsp.verify.ownership import is_test_file
from zengine_lsp.verify.proof.proving import Proof

MOST_SENDINGS_BACK = 3

_MOST_TOLD_CHARACTERS = 12_000
_UNTRUSTED = "Checks do not run by themselves in a project that is not trusted. Use /trust."


class Verifier:
    def __init__(self, turn: TurnState, call_tool: InternalCall) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._call_tool = call_tool
        self._runs = turn.agent.chat.checks
        self.settlement: Settlement | None = None
        """Present once the turn is settled."""
        self._claim: str | None = None
        self._sendings = 0
        self._claimed_at = 0
        """A claim lapses when another call begins."""
        self._sent_back_at: int | None = None
        """How many changes had begun when the model was last sent back."""
        self._refused: set[str] = set()
        self._proof: tuple[Proof, str | None] | None = None
        """With the fingerprint of the files that it is about."""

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
        if _has_nothing_to_show(evidence):
            self._claim, self._claimed_at = await self._find_claim(text), self._runs.calls_begun
        if self._claim is not None and may_run and not checks:
            proving = selection.matching(evidence.checks, PROVING_KINDS)
            evidence = await self._run(proving, evidence)
        if not may_run or self._turn.ending is not None:
            return False
        if self._is_due_for_proof(evidence):
            await self._prove(evidence, "configured")
        # Messages that came meanwhile go first. The checks speak at the next stop.
        return bool(self._agent.recorder.steering) or self._send_back(evidence, has_acted)

    async def recheck(self, request: Recheck) -> None:
        """Run the checks for an earlier turn's changes, or prove them, as the user has asked."""
        await self._runs.take_up(request.subject, with_runs=request.task == "prove")
        evidence = await self._runs.evidence()
        is_trusted = self._agent.chat.setup.configuration.trusted
        authority: Authority = "configured" if is_trusted else "as_the_agent"
        if request.task == "prove":
            await self._prove(evidence, authority)
            return
        needed = list(dict.fromkeys(gap.needs for gap in evidence.coverage.gaps if gap.needs))
        usual = selection.matching(evidence.checks, self._agent.settings.verification.auto_checks)
        await self._run(
            [it for it in needed if it in evidence.checks] or usual, evidence, authority
        )

    async def settle(self) -> None:
        evidence = await self._runs.evidence()
        judgement, ledger = judge(evidence), self._runs.ledger
        stands = _has_nothing_to_show(evidence) and self._claimed_at == self._runs.calls_begun
        failing = (each for each in evidence.failing if not evidence.was_left_out(each))
        if evidence.has_changed or evidence.runs:
            self._runs.list_failures(each.test for each in failing if each.test)
        record = None
        is_asked_for = ledger.subject != ledger.turn_id
        if evidence.has_changed or is_asked_for:
            without_names = {"passes": (), "skips": ()}
            followed = evidence.changed if judgement.badge == "verified" else ()
            record = ChangeJudged(
                turn_id=ledger.turn_id,
                subject=ledger.subject,
                fingerprint=evidence.fingerprint,
                digests=await to_thread.run_sync(digests_of, followed),
                current=tuple(run.model_copy(update=without_names) for run in evidence.current),
                proven_by=tuple(evidence.proven_by),
                test_diff=evidence.test_edits.diff,
            )
        proof, basis = self._proof or (None, None)
        proof = proof if is_asked_for or basis == evidence.fingerprint else None
        claim = self._claim if stands else None
        self.settlement = Settlement(judgement, evidence, claim, proof, record)

    def _is_due_for_proof(self, evidence: Evidence) -> bool:
        """Once for each state of the files, where a new or changed test has not shown its worth."""
        is_tried = self._proof is not None and self._proof[1] == evidence.fingerprint
        if is_tried or judge(evidence).badge != "verified" or self._agent.recorder.steering:
            return False
        fresh = [each for some in evidence.test_edits.fresh.values() for each in some]
        has_source = any(
            not is_test_file(it, self._agent.workspace.root) for it in evidence.changed
        )
        return has_source and not all(any(map(each.defines, evidence.proven_by)) for each in fresh)

    async def _prove(self, evidence: Evidence, authority: Authority) -> None:
        proof = await prove(self._runs, evidence, self._call_tool, authority)
        self._proof = proof, evidence.fingerprint

    async def _run(
        self, checks: Sequence[Check], evidence: Evidence, authority: Authority = "configured"
    ) -> Evidence:
        """Run these, and those that last failed, unless they have run on the files as they are."""
        failed = {run.name for run in evidence.failed_runs}
        again = [check for check in evidence.checks if check.id in failed and check not in checks]
        whole = (run for run in evidence.current if run.difference is None)
        settled = {run.name for run in whole if run.flaw is None}
        due = [check for check in (*checks, *again) if check.id not in settled | self._refused]
        for check in due:
            if self._turn.ending is not None or self._agent.recorder.steering:
                break
            result = await self._call_tool("Verify", {"action": "run", "id": check.id}, authority)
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
        can_check = any(each.can_prove for each in usable)
        gaps = evidence.coverage.gaps
        has_no_check = bool(gaps) and not any(gap.needs for gap in gaps)
        is_hopeless = bool(evidence.unsaved) or has_no_check or not can_check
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
        failed = evidence.failed_runs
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


def _has_nothing_to_show(evidence: Evidence) -> bool:
    """Only then is a claim of success a bare one. Prose needs no check, and some tests are some."""
    has_tested = any(run.has_passed and run.kind == "test" for run in evidence.current)
    is_unverified = judge(evidence).badge == "unverified"
    return is_unverified and not has_tested and not evidence.is_only_documentation
