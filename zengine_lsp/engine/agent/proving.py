"""Runs a turn's new and changed tests on the source as it was before the turn."""

from collections.abc import Mapping
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.checks.evidence import CheckRuns
from zengine_lsp.engine.checks.ledger import versions_of
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.internal_calls import Authority, InternalCall
from zengine_lsp.text.wording import listed
from zengine_lsp.verify.badge import Evidence
from zengine_lsp.verify.coverage import Projects
from zengine_lsp.verify.proof.proving import Experiment, Proof
from zengine_lsp.verify.proof.trials import Tests, Trial, earlier_source, tests_near, trials_of
from zengine_lsp.verify.results.reports import is_same
from zengine_lsp.workspace.checkpoints.versions import CheckpointError


async def prove(
    runs: CheckRuns, evidence: Evidence, call_tool: InternalCall, authority: Authority
) -> Proof:
    """Each trial is a call of Verify, and so meets the gate like any check."""
    ledger = runs.ledger
    try:
        before = await runs.files_before(ledger.subject, is_whole=True)
    except CheckpointError as error:
        return _nothing(f"The source from before the turn is not at hand: {error}.")
    snapshot = await runs.snapshot()
    if snapshot is None or not before:
        return _nothing("There is no checkpoint of the source from before the turn.")

    def prepare() -> tuple[Mapping[Path, bytes | None], Tests, list[Trial]]:
        changed = {path: before[path] for path in evidence.changed if path in before}
        earlier = earlier_source(versions_of(changed), evidence.test_edits)
        projects = Projects(ledger.checks_with(evidence.checks), ledger.root)
        tests = evidence.test_edits.fresh or tests_near(list(earlier), projects)
        inside = {path: some for path, some in tests.items() if path.is_relative_to(ledger.root)}
        return earlier, tests, list(trials_of(inside, projects))

    earlier, tests, trials = await to_thread.run_sync(prepare)
    if not earlier:
        return _nothing("The turn changed no source, so there is nothing to prove.")
    if not tests:
        return _nothing("The turn wrote no test, and none was found for the files that it changed.")
    proof = Proof()
    if untried := tests.keys() - {path for trial in trials for path in trial.tests}:
        names = listed(map(str, sorted(untried)), evidence.display)
        proof = _nothing(f"No check is known that can run the tests of {names} one by one.")
    for trial in trials:
        experiment, name = Experiment(trial, earlier, snapshot, ledger.root), new_id("trial")
        runs.tool.experiments[name] = experiment
        try:
            arguments = {"action": "run", "id": trial.check.id, "trial": name}
            result = await call_tool("Verify", {**arguments}, authority)
        finally:
            del runs.tool.experiments[name]
        proof += experiment.proof or _nothing(f"`{trial.command}` did not run: {result.summary}.")
    fingerprint = await to_thread.run_sync(snapshot.fingerprint)
    tried = (*proof.proven_by, *proof.either_way)
    ledger.proofs = [it for it in ledger.proofs if not any(is_same(it[0], each) for each in tried)]
    ledger.proofs += ((test, fingerprint) for test in proof.proven_by)
    return proof


def _nothing(reason: str) -> Proof:
    return Proof(doubts=(reason,))
