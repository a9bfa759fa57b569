"""Which checks run by themselves at the end of a turn, and which of those may be left out."""

from collections.abc import Collection, Sequence
from pathlib import Path

from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ownership import is_test_file, owns
from zengine_lsp.verify.recognition import spellings_of

MOST_QUESTIONED = 8


def matching(checks: Sequence[Check], wanted: Collection[str]) -> list[Check]:
    """The checks that the settings name by id, and one of each that they name by kind."""
    by_kind = [check for check in checks if check.kind in wanted and not check.is_spare]
    # `make test` is the project's own way to run the tests that it wraps, with what they need.
    wrapped = {(check.folder, check.kind, check.wraps) for check in by_kind if check.wraps}
    found: list[Check] = []
    for check in checks:
        is_wrapped = (check.folder, check.kind, check.language) in wrapped
        is_needed = check in by_kind and (check.is_configured or not is_wrapped)
        if check.id in wanted or (is_needed and not _repeats_one_of(check, found)):
            found.append(check)
    return found


def questionable(checks: Sequence[Check], changed: Sequence[Path], root: Path) -> list[Check]:
    """The checks that no changed file clearly affects. It is empty once a test has changed."""
    if not changed or any(is_test_file(path, root) for path in changed):
        return []
    unowned = [check for check in checks if not any(owns(check, path) for path in changed)]
    return unowned[:MOST_QUESTIONED]


def without(checks: Sequence[Check], skipped: Collection[str], must_prove: bool) -> list[Check]:
    kept = [check for check in checks if check.id not in skipped]
    if must_prove and not any(check.can_prove for check in kept):
        kept += [check for check in checks if check.can_prove][:1]
    return kept


def _repeats_one_of(check: Check, others: Sequence[Check]) -> bool:
    beside = [other for other in others if other.folder == check.folder]
    known = {spelling for other in beside for spelling in spellings_of(other)}
    return bool(known) and not known.isdisjoint(spellings_of(check))
