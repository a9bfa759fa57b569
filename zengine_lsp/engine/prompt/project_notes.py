"""Words what a project says about itself: its branch, its changed files and its checks.

Every name here is the project's own text, so none may pass for a line of the engine's.
"""

import json
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from zengine_lsp.verify.checks import Check
from zengine_lsp.workspace.git.status import Head, Uncommitted

_MOST_FILES = 30
_MOST_CHECKS = 10
_LONGEST_NAME = 200


def git_note(
    root: Path,
    head: Head,
    changes: Sequence[Uncommitted] | None,
    may_read: Callable[[Path], bool],
    display: Callable[[Path], str],
) -> str:
    """`changes` is None where git did not list them."""
    place = f"branch {_inert(head.branch)}" if head.branch else "detached HEAD"
    commit = f"at {head.commit[:10]}" if head.commit else "with no commit yet"
    name = "" if display(root) == "." else f" in {_inert(display(root))}"
    heading = f"Git{name}: {place}, {commit}."
    if changes is None:
        return f"{heading} The changed files could not be listed in time: `git status` has them."
    if not changes:
        return f"{heading} Nothing is uncommitted."
    readable = ((n, each) for n, each in enumerate(changes, 1) if may_read(each.path))
    shown = list(islice(readable, _MOST_FILES))
    if not shown:
        return heading
    lines = [
        f"{each.code} {_inert(display(each.path))}{'/' if each.name.endswith('/') else ''}"
        for _, each in shown
    ]
    if len(shown) == _MOST_FILES and (more := len(changes) - shown[-1][0]):
        lines.append(f"[and {more:,} more]")
    return "\n".join([f"{heading} Uncommitted (this list is not kept current):", *lines])


def checks_note(
    checks: Sequence[Check], may_read: Callable[[Path], bool], display: Callable[[Path], str]
) -> str | None:
    """None for a project with no checks that can run."""
    main = [
        check
        for check in checks
        if not check.is_spare and not check.is_missing and may_read(check.folder)
    ]
    lines = []
    for check in main[:_MOST_CHECKS]:
        folder = display(check.folder)
        place = "" if folder == "." else f" (in {_inert(folder)})"
        lines.append(f"{_inert(check.id)} [{check.kind}] {_inert(check.command)}{place}")
    if len(main) > _MOST_CHECKS:
        lines.append(f"[and {len(main) - _MOST_CHECKS:,} more, which Verify lists]")
    heading = "The project's checks, as `id [kind] command`. Run its tools the same way:"
    return "\n".join([heading, *lines]) if lines else None


def _inert(text: str) -> str:
    """One short line with no tag in it. Anything odd is written as a JSON string."""
    if len(text) > _LONGEST_NAME:
        text = text[:_LONGEST_NAME] + "\N{HORIZONTAL ELLIPSIS}"
    if text.isprintable() and "<" not in text:
        return text
    return json.dumps(text).replace("<", "\\u003c")
