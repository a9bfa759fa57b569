"""Watches a chat's calls, its subagents' too, and keeps the evidence that a badge rests on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.checks.diagnostics import Diagnostics, FailingTests
from zengine_lsp.engine.checks.watching import CheckLine, RunWatch, line_of
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.process.shell import CommandResult
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import tool_info
from zengine_lsp.store.check_records import CheckRan
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.verify import Verify
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.verify.badge import Evidence
from zengine_lsp.verify.discovery import KnownChecks
from zengine_lsp.verify.ecosystems.python import drop_stale_bytecode
from zengine_lsp.verify.evidence import runs_of, whole_output
from zengine_lsp.verify.ownership import is_source
from zengine_lsp.verify.recognition import is_only_checks
from zengine_lsp.verify.wording import result_of
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.checkpoints.owners import CallChanges


@dataclass(frozen=True)
class _Start:
    line: CheckLine
    watch: RunWatch
    may_change_anything: bool
    earlier_runs: int
    earlier_changes: int
    fingerprint: str | None
    """Taken only where no checkpoint will tell what the call changed."""


@dataclass
class _Page:
    """One turn's part of the ledger. Its runs are in the journal."""

    turn_id: str | None = None
    changed: dict[Path, None] = field(default_factory=dict)
    """Without what the checks built."""
    edited: set[Path] = field(default_factory=set)
    """By the file-writing tools."""
    may_have_changed: bool = False
    before_jobs: str | None = None
    """The fingerprint from before the first background job, whose changes no call reports."""
    changes: int = 0
    """How many calls changed something. Those of subagents can end in the middle of a run."""
    stale_runs: int = 0
    started: dict[str, _Start] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    """What the latest failed run of each check printed."""
    explained: set[str] = field(default_factory=set)


class CheckRuns:
    def __init__(
        self,
        recorder: Recorder,
        setup: ChatSetup,
        checkpoints: Checkpoints,
        diagnostics: Diagnostics,
    ) -> None:
        self._recorder = recorder
        self._setup = setup
        self._workspace = setup.project.workspace
        self._checkpoints = checkpoints
        self.known = KnownChecks()
        self.tool = Verify(self.known)
        self.calls_begun = 0
        self.changes_begun = 0
        """Both only grow, so that a caller can tell whether any has begun since it last looked."""
        self._failing = FailingTests(diagnostics, self._workspace)
        self._last_page = _Page()

    @property
    def commands(self) -> Sequence[str]:
        """The turn's shell lines that ended well after the last change, but count as no check."""
        return self._page.commands

    def output_of(self, run: CheckRan) -> str:
        return self._page.outputs.get(run.name, "")

    def replace_output(self, result: CommandResult | None, text: str) -> None:
        """A hook has replaced what this command printed."""
        outputs = self._page.outputs
        outputs |= {name: text for name in outputs if result and outputs[name] == result.output}

    async def refresh(self) -> None:
        """How a check is run depends on what is installed, so this waits for the user's PATH."""
        await self.find(await self._setup.whole_environment())

    async def find(self, environment: Mapping[str, str]) -> None:
        configured = self._setup.settings.verification.checks
        search_path = environment.get("PATH", "")
        await self.known.refresh(self._workspace.roots, search_path, configured)

    def is_own_check(self, access: Access, folder: Path) -> bool:
        """Whether a call needs no step, as it only runs the project's checks."""
        if access.tool != "Bash":
            return False
        line, checks = access.subject or "", self.known.checks
        writes_more = bool(access.writes) and not any(each.command == line for each in checks)
        return access.is_own_check or (not writes_more and is_only_checks(line, folder, checks))

    async def refresh_for(self, calls: Iterable[ToolCall]) -> None:
        """Find the checks again, if one of these calls could run one."""
        if any(tool_info(call.name).kind == "execute" for call in calls):
            await self.refresh()

    async def before_call(self, call: PreparedCall) -> None:
        """For every change, and every shell line."""
        self.calls_begun += 1
        self.changes_begun += call.access.effect == "change"
        page, line = self._page, await line_of(call, self.known.checks)
        may_change_anything = call.is_opaque and not line.only_checks
        is_unwatched = line.is_job or not self._setup.settings.checkpoints.enabled
        fingerprint = await self._fingerprint() if may_change_anything and is_unwatched else None
        if may_change_anything and line.is_job:
            page.before_jobs = page.before_jobs or fingerprint
        watch = RunWatch(self._workspace)
        if line.sightings:
            await to_thread.run_sync(drop_stale_bytecode, tuple(page.changed))
            await watch.hold(page.edited)
        start = _Start(line, watch, may_change_anything, len(self._runs), page.changes, fingerprint)
        page.started[call.call.id] = start

    async def after_call(
        self, call: PreparedCall, output: ToolOutput, changes: CallChanges
    ) -> ToolOutput:
        page = self._page
        start = page.started.get(call.call.id)
        if start is None:
            return output
        line, result = start.line, output.command
        paths = [*output.changed, *changes.own]
        if line.only_checks:
            paths = [path for path in paths if is_source(path, self._workspace.root)]
        is_unknown = not changes.is_complete and start.may_change_anything
        if is_unknown and start.fingerprint is not None:
            is_unknown = start.fingerprint != await self._fingerprint()
        del page.started[call.call.id]
        was_overtaken = page.changes != start.earlier_changes
        if paths or is_unknown:
            page.changed |= dict.fromkeys(paths)
            page.edited.update(() if call.is_opaque else paths)
            page.may_have_changed |= is_unknown
            page.changes += 1
            page.stale_runs = len(self._runs)
            page.commands.clear()
        elif call.is_opaque and line.may_be_unknown_check and result and result.exit_code == 0:
            page.commands.append(line.command)
        is_off = self._setup.settings.verification.mode == "off"
        if result is None or not line.sightings or is_off:
            return output
        has_held_still = not (paths or was_overtaken) and await start.watch.has_held_still()
        return self._annotated(output, await self._record(start, result, has_held_still))

    async def evidence(self) -> Evidence:
        page, runs = self._page, tuple(self._runs)
        # These were cancelled, or broke off, and so never said what they changed.
        silent = [start for start in page.started.values() if start.may_change_anything]
        stale_runs = max([page.stale_runs, *(start.earlier_runs for start in silent)])
        is_needed = len(runs) > stale_runs or page.before_jobs is not None
        fingerprint = await self._fingerprint() if is_needed else None
        is_unknown = page.may_have_changed or page.before_jobs not in (None, fingerprint)
        has_changed = bool(page.changed or silent) or is_unknown
        if has_changed:
            await self.refresh()
        unsaved = self._workspace.buffers.modified().keys() & page.changed.keys()
        return Evidence(
            runs=runs,
            has_changed=has_changed,
            changed=tuple(page.changed),
            is_change_known=not (is_unknown or silent),
            stale_runs=stale_runs,
            fingerprint=fingerprint,
            unsaved=sorted(map(self._workspace.display, unsaved)),
            checks=self.known.checks,
        )

    @property
    def _runs(self) -> list[CheckRan]:
        turn = self._recorder.state.turn
        return turn.runs if turn else []

    @property
    def _page(self) -> _Page:
        turn = self._recorder.state.turn
        turn_id = turn.turn_id if turn else None
        if self._last_page.turn_id != turn_id:
            self._last_page = _Page(turn_id)
        return self._last_page

    async def _record(
        self, start: _Start, result: CommandResult, has_held_still: bool
    ) -> list[CheckRan]:
        line = start.line
        fingerprint = await self._fingerprint()
        text = await to_thread.run_sync(whole_output, result)
        found = await to_thread.run_sync(
            runs_of, line.sightings, line.command, line.folder, result, text
        )
        runs = []
        for run in found:
            is_void = run.has_passed and not has_held_still
            flaw = "files changed while it ran" if is_void else run.flaw
            runs.append(run.model_copy(update={"fingerprint": fingerprint, "flaw": flaw}))
            self._recorder.record(runs[-1])
            if run.has_failed:
                self._page.outputs[run.name] = result.output
        if result.exit_code is not None:
            await self._failing.update(line.sightings, line.command, text)
        return runs

    def _annotated(self, output: ToolOutput, runs: Sequence[CheckRan]) -> ToolOutput:
        """The model hears once of each reason why a pass did not count, if a count is needed."""
        page, notes = self._page, []
        for run in runs if page.changed or page.may_have_changed else ():
            if run.flaw is not None and run.flaw not in page.explained and run.exit_code == 0:
                page.explained.add(run.flaw)
                notes.append(f"[This does not count as the check {run.name}, as {run.flaw}.]")
        counted = [result_of(run) for run in runs if run.counts is not None and run.flaw is None]
        summary = ", ".join([output.summary, *counted[-1:]])
        return replace(output, text="\n".join([output.text, *notes]), summary=summary)

    async def _fingerprint(self) -> str | None:
        return await self._checkpoints.fingerprint(self._setup.settings.checkpoints)
