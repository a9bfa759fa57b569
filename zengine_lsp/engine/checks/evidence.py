"""Watches a chat's calls, its subagents' too, and keeps the evidence that a badge rests on."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.engine.checks.following import Follower
from zengine_lsp.engine.checks.ledger import Ledger
from zengine_lsp.engine.checks.lines import CheckLine, line_of, match_where_it_ran
from zengine_lsp.engine.checks.outputs import Outputs
from zengine_lsp.engine.checks.states import FileState, FileStates, LineStates
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.record.file_history import parsed_changes
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.process.shell import CommandResult
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.items import ReceiptItem
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import tool_info
from zengine_lsp.store.check_records import CheckRan, FailedTest, FailuresListed
from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.text.wording import listed
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.verify import Verify, temporary_folder
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.verify import wording
from zengine_lsp.verify.badge import Evidence
from zengine_lsp.verify.discovery import CheckFinder, KnownChecks
from zengine_lsp.verify.ecosystems.python import drop_stale_bytecode
from zengine_lsp.verify.ownership import is_source
from zengine_lsp.verify.recognition import is_only_checks, recognise
from zengine_lsp.verify.results.capture import Capture, read_end
from zengine_lsp.verify.results.reports import is_same
from zengine_lsp.verify.results.runs import implied_by, run_of
from zengine_lsp.verify.standing import standing
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.checkpoints.owners import CallChanges
from zengine_lsp.workspace.checkpoints.scans.snapshot import TreeSnapshot
from zengine_lsp.workspace.checkpoints.versions import CheckpointError, Version


class FilesBefore(Protocol):
    async def __call__(self, turn_id: str, *, is_whole: bool) -> Mapping[Path, bytes | None]:
        """The files that a turn changed, as they were before it. Raises `CheckpointError`."""


class _Start(Struct, frozen=True):
    line: CheckLine
    may_change_anything: bool
    fingerprint: str | None
    """Taken only where no checkpoint will tell what the call changed."""
    capture: Capture | None = None
    state: FileState = field(default_factory=dict)


class _Calls(Struct):
    """What is known of one turn's calls, beside their runs."""

    started: dict[str, _Start] = field(default_factory=dict)
    edited: set[Path] = field(default_factory=set)
    """By the file-writing tools."""
    before_jobs: str | None = None
    """The fingerprint from before the first background job, whose changes no call reports."""
    commands: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    """What the latest failed run of each check printed."""


class CheckRuns:
    def __init__(
        self,
        recorder: Recorder,
        setup: ChatSetup,
        checkpoints: Checkpoints,
        finder: CheckFinder,
        files_before: FilesBefore,
        follower: Follower,
    ) -> None:
        self._recorder = recorder
        self._setup = setup
        self._workspace = setup.project.workspace
        self._checkpoints = checkpoints
        self.files_before = files_before
        self.follower = follower
        self.known = KnownChecks(finder)
        self.tool = Verify(self.known)
        self.calls_begun = 0
        self.changes_begun = 0
        """Both only grow, so that a caller can tell whether any has begun since it last looked."""
        self._outputs = Outputs(self._workspace.root)
        self._turn: tuple[Ledger, _Calls] | None = None

    @property
    def ledger(self) -> Ledger:
        return self._of_this_turn()[0]

    @property
    def commands(self) -> Sequence[str]:
        """The turn's shell lines that ended well after the last change, but count as no check."""
        return self._calls.commands

    def output_of(self, run: CheckRan) -> str:
        return self._calls.outputs.get(run.name, "")

    def replace_output(self, result: CommandResult | None, text: str) -> None:
        """A hook has replaced what this command printed."""
        outputs = self._calls.outputs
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

    async def before_call(self, call: PreparedCall) -> PreparedCall:
        """For every change, and every shell line. Run the call that this returns."""
        self.calls_begun += 1
        self.changes_begun += call.access.effect == "change"
        calls, line = self._calls, await line_of(call, self.known.checks)
        may_change_anything = call.is_opaque and not line.only_checks
        is_unwatched = line.is_job or not self._setup.settings.checkpoints.enabled
        fingerprint = (await self._look())[1] if may_change_anything and is_unwatched else None
        if may_change_anything and line.is_job:
            calls.before_jobs = calls.before_jobs or fingerprint
        start = _Start(line, may_change_anything, fingerprint)
        if line.sightings:
            await to_thread.run_sync(drop_stale_bytecode, self._touched())
        if line.sightings and self._setup.settings.verification.mode != "off":
            state, _ = await self._look()
            # Without room for its files the line runs as it is, and shows nothing.
            with suppress(OSError):
                capture = Capture(line.sightings, temporary_folder(call.context.shell))
                start = replace(start, capture=capture, state=state)
                call = replace(call, context=replace(call.context, rewrite=capture.rewrite))
        calls.started[call.call.id] = start
        return call

    async def after_call(
        self, call: PreparedCall, output: ToolOutput, changes: CallChanges
    ) -> ToolOutput:
        ledger, calls = self._of_this_turn()
        start = calls.started.get(call.call.id)
        if start is None:
            return output
        line, result, paths = start.line, output.command, set(output.changed)
        if line.only_checks:
            written = {path for path in paths if not is_source(path, self._workspace.root)}
            ledger.not_changes |= written - self.changed().keys()
            paths -= written
        elif not line.sightings:
            ledger.not_changes -= paths
            self._outputs.paths -= paths
        is_unknown = not changes.is_complete and start.may_change_anything
        if is_unknown and start.fingerprint is not None:
            is_unknown = start.fingerprint != (await self._look())[1]
        del calls.started[call.call.id]
        ledger.unknown_changes += is_unknown
        if paths or is_unknown:
            calls.edited.update(() if call.is_opaque else paths)
            calls.commands.clear()
        elif call.is_opaque and not line.sightings and result and result.exit_code == 0:
            calls.commands.append(line.command)
        runs = await self._record(call, start, result, changes) if result else []
        return self._annotated(output, line, runs)

    def changed(self) -> dict[Path, None]:
        """The files that the turn has changed, without what checks wrote and what was put back."""
        ledger = self.ledger
        first: dict[Path, Version | None] = {}
        last: dict[Path, Version | None] = {}
        for change in parsed_changes(self._recorder.state.file_history.rows([ledger.subject])):
            first.setdefault(Path(change.path), change.before)
            last[Path(change.path)] = change.after
        put_back = {path for path in first if first[path] == last[path]}
        left_out = put_back | ledger.not_changes | self._outputs.paths
        return dict.fromkeys(path for path in self._touched() if path not in left_out)

    async def evidence(self) -> Evidence:
        ledger, calls = self._of_this_turn()
        # These were cancelled, or broke off, and so never said what they changed.
        is_silent = any(start.may_change_anything for start in calls.started.values())
        state, fingerprint = None, None
        if ledger.runs or ledger.proofs or calls.before_jobs is not None:
            state, fingerprint = await self._look()
        has_job_changed = calls.before_jobs not in (None, fingerprint)
        is_unknown = is_silent or has_job_changed or ledger.unknown_changes > 0
        changed = self.changed()
        earlier: Mapping[Path, bytes | None] = {}
        # Changes that were all put back still call for another run of a check that they broke.
        is_undone = any(run.has_failed for run, _ in ledger.runs) and bool(calls.edited)
        if changed or is_unknown or is_undone:
            await self.refresh()
            with suppress(CheckpointError):
                earlier = await self.files_before(ledger.subject, is_whole=False)
        unsaved = self._workspace.buffers.modified().keys() & changed.keys()
        draft = Evidence(
            runs=[run for run, _ in ledger.runs],
            has_changed=bool(changed) or is_unknown or is_undone,
            changed=tuple(changed),
            is_change_known=not is_unknown,
            earlier_failures=ledger.earlier_failures,
            fingerprint=fingerprint,
            unsaved=sorted(map(self._workspace.display, unsaved)),
            checks=self.known.checks,
            display=self._workspace.display,
        )
        if not draft.has_changed and not ledger.runs:
            return draft
        settings = self._setup.settings.checkpoints
        state = None if is_silent and fingerprint is None else state

        def read(version: Version) -> bytes:
            if not settings.enabled:
                raise CheckpointError("checkpoints are off")
            return self._checkpoints.contents(settings).comparable(version)

        outputs = frozenset(self._outputs.paths)
        return await to_thread.run_sync(ledger.weigh, draft, state, outputs, earlier, read)

    async def take_up(self, subject: str, with_runs: bool) -> None:
        """Have this turn judge an earlier one's changes, with what still holds of its evidence."""
        ledger, history = self.ledger, self._recorder.state.checks
        ledger.subject = subject
        # Without checkpoints, it may be known only that the turn changed something.
        ledger.unknown_changes += not self._touched()
        state, fingerprint = await self._look()
        for judged in history.about(subject):
            ledger.proofs += ((test, judged.fingerprint) for test in judged.proven_by)
            if with_runs and fingerprint is not None and judged.fingerprint == fingerprint:
                ledger.runs = [(run, state) for run in judged.current]
        await self.refresh()
        for run, _ in ledger.runs:
            found = recognise(run.command, Path(run.folder), self.known.checks)
            ledger.runners |= {each.match.check.id: each.match.check for each in found}

    def list_failures(self, failures: Iterable[FailedTest], checks: Iterable[str] = ()) -> None:
        """Put on record which tests are failing now, and show them. These checks have just run."""
        state, listed_now = self._recorder.state, tuple(failures)
        if listed_now != state.checks.failures(state.file_history):
            self._recorder.record(FailuresListed(turn_id=self.ledger.turn_id, failures=listed_now))
        self.follower.show_failures(checks)

    async def snapshot(self) -> TreeSnapshot | None:
        return await self._checkpoints.look(self._setup.settings.checkpoints)

    @property
    def _calls(self) -> _Calls:
        return self._of_this_turn()[1]

    def _of_this_turn(self) -> tuple[Ledger, _Calls]:
        state, root = self._recorder.state, self._workspace.root
        turn_id = state.turn.turn_id if state.turn else ""
        if self._turn is None or self._turn[0].turn_id != turn_id:
            failures = state.checks.failures(state.file_history)
            self._turn = Ledger(turn_id, turn_id, root, FileStates(root), failures), _Calls()
        return self._turn

    def _touched(self) -> list[Path]:
        state, subject = self._recorder.state, self.ledger.subject
        if state.turn is not None and state.turn.turn_id == subject:
            return list(map(Path, state.turn.changed))
        receipts = (it for it in state.items.values() if isinstance(it, ReceiptItem))
        links = (link for it in receipts if it.turn_id == subject for link in it.files)
        return list(filter(None, (path_from_uri(link.uri) for link in links)))

    async def _look(self) -> tuple[FileState, str | None]:
        """The files as they are now, and their fingerprint if the workspace can be scanned."""
        ledger, snapshot = self.ledger, await self.snapshot()
        if snapshot is None:
            known = self.changed()
            return await to_thread.run_sync(
                ledger.states.by_stamps, known, ledger.unknown_changes
            ), None
        return await to_thread.run_sync(
            lambda: (ledger.states.of(snapshot), snapshot.fingerprint())
        )

    async def _record(
        self, call: PreparedCall, start: _Start, result: CommandResult, changes: CallChanges
    ) -> list[CheckRan]:
        if (capture := start.capture) is None:
            return []
        (ledger, calls), workspace = self._of_this_turn(), self._workspace
        after, fingerprint = await self._look()
        line = LineStates(ledger.states, start.state, after, set(calls.edited), changes.by_others)

        def read() -> list[tuple[CheckRan, FileState]]:
            found: list[tuple[CheckRan, FileState]] = []
            whole = (read_end(result.saved) if result.saved else None) or result.output
            for captured in capture.runs(result.exit_code, whole, result.seconds):
                match = match_where_it_ran(captured, self.known.checks)
                if match is None or not (
                    match.check.is_configured or workspace.contains(match.check.folder)
                ):
                    continue
                folder = match.check.folder
                root = next(filter(folder.is_relative_to, workspace.roots), folder)
                run = run_of(captured, match, root, result.timed_out, call.context.shell.redact)
                state, moved = line.seen_by(captured, self._outputs)
                if moved and run.has_passed:
                    names = listed(map(str, moved), workspace.display)
                    run = run.model_copy(update={"flaw": wording.changed_under(names)})
                if not ledger.states.differences(state, after):
                    run = run.model_copy(update={"fingerprint": fingerprint})
                implies = implied_by(run, match.check, self.known.checks)
                run = run.model_copy(update={"implies": implies})
                ledger.runners[run.name] = match.check
                found.append((run, state))
            return found

        try:
            found = await to_thread.run_sync(read)
        finally:
            capture.remove()
        ledger.runs += found
        runs, every = [run for run, _ in found], [run for run, _ in ledger.runs]
        failed = [*ledger.earlier_failures, *(test for run in every for test in run.failures)]
        for run in runs:
            self._recorder.record(_for_the_journal(run, failed))
            if run.has_failed:
                calls.outputs[run.name] = result.output
        failing = standing(every, runs, ledger.earlier_failures)
        whole = (run.name for run in runs if run.flaw is None and run.difference is None)
        self.list_failures((each.test for each in failing if each.test), whole)
        return runs

    def _annotated(
        self, output: ToolOutput, line: CheckLine, runs: Sequence[CheckRan]
    ) -> ToolOutput:
        """The model hears at once of a run that does not count, or whose failure the line hid."""
        is_hidden = output.command is not None and output.command.exit_code == 0
        has_changed = bool(output.changed or self._touched()) or self.ledger.unknown_changes > 0
        notes = [wording.remark_on(run, is_hidden, has_changed) for run in runs]
        if line.unseen is not None and has_changed:
            notes.append(f"This does not count as a check, as {line.unseen}.")
        counted = [wording.result_of(run) for run in runs if run.counts and run.flaw is None]
        return replace(
            output,
            text="\n".join([output.text, *(f"[{it}]" for it in dict.fromkeys(notes) if it)]),
            summary=", ".join([output.summary, *counted[-1:]]),
            went_badly=output.went_badly or any(run.has_failed for run in runs),
        )


def _for_the_journal(run: CheckRan, failed: Sequence[FailedTest]) -> CheckRan:
    """Thousands of names for each run would make a long chat slow to open."""
    kept = {
        name: tuple(test for test in tests if any(is_same(test, each) for each in failed))
        for name, tests in (("passes", run.passes), ("skips", run.skips))
    }
    return run.model_copy(update=kept)
