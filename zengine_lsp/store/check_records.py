"""The journal's facts about checks. Like all records, they are a stored format."""

from typing import Literal

from zengine_lsp.protocol.base import Value

CheckKind = Literal["test", "build", "typecheck", "lint", "format", "custom"]


class Counts(Value):
    """Of tests."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            passed=self.passed + other.passed,
            failed=self.failed + other.failed,
            skipped=self.skipped + other.skipped,
        )


class CheckRan(Value):
    """One run of a check, as the engine saw it."""

    type: Literal["checkRan"] = "checkRan"
    checks: tuple[str, ...]
    """One id, or those of a line that failed without showing which of them did."""
    kind: CheckKind
    command: str
    folder: str
    exit_code: int | None
    """None when it was stopped."""
    seconds: float
    counts: Counts | None = None
    fingerprint: str | None = None
    """Of the workspace's files when it ended. None for a workspace past the limits of a scan."""
    flaw: str | None = None
    """Why it proves nothing either way. It completes "it does not count, as"."""

    @property
    def name(self) -> str:
        return " or ".join(self.checks)

    @property
    def has_passed(self) -> bool:
        return self.flaw is None and self.exit_code == 0

    @property
    def has_failed(self) -> bool:
        return self.flaw is None and self.exit_code != 0
