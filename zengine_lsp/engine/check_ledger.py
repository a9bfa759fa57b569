"""Watches a chat's calls, its subagents' too, and keeps the evidence that a badge rests on."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from zengine_lsp.engine.check_findings import FailingTests
from zengine_lsp.store.check_records import CheckRan
from zengine_lsp.tools.bash import BashArguments
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.tools.verify import Verify, VerifyArguments
from zengine_lsp.verify.badge import Evidence
from zengine_lsp.verify.evidence import runs_of, whole_output
from zengine_lsp.verify.folder import Stamp, stamp_of
from zengine_lsp.verify.known import KnownChecks
from zengine_lsp.verify.recognition import Sighting, is_only_checks, recognise, widened
from zengine_lsp.verify.wording import result_of
from zengine_lsp.workspace.shell import CommandResult

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk
    from zengine_lsp.engine.toolbox import Prepared


@dataclass(frozen=True)
class _Start:
    """How things stood as a call began."""

    time: float
    command: str
    folder: Path
    sightings: list[Sighting]
    only_checks: bool
    is_opaque: bool
    earlier_runs: int
    stamps: dict[Path, Stamp]
    fingerprint: str | None


@dataclass
class _Page:
    """One turn's part of the ledger. Its runs are in the journal."""

    turn_id: str | None = None
    changed: dict[Path, None] = field(default_factory=dict)
    """Without what the checks themselves wrote."""
    edited: set[Path] = field(default_factory=set)
    may_have_changed: bool = False
    before_jobs: str | None = None
    """The fingerprint from before the first background job, whose changes no call reports."""
    stale_runs: int = 0
    started: dict[str, _Start] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    """What the latest failed run of each check printed."""
    explained: set[str] = field(default_factory=set)


class CheckLedger:
    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self.known = KnownChecks()
        self.tool = Verify(self.known)
        self._failing = FailingTests(desk.host.findings, desk.workspace)
        self._last_page = _Page()

    @property
    def commands(self) -> Sequence[str]:
        """The turn's shell lines that ended well after the last change, but count as no check."""
        return self._page.commands

    def output_of(self, run: CheckRan) -> str:
        return self._page.outputs.get(run.name, "")

    async def refresh(self) -> None:
        desk = self._desk
        configured = desk.configuration.settings.verification.checks
        search_path = desk.shell.environment.get("PATH", "")
        await self.known.refresh(desk.workspace.roots, search_path, configured)

    async def before_call(self, call: "Prepared") -> None:
        # A subagent's own calls come here one by one.
        if call.tool.name == "Agent" or (
            call.access.effect == "read" and call.access.tool != "Bash"
        ):
            return
        page, arguments, folder = self._page, call.arguments, call.context.shell.cwd
        command, sightings, only_checks, is_job = "", [], False, False
        if isinstance(arguments, VerifyArguments):
            check = self.tool.check_of(arguments)
            command, folder = check.command, check.folder
            sightings, only_checks = [Sighting(check)], True
        elif isinstance(arguments, BashArguments):
            command, is_job = arguments.command, arguments.run_in_background
            sightings, only_checks = await to_thread.run_sync(self._read_line, command, folder)
        is_unwatched = not self._desk.configuration.settings.checkpoints.enabled
        is_opaque = call.is_opaque
        needs_fingerprint = is_opaque and (is_job or (is_unwatched and not only_checks))
        fingerprint = await self._fingerprint() if needs_fingerprint else None
        if is_job and is_opaque:
            page.before_jobs = page.before_jobs or fingerprint
            page.may_have_changed |= fingerprint is None
        stamps = await to_thread.run_sync(_stamps, self._at_risk()) if sightings else {}
        page.started[call.call.id] = _Start(
            time=time.monotonic(),
            command=command,
            folder=folder,
            sightings=sightings,
            only_checks=only_checks,
            is_opaque=is_opaque,
            earlier_runs=len(self._runs),
            stamps=stamps,
            fingerprint=fingerprint,
        )

    async def after_call(
        self, call: "Prepared", output: ToolOutput, changed: Sequence[Path] | None
    ) -> ToolOutput:
        """`changed` is None where it is not known which files the call changed."""
        page = self._page
        start = page.started.pop(call.call.id, None)
        if start is None:
            return output
        seconds = time.monotonic() - start.time
        result, is_change = output.command, call.access.effect == "change"
        may_change = is_change and not start.only_checks
        has_changed = may_change and await self._note_change(start, output, changed)
        is_telling = not any(each.flaw or each.is_exact for each in start.sightings)
        if is_change and is_telling and not has_changed and result and result.exit_code == 0:
            page.commands.append(start.command)
        is_off = self._desk.configuration.settings.verification.mode == "off"
        if result is None or not start.sightings or is_off:
            return output
        return self._annotated(output, await self._record(start, result, seconds))

    async def evidence(self) -> Evidence:
        page, desk = self._page, self._desk
        runs = tuple(self._runs)
        for start in page.started.values():
            # It was cancelled, or broke off, and so never said what it changed.
            if start.is_opaque and not start.only_checks:
                page.may_have_changed = True
                page.stale_runs = max(page.stale_runs, start.earlier_runs)
        is_needed = len(runs) > page.stale_runs or page.before_jobs is not None
        fingerprint = await self._fingerprint() if is_needed else None
        has_job_changed = page.before_jobs not in (None, fingerprint)
        has_changed = bool(page.changed) or page.may_have_changed or has_job_changed
        if has_changed:
            await self.refresh()
        unsaved = desk.workspace.buffers.modified().keys() & page.changed.keys()
        return Evidence(
            runs=runs,
            has_changed=has_changed,
            changed=tuple(page.changed),
            is_change_known=not (page.may_have_changed or has_job_changed),
            stale_runs=page.stale_runs,
            fingerprint=fingerprint,
            unsaved=sorted(map(desk.workspace.display, unsaved)),
            checks=self.known.checks,
        )

    @property
    def _runs(self) -> list[CheckRan]:
        turn = self._desk.state.turn
        return turn.runs if turn else []

    @property
    def _page(self) -> _Page:
        turn = self._desk.state.turn
        turn_id = turn.turn_id if turn else None
        if self._last_page.turn_id != turn_id:
            self._last_page = _Page(turn_id)
        return self._last_page

    def _read_line(self, command: str, folder: Path) -> tuple[list[Sighting], bool]:
        checks = self.known.checks
        sightings = [widened(each) for each in recognise(command, folder, checks)]
        return sightings, bool(sightings) and is_only_checks(command, folder, checks)

    def _at_risk(self) -> set[Path]:
        """The files that must hold still during a run. What a build writes may change."""
        return self._page.edited | self._desk.workspace.buffers.modified().keys()

    async def _note_change(
        self, start: _Start, output: ToolOutput, changed: Sequence[Path] | None
    ) -> bool:
        """Returns whether the call may have changed a file."""
        page = self._page
        paths = dict.fromkeys([*output.changed, *(changed or ())])
        is_unknown = changed is None and start.is_opaque
        if is_unknown and start.fingerprint is not None:
            is_unknown = start.fingerprint != await self._fingerprint()
        if not (paths or is_unknown):
            return False
        page.changed |= paths
        page.edited.update(output.changed)
        page.may_have_changed |= is_unknown
        page.stale_runs = len(self._runs)
        page.commands.clear()
        return True

    async def _record(self, start: _Start, result: CommandResult, seconds: float) -> list[CheckRan]:
        def read() -> tuple[str, list[CheckRan], bool]:
            text = whole_output(result)
            runs = runs_of(start.sightings, start.command, start.folder, result, text, seconds)
            return text, runs, _stamps(set(start.stamps)) == start.stamps

        fingerprint = await self._fingerprint()
        text, found, has_held_still = await to_thread.run_sync(read)
        runs = []
        for run in found:
            is_void = run.has_passed and not has_held_still
            flaw = "files changed while it ran" if is_void else run.flaw
            runs.append(run.model_copy(update={"fingerprint": fingerprint, "flaw": flaw}))
            self._desk.recorder.record(runs[-1])
            if run.has_failed:
                self._page.outputs[run.name] = result.output
        if result.exit_code is not None:
            await self._failing.update(start.sightings, start.command, text)
        return runs

    def _annotated(self, output: ToolOutput, runs: Sequence[CheckRan]) -> ToolOutput:
        """The model hears once of each reason why a run did not count, if a count is needed."""
        page, notes = self._page, []
        for run in runs:
            is_news = run.flaw is not None and run.flaw not in page.explained
            if is_news and run.exit_code == 0 and (page.changed or page.may_have_changed):
                page.explained.add(run.flaw or "")
                notes.append(f"[This does not count as the check {run.name}, as {run.flaw}.]")
        counted = [result_of(run) for run in runs if run.counts is not None and run.flaw is None]
        summary = ", ".join([output.summary, *counted[-1:]])
        return replace(output, text="\n".join([output.text, *notes]), summary=summary)

    async def _fingerprint(self) -> str | None:
        desk = self._desk
        return await desk.host.checkpoints.fingerprint(desk.configuration.settings.checkpoints)


def _stamps(paths: set[Path]) -> dict[Path, Stamp]:
    return {path: stamp_of(path) for path in paths}
