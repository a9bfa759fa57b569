"""The badge of a turn. It follows from recorded runs and changes, and from nothing that is said."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.protocol.items import Badge
from zengine_lsp.store.check_records import CheckRan
from zengine_lsp.verify.checks import PROVING_KINDS, Check
from zengine_lsp.verify.ownership import owns


@dataclass(frozen=True)
class Evidence:
    runs: Sequence[CheckRan]
    """Those of the turn, in order."""
    has_changed: bool
    changed: Sequence[Path] = ()
    """The files that are known to have changed."""
    is_change_known: bool = True
    """False if other files may have changed too."""
    stale_runs: int = 0
    """How many of the runs came before the last change."""
    fingerprint: str | None = None
    """Of the files as they are now."""
    unsaved: Sequence[str] = ()
    """The changed files whose text in the editor is not on disk."""
    checks: Sequence[Check] = ()

    @property
    def current(self) -> list[CheckRan]:
        """The runs that came after the last change, on the files as they are now."""
        fresh = self.runs[self.stale_runs :]
        return [run for run in fresh if run.fingerprint == self.fingerprint]


@dataclass(frozen=True)
class Judgement:
    badge: Badge
    reason: str
    claim: str | None = None
    """Why the last message counts as a claim that nothing backs. It never moves the badge."""


def judge(evidence: Evidence) -> Judgement:
    if failed := standing_failures(evidence.runs):
        reason = f"The latest run of {_names(failed)} failed."
        if evidence.has_changed and not any(run in evidence.current for run in failed):
            reason += " It has not run again since the last change."
        return Judgement("failed", reason)
    if not evidence.has_changed:
        return Judgement("notApplicable", "Nothing changed.")
    if evidence.unsaved:
        names = ", ".join(evidence.unsaved)
        return Judgement("unverified", f"Checks do not see the unsaved text of {names}.")
    proofs = [run for run in evidence.current if _proves(run) and _bears_on_changes(run, evidence)]
    if proofs:
        return Judgement("verified", f"{_names(proofs)} passed after the last change.")
    return Judgement("unverified", _what_is_missing(evidence))


def judge_cut_short(runs: Sequence[CheckRan], has_changed: bool) -> Judgement:
    """Judge an interrupted turn from the journal alone, without looking at the files."""
    if has_changed and not standing_failures(runs):
        return Judgement("unverified", "The turn ended before its changes were checked.")
    return judge(Evidence(runs, has_changed=False))


def standing_failures(runs: Sequence[CheckRan]) -> list[CheckRan]:
    """The failed runs that no later run of the same checks has replaced."""
    failures: dict[str, CheckRan] = {}
    rerun: set[str] = set()
    for run in reversed(runs):
        if run.has_failed and not rerun.issuperset(run.checks):
            failures.setdefault(run.name, run)
        if run.flaw is None and len(run.checks) == 1:
            rerun.update(run.checks)
    return list(reversed(failures.values()))


def latest_runs(runs: Sequence[CheckRan]) -> list[CheckRan]:
    """For each check, its latest run that counts, else its latest."""
    latest: dict[str, CheckRan] = {}
    for run in runs:
        known = latest.get(run.name)
        if known is None or run.flaw is None or known.flaw is not None:
            latest[run.name] = run
    failures = standing_failures(runs)
    return [run for run in latest.values() if len(run.checks) == 1 or run in failures]


def _proves(run: CheckRan) -> bool:
    return run.has_passed and run.kind in PROVING_KINDS


def _bears_on_changes(run: CheckRan, evidence: Evidence) -> bool:
    """Whether a run covers a changed file. Tests in `web/` do not if `api/` has its own."""
    check = next((each for each in evidence.checks if each.id == run.name), None)
    if check is None or any(path.is_relative_to(check.folder) for path in evidence.changed):
        return True
    others = [each for each in evidence.checks if each.can_prove]
    return not any(owns(other, path) for other in others for path in evidence.changed)


def _what_is_missing(evidence: Evidence) -> str:
    fresh = evidence.runs[evidence.stale_runs :]
    if elsewhere := [run for run in evidence.current if _proves(run)]:
        return f"{_names(elsewhere)} passed, but the changes are in another project."
    if outdated := [run for run in fresh if _proves(run)]:
        return f"Files changed after {_names(outdated)} passed."
    if flawed := [run for run in fresh if run.flaw is not None]:
        return f"The run of {flawed[-1].name} does not count, as {flawed[-1].flaw}."
    if earlier := [run for run in evidence.runs if _proves(run)]:
        return f"Files changed after {_names(earlier)} passed."
    if fresh:
        return f"{_names(fresh)} passed, but only a test, build or typecheck check verifies."
    if any(check.can_prove for check in evidence.checks):
        return "No test, build or typecheck check ran after the last change."
    return "No test, build or typecheck check was found. Add one as `[[verification.checks]]`."


def _names(runs: Sequence[CheckRan]) -> str:
    return ", ".join(dict.fromkeys(run.name for run in runs))
