"""Problems at lines of files, which editors show as diagnostics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from anyio import to_thread

from zengine_lsp.text.diffing import Difference, differences
from zengine_lsp.text.lines import split_lines, without_ending
from zengine_lsp.verify.failures import Failure, find_failures
from zengine_lsp.verify.recognition import CheckMatch
from zengine_lsp.workspace.workspace import Workspace


@dataclass(frozen=True)
class Diagnostic:
    path: Path
    """A real path."""
    line: int
    """Counted from 1."""
    message: str
    severity: Literal["error", "warning", "information"] = "error"
    basis: str | None = field(default=None, compare=False, repr=False)
    """The file's text. With it, this moves with its line, and goes when that is edited."""


class Diagnostics:
    def __init__(self, show: Callable[[Path, Sequence[Diagnostic]], None]) -> None:
        self._show = show
        self._by_source: dict[str, tuple[Diagnostic, ...]] = {}

    def replace(self, source: str, diagnostics: Iterable[Diagnostic]) -> None:
        """All that one check or review now has to say."""
        old, new = self._by_source.get(source, ()), tuple(diagnostics)
        self._by_source[source] = new
        for path in dict.fromkeys(each.path for each in (*old, *new)) if old != new else ():
            self._show(path, self.at(path))

    def follow(self, path: Path, text: str) -> None:
        """Take up a file's new text."""
        for source, some in self._by_source.items():
            basis = next((each.basis for each in some if each.path == path), None)
            if basis is not None and basis != text:
                changes = differences(_lines(basis), _lines(text))
                moved = (
                    _moved(each, changes, text) if each.path == path else each for each in some
                )
                self.replace(source, filter(None, moved))

    def at(self, path: Path) -> list[Diagnostic]:
        found = (each for some in self._by_source.values() for each in some if each.path == path)
        return list(dict.fromkeys(found))


def _moved(diagnostic: Diagnostic, changes: Iterable[Difference], text: str) -> Diagnostic | None:
    index, shift = diagnostic.line - 1, 0
    for change in changes:
        if change.old_start <= index < change.old_end:
            return None
        if change.old_end <= index:
            shift = change.new_end - change.old_end
    return replace(diagnostic, line=diagnostic.line + shift, basis=text)


def _lines(text: str) -> list[str]:
    return [without_ending(line) for line in split_lines(text)]


class FailingTests:
    def __init__(self, diagnostics: Diagnostics, workspace: Workspace) -> None:
        self._diagnostics = diagnostics
        self._workspace = workspace
        self._by_check: dict[str, list[Failure]] = {}

    async def update(self, sightings: Sequence[CheckMatch], command: str, output: str) -> None:
        for sighting in sightings:
            check = sighting.check
            if check.kind not in ("test", "custom"):
                continue
            roots = [root for root in self._workspace.roots if check.folder.is_relative_to(root)]
            root = roots[0] if roots else check.folder
            found = await to_thread.run_sync(find_failures, output, check.folder, root)
            # A run of some tests says nothing of the others.
            earlier = self._by_check.get(check.id, []) if sighting.difference else []
            names = {failure.name for failure in found}
            kept = [each for each in earlier if each.name not in names and not _ran(each, command)]
            failures = self._by_check[check.id] = [*kept, *found]
            self._diagnostics.replace(f"check {check.id}", map(_diagnostic, failures))


def _ran(failure: Failure, command: str) -> bool:
    return failure.name in command or f"{failure.path.name} " in f"{command} "


def _diagnostic(failure: Failure) -> Diagnostic:
    message = f"{failure.name} failed" + (f": {failure.message}" if failure.message else "")
    return Diagnostic(failure.path, failure.line, message)
