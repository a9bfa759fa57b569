"""A turn's verification: which checks run by themselves, when the model goes back, the badge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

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
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.items import Incident
from zengine_lsp.text.wording import counted
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.verify import selection, wording
from zengine_lsp.verify.badge import Evidence, Judgement, judge, standing_failures
from zengine_lsp.verify.checks import PROVING_KINDS, Check
from zengine_lsp.verify.recognition import is_only_checks

MOST_SENDINGS_BACK = 3

_MOST_TOLD_CHARACTERS = 12_000
_UNTRUSTED = "Checks do not run by themselves in a project that is not trusted. Use /trust."


class Verifier:
    def __init__(self, course: TurnState, errand: InternalCall) -> None:
        self._course = course
        self._desk = course.desk
        self._errand = errand
        self._ledger = course.desk.checks
        self.tool = self._ledger.tool
        self.verdict: Judgement | None = None
        """Present once the turn is settled."""
        self._claim: str | None = None
        self._sendings = 0
        self._has_acted = True
        """The model has changed or run something since it was last sent back."""
        self._refused: set[str] = set()

    def is_own_check(self, access: Access) -> bool:
        """Whether a call needs no step, as it only runs the project's checks."""
        if access.tool != "Bash":
            return False
        if access.is_own_check:
            return True
        line, checks = access.subject or "", self._ledger.known.checks
        writes_more = bool(access.writes) and not any(each.command == line for each in checks)
        return not writes_more and is_only_checks(line, self._desk.shell.cwd, checks)

    async def refresh(self) -> None:
        """Find the checks, if a call that is still to run could be one."""
        if any(call.name in ("Bash", "Verify") for call in self._desk.state.history.unanswered):
            await self._ledger.refresh()

    async def before_call(self, call: PreparedCall) -> None:
        self._claim = None
        self._has_acted |= call.access.effect == "change"
        await self._ledger.before_call(call)

    async def after_call(
        self, call: PreparedCall, output: ToolOutput, changed: Sequence[Path] | None
    ) -> ToolOutput:
        output = await self._ledger.after_call(call, output, changed)
        if output.changed or changed:
            await self.refresh()
        return output

    async def at_stop(self, text: str) -> bool:
        """The model has stopped, with this message. True if a note sends it back to work."""
        settings = self._desk.configuration.settings.verification
        self._claim = None
        if settings.mode == "off" or not (evidence := await self._ledger.evidence()).has_changed:
            return False
        may_run = settings.mode != "report" and self._desk.mode != "plan"
        if may_run and not self._desk.configuration.trusted:
            self._desk.warn_once(_UNTRUSTED)
            may_run = False
        has_acted = self._has_acted
        checks = selection.matching(evidence.checks, settings.auto_checks) if may_run else []
        if may_run:
            evidence = await self._run(await self._narrowed(checks, evidence), evidence)
        if judge(evidence).badge == "unverified":
            self._claim = await self._find_claim(text)
        if self._claim is not None and may_run and not checks:
            proving = selection.matching(evidence.checks, PROVING_KINDS)
            evidence = await self._run(proving, evidence)
        if not may_run or self._course.ending is not None:
            return False
        # Messages that came meanwhile go first. The checks speak at the next stop.
        return bool(self._desk.state.queue) or self._send_back(evidence, has_acted)

    async def settle(self) -> None:
        judgement = judge(await self._ledger.evidence())
        is_unverified = judgement.badge == "unverified"
        self.verdict = replace(judgement, claim=self._claim if is_unverified else None)

    async def _run(self, checks: Sequence[Check], evidence: Evidence) -> Evidence:
        """Run these, and those that last failed, unless they have run on the files as they are."""
        failed = {name for run in standing_failures(evidence.runs) for name in run.checks}
        again = [check for check in evidence.checks if check.id in failed and check not in checks]
        settled = {run.name for run in evidence.current if run.flaw is None}
        due = [check for check in (*checks, *again) if check.id not in settled | self._refused]
        for check in due:
            if self._course.ending is not None or self._desk.state.queue:
                break
            result = await self._errand("Verify", {"action": "run", "id": check.id}, "vouched")
            if result.status == "error":
                self._course.incidents.append(Incident(text=result.text, kind="error"))
            if result.status != "ok" and not result.is_held:
                self._refused.add(check.id)
        return await self._ledger.evidence() if due else evidence

    def _send_back(self, evidence: Evidence, has_acted: bool) -> bool:
        judgement = judge(evidence)
        is_strict = self._desk.configuration.settings.verification.mode == "strict"
        if judgement.badge != "failed" and not (is_strict and judgement.badge == "unverified"):
            return False
        # The model cannot save a buffer or supply a check, and must not get round the user's no.
        usable = [each for each in evidence.checks if each.id not in self._refused]
        is_hopeless = bool(evidence.unsaved) or not any(each.can_prove for each in usable)
        # A rule's no to some other call is no reason to keep a failure from it.
        course, has_failed = self._course, judgement.badge == "failed"
        is_blocked = course.was_denied if has_failed else course.was_refused or is_hopeless
        if is_blocked or self._sendings == MOST_SENDINGS_BACK or not (has_acted or is_strict):
            self._give_up(judgement)
            return False
        self._sendings += 1
        self._has_acted = False
        self._course.notes.append(self._note(judgement, evidence))
        self._desk.recorder.notice(
            f"{judgement.reason} Sent back to the agent ({self._sendings} of {MOST_SENDINGS_BACK})."
        )
        return True

    def _note(self, judgement: Judgement, evidence: Evidence) -> str:
        failed = standing_failures(evidence.runs)
        if not failed:
            return wording.not_verified(judgement.reason)
        room = _MOST_TOLD_CHARACTERS // len(failed)
        outputs = [middle_cut(self._ledger.output_of(run), room) for run in failed]
        return wording.sent_back(list(zip(failed, outputs, strict=True)))

    def _give_up(self, judgement: Judgement) -> None:
        tries = f" The agent was sent back {counted(self._sendings, 'time')}."
        text = f"Not verified. {judgement.reason}{tries if self._sendings else ''}"
        self._course.incidents.append(Incident(text=text, kind="unfinished"))

    async def _narrowed(self, checks: list[Check], evidence: Evidence) -> list[Check]:
        desk = self._desk
        doubtful = selection.questionable(checks, evidence.changed, desk.workspace.root)
        if not doubtful or not evidence.is_change_known:
            return checks

        def view() -> CheckChoice:
            display = desk.workspace.display
            candidates = [
                CheckCandidate(each.id, f"{each.kind}: {each.command} (in {display(each.folder)})")
                for each in doubtful
            ]
            return CheckChoice(tuple(candidates), tuple(map(display, evidence.changed)))

        advised = await desk.advisers.consult(CHECK_SELECT, view)
        named = {name for each in advised for name in each.advice.checks}
        skipped = [each.id for each in doubtful if each.id in named]
        is_strict = desk.configuration.settings.verification.mode == "strict"
        kept = selection.without(checks, skipped, must_prove=is_strict)
        if left_out := [check.id for check in checks if check not in kept]:
            desk.recorder.notice(f"Skipped {', '.join(left_out)}, as not affected by the changes.")
        return kept

    async def _find_claim(self, text: str) -> str | None:
        if not text.strip():
            return None
        commands = tuple(self._ledger.commands)
        advised = await self._desk.advisers.consult(COMPLETION, lambda: FinalAnswer(text, commands))
        return advised[0].advice.why if advised else None
