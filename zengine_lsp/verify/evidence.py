"""Turns a command that ran checks into records of what it proved, and of what it did not."""

import re
from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.process.shell import CommandResult
from zengine_lsp.store.check_records import CheckRan, Counts
from zengine_lsp.verify.counts import count_tests
from zengine_lsp.verify.recognition import CheckMatch

MOST_READ_BYTES = 2 * 1024 * 1024

_CANNOT_START = (126, 127)
_MISSING_PROGRAM = re.compile(
    r"\A\S*python[\d.]*(\.exe)?: No module named |\Aerror: (no such command|Failed to spawn)"
)
_COMPILED = ("rust", "go", "jvm", "dotnet")


def whole_output(result: CommandResult) -> str:
    """Read a run's saved output, since a test summary can lie in the part that was cut."""
    if result.saved is None:
        return result.output
    try:
        with result.saved.open("rb") as file:
            file.seek(max(result.saved.stat().st_size - MOST_READ_BYTES, 0))
            return file.read(MOST_READ_BYTES).decode(errors="replace")
    except OSError:
        return result.output


def runs_of(
    sightings: Sequence[CheckMatch],
    command: str,
    folder: Path,
    result: CommandResult,
    output: str,
) -> list[CheckRan]:
    """A record for each check of a line, as far as its one exit code tells them apart."""
    has_tests = any(each.check.kind in ("test", "custom") for each in sightings)
    counts = count_tests(output) if has_tests else None
    runs = []
    for sighting in sightings:
        check = sighting.check
        run = CheckRan(
            checks=(check.id,),
            kind=check.kind,
            command=command,
            folder=str(folder),
            exit_code=result.exit_code,
            seconds=round(result.seconds, 3),
            counts=counts if check.kind in ("test", "custom") else None,
        )
        if check.language in _COMPILED and run.exit_code == 0 and run.counts == Counts():
            # With no test to run, `cargo test` has still compiled the code.
            run = run.model_copy(update={"kind": "build", "counts": None})
        flaw = _flaw(sighting, run, result, output)
        runs.append(run.model_copy(update={"flaw": flaw}))
    return _blamed(runs) if result.exit_code != 0 and len(runs) > 1 else runs


def _flaw(sighting: CheckMatch, run: CheckRan, result: CommandResult, output: str) -> str | None:
    if sighting.flaw is not None:
        return sighting.flaw
    if sighting.difference is not None:
        return f"it differs from the check by `{sighting.difference}`"
    if result.exit_code is None:
        has_hung = result.timed_out and result.seconds >= sighting.check.timeout_seconds
        return None if has_hung else "it was stopped before it ended"
    if result.exit_code != 0 and _never_started(result.exit_code, output):
        return "its program is missing or cannot be run"
    if run.counts is None or run.kind != "test":
        return None
    if result.exit_code == 0 and run.counts.failed:
        return "it exited with 0 though tests failed"
    # pytest and unittest exit with 5 when they find no test.
    has_none = run.counts.passed == run.counts.failed == 0 and result.exit_code in (0, 5)
    return "it ran no tests" if has_none else None


def _never_started(exit_code: int, output: str) -> bool:
    return exit_code in _CANNOT_START or _MISSING_PROGRAM.search(output) is not None


def _blamed(runs: list[CheckRan]) -> list[CheckRan]:
    """Which checks of a line failed. In `lint && test`, failed tests show that the lint passed."""
    red = [index for index, run in enumerate(runs) if run.counts and run.counts.failed]
    if len(red) == 1:
        passed = [run.model_copy(update={"exit_code": 0}) for run in runs[: red[0]]]
        return [*passed, runs[red[0]]]
    flaw = next((run.flaw for run in runs if run.flaw), None)
    checks = tuple(run.name for run in runs)
    return [runs[0].model_copy(update={"checks": checks, "flaw": flaw, "counts": None})]
