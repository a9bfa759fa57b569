"""One turn's runs with the states that they were made on, and the evidence that follows."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.engine.checks.outputs import Differences
from zengine_lsp.engine.checks.states import STASHED, FileState, FileStates
from zengine_lsp.protocol.copying import replace
from zengine_lsp.store.check_records import CheckRan, FailedTest, NamedTest
from zengine_lsp.system.git import run_git
from zengine_lsp.verify.badge import Evidence
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.coverage import Projects
from zengine_lsp.verify.ownership import is_documentation
from zengine_lsp.verify.proof.edits import Versions, edits_to_tests
from zengine_lsp.verify.proof.red_to_green import RedRun, proven_by
from zengine_lsp.verify.results.reports import is_same
from zengine_lsp.workspace.checkpoints.contents import comparable_on_disk
from zengine_lsp.workspace.checkpoints.versions import CheckpointError, Version


class Ledger(Struct):
    turn_id: str
    subject: str
    """The turn whose changes are judged. It is an earlier one for `/checks` and `/prove`."""
    root: Path
    states: FileStates
    earlier_failures: Sequence[FailedTest]
    runs: list[tuple[CheckRan, FileState]] = field(default_factory=list)
    """In full, where the journal has less."""
    runners: dict[str, Check] = field(default_factory=dict)
    """The checks that have run, of which some are in no build file."""
    not_changes: set[Path] = field(default_factory=set)
    """The files other than code that only changed while a check ran."""
    unknown_changes: int = 0
    """How many calls may have changed files that are not known."""
    proofs: list[tuple[NamedTest, str | None]] = field(default_factory=list)
    """Those that came from a trial, each with the fingerprint of the files that it holds for."""

    def checks_with(self, known: Sequence[Check]) -> list[Check]:
        return list((self.runners | {check.id: check for check in known}).values())

    def weigh(
        self,
        draft: Evidence,
        now: FileState | None,
        outputs: Collection[Path],
        earlier: Mapping[Path, bytes | None],
        read: Callable[[Version], bytes],
    ) -> Evidence:
        """Fill in all that follows from the files. It blocks.

        `earlier` has the changed files as they were before the turn, and `read` any other version.
        """
        projects = Projects(self.checks_with(draft.checks), self.root)
        current, red = [], []
        for run, state in self.runs if now is not None else ():
            differences = self.states.differences(state, now or {})
            since = {
                path: pair
                for path, pair in differences.items()
                if path not in outputs and projects.could_affect(path, run)
            }
            if not since:
                current.append(run)
            elif run.failures and (versions := _contents(since, earlier, read)) is not None:
                red.append(RedRun(run, versions))
        touched = versions_of(earlier)
        turn = {path: touched[path] for path in draft.changed if path in touched}
        tried = [test for test, basis in self.proofs if basis == draft.fingerprint]
        seen = proven_by(red, current, turn, self.root)
        seen = [test for test in seen if not any(is_same(test, each) for each in tried)]
        is_prose = all(is_documentation(path, self.root) for path in draft.changed)
        return replace(
            draft,
            current=current,
            is_only_documentation=is_prose and draft.is_change_known and bool(draft.changed),
            coverage=projects.coverage(draft.changed, current),
            test_edits=edits_to_tests(touched, self.root),
            proven_by=list(dict.fromkeys([*seen, *tried])),
        )


def versions_of(earlier: Mapping[Path, bytes | None]) -> Versions:
    """It reads the files."""
    return {path: (old, comparable_on_disk(path)) for path, old in earlier.items()}


def _contents(
    since: Differences, earlier: Mapping[Path, bytes | None], read: Callable[[Version], bytes]
) -> Versions | None:
    """None unless it is known what the run saw of each file."""
    then: dict[Path, bytes | None] = {}
    for path, (version, _) in since.items():
        if version == STASHED and path in earlier:
            # A stash also takes away what the user had changed before the turn.
            words = ("cat-file", "blob", f"HEAD:./{path.name}")
            then[path] = run_git(words, path.parent, os.environ)
        elif version is not None and not version.has_content:
            return None
        else:
            try:
                then[path] = read(version) if version else None
            except CheckpointError:
                return None
    return versions_of(then)
