"""Keeps a diagnostic at each failing test, until a run shows that it fails no more."""

from collections.abc import Sequence

from anyio import to_thread

from zengine_lsp.engine.findings import Finding, Findings
from zengine_lsp.verify.failures import Failure, find_failures
from zengine_lsp.verify.recognition import Sighting
from zengine_lsp.workspace.workspace import Workspace


class FailingTests:
    def __init__(self, findings: Findings, workspace: Workspace) -> None:
        self._findings = findings
        self._workspace = workspace
        self._by_check: dict[str, list[Failure]] = {}

    async def update(self, sightings: Sequence[Sighting], command: str, output: str) -> None:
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
            self._findings.replace(f"check {check.id}", map(_finding, failures))


def _ran(failure: Failure, command: str) -> bool:
    return failure.name in command or f"{failure.path.name} " in f"{command} "


def _finding(failure: Failure) -> Finding:
    message = f"{failure.name} failed" + (f": {failure.message}" if failure.message else "")
    return Finding(failure.path, failure.line, message)
