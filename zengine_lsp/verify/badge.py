"""The badge of a turn. It follows from recorded runs and changes, and from nothing that is said."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.protocol.items import Badge
from zengine_lsp.store.check_records import CheckRan, FailedTest, NamedTest
from zengine_lsp.text.wording import listed
from zengine_lsp.verify.checks import PROVING_KINDS, Check
from zengine_lsp.verify.coverage import Coverage
from zengine_lsp.verify.ownership import is_test_file
from zengine_lsp.verify.proof.edits import TestEdits
from zengine_lsp.verify.results.reports import is_same
from zengine_lsp.verify.standing import Failing, standing
from zengine_lsp.verify.wording import names_of, part_passed


class Evidence(Struct, frozen=True, dict=True):
    runs: Sequence[CheckRan]
    """Those of the turn, in order."""
    has_changed: bool
    current: Sequence[CheckRan] = ()
    """The runs that were made on the files as they are now."""
    changed: Sequence[Path] = ()
    """The files that are known to have changed."""
    is_change_known: bool = True
    """False if other files may have changed too."""
    is_only_documentation: bool = False
    coverage: Coverage = field(default_factory=Coverage)
    earlier_failures: Sequence[FailedTest] = ()
    """Of the chat's earlier turns."""
    test_edits: TestEdits = field(default_factory=TestEdits)
    proven_by: Sequence[NamedTest] = ()
    fingerprint: str | None = None
    """Of the files as they are now."""
    unsaved: Sequence[str] = ()
    """The changed files whose text in the editor is not on disk."""
    checks: Sequence[Check] = ()
    display: Callable[[Path], str] = str

    @cached_property
    def failing(self) -> list[Failing]:
        """Without the tests that are gone or skipped."""
        every = standing(self.runs, self.current, self.earlier_failures)
        return [it for it in every if it.test is None or not self.test_edits.fate_of(it.test)]

    @property
    def failed_runs(self) -> list[CheckRan]:
        """The turn's runs whose failures stand."""
        red = (each.run for each in self.failing if each.run and not self.was_left_out(each))
        return list({id(run): run for run in red}.values())

    def was_left_out(self, failing: Failing) -> bool:
        """Whether all of a test's check has run since, without that test."""
        test, now = failing.test, self.current
        if test is None or any(failing.run is run for run in now):
            return False
        is_whole = (run for run in now if run.name == test.check and run.difference is None)
        return any(run.exit_code == 0 and test.tags in ("", run.tags) for run in is_whole)


class Judgement(Struct, frozen=True):
    badge: Badge
    reason: str


def judge(evidence: Evidence) -> Judgement:
    if failed := evidence.failed_runs:
        return Judgement("failed", _what_failed(failed, evidence))
    if not evidence.has_changed:
        return Judgement("notApplicable", "Nothing changed.")
    if evidence.unsaved:
        names = ", ".join(evidence.unsaved)
        return Judgement("unverified", f"Checks do not see the unsaved text of {names}.")
    if doubt := _unanswered_failure(evidence):
        return Judgement("unverified", doubt)
    if evidence.coverage.gaps or not evidence.coverage.by:
        return Judgement("unverified", _what_is_missing(evidence))
    by = evidence.coverage.by
    if all(run.difference is None for run in by):
        return Judgement("verified", f"{_names(by)} passed on the files as they are.")
    return Judgement(
        "verified", f"{_names(by)} passed for the changed files. The rest was not run."
    )


def judge_cut_short(runs: Sequence[CheckRan], has_changed: bool) -> Judgement:
    """Judge an interrupted turn from the journal alone, without looking at the files."""
    judgement = judge(Evidence(runs, has_changed=False))
    if has_changed and judgement.badge != "failed":
        return Judgement("unverified", "The turn ended before its changes were checked.")
    return judgement


def shown_runs(runs: Sequence[CheckRan], evidence: Evidence) -> list[CheckRan]:
    """For each check, the one run that says most about the files as they are."""
    failed, current = evidence.failed_runs, evidence.current

    def weight(run: CheckRan) -> tuple[bool, ...]:
        is_current = any(run is each for each in current)
        return run in failed, run.flaw is None, is_current, is_current and run.difference is None

    best: dict[str, CheckRan] = {}
    for run in runs:
        if run.name not in best or weight(run) >= weight(best[run.name]):
            best[run.name] = run
    return list(best.values())


def _what_failed(failed: Sequence[CheckRan], evidence: Evidence) -> str:
    tests = [each.test for each in evidence.failing if each.test and each.run in failed]
    reason = f"The latest run of {_names(failed)} failed."
    if tests:
        reason = f"{names_of(tests)} failed in {_names(failed)}."
    if evidence.has_changed and not any(run in evidence.current for run in failed):
        reason += " It has not run again since the last change."
    return reason


def _unanswered_failure(evidence: Evidence) -> str | None:
    """Why a test that failed, and that no longer makes a check fail, still keeps the badge back."""
    passes = [test for run in evidence.current for test in run.passes]
    red = [*evidence.earlier_failures, *(it for run in evidence.runs for it in run.failures)]
    red = [test for test in red if not any(is_same(test, each) for each in passes)]
    for fate in ("removed", "skipped"):
        if dodged := [test for test in red if evidence.test_edits.fate_of(test) == fate]:
            return f"{names_of(dodged)} failed, and was then {fate}."
    if absent := [each.test for each in evidence.failing if each.test and each.run]:
        return f"{names_of(absent)} failed, and was then skipped or left out of the run."
    if older := [it.test for it in evidence.failing if it.test and _still_counts(it, evidence)]:
        return f"{names_of(older)} failed in an earlier turn, and has not been seen to pass."
    edits = evidence.test_edits
    skipped = [
        NamedTest(name=it.test.name) for it in edits.edits if it.test and it.fate == "skipped"
    ]
    if skipped and not all(is_test_file(path, edits.root) for path in evidence.changed):
        return f"The turn skipped {names_of(skipped)}, which may fail with its change."
    return None


def _still_counts(older: Failing, evidence: Evidence) -> bool:
    """Whether an earlier turn's failure bears on this one. The user may have removed its test."""
    test = older.test
    if test is None or not any(run.name == test.check for run in evidence.coverage.by):
        return False
    is_skipped = any(is_same(test, each) for run in evidence.current for each in run.skips)
    return is_skipped or bool(evidence.test_edits.settings) or not evidence.was_left_out(older)


def _what_is_missing(evidence: Evidence) -> str:
    gaps = evidence.coverage.gaps
    files = listed((str(gap.path) for gap in gaps), evidence.display)
    return f"{_why_unchecked(evidence)} Not checked: {files}." if gaps else _why_unchecked(evidence)


def _why_unchecked(evidence: Evidence) -> str:
    runs, current = evidence.runs, evidence.current
    needs = [gap.needs for gap in evidence.coverage.gaps if gap.needs]
    needed = {check.id for check in needs}
    own = [run for run in runs if run.name in needed] or ([] if evidence.coverage.by else runs)
    fresh = [run for run in own if run in current]
    green = [run for run in fresh if _proves(run)]
    if green and any(gap.is_skipped for gap in evidence.coverage.gaps):
        return f"{_names(green)} passed, but skipped all the tests of a changed file."
    if parts := [run for run in green if run.difference is not None]:
        return f"{parts[-1].name}: {part_passed(parts[-1])}."
    if own and own[-1].flaw is not None:
        return f"The run of {own[-1].name} does not count, as {own[-1].flaw}."
    if outdated := [run for run in own if _proves(run) and run not in current]:
        return f"Files changed after {_names(outdated)} passed."
    if others := [run for run in current if _proves(run)]:
        missing = f"{', '.join(sorted(needed))} did not run" if needs else "it covers other files"
        return f"{_names(others)} passed, but {missing}."
    if weak := [run for run in fresh if run.has_passed]:
        return f"{_names(weak)} passed, but only a test, build or typecheck check verifies."
    if evidence.is_only_documentation:
        return "Only documentation changed, and no check ran."
    if any(check.can_prove for check in evidence.checks):
        return "No test, build or typecheck check ran after the last change."
    return "No test, build or typecheck check was found. Add one as `[[verification.checks]]`."


def _proves(run: CheckRan) -> bool:
    return run.has_passed and run.kind in PROVING_KINDS


def _names(runs: Iterable[CheckRan]) -> str:
    return ", ".join(dict.fromkeys(run.name for run in runs))
