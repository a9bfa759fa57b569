"""Decides whether a turn is over when the model answers without a call."""

import os
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context import notes
from zengine_lsp.engine.agent.verification import Verifier
from zengine_lsp.engine.plan.editing import PlanEditor
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning import progress
from zengine_lsp.planning.gaps import find_gaps, untouched_names
from zengine_lsp.planning.words import asked_for_change
from zengine_lsp.protocol.items import Incident
from zengine_lsp.text.questions import ends_with_question
from zengine_lsp.workspace.search.walking import walk_files


class StopHooks:
    """The user's Stop hooks, for one agent in one turn."""

    def __init__(self, turn: TurnState, subagent: str | None = None) -> None:
        self._turn = turn
        self._subagent = subagent
        self._continuations = 0

    async def object_to(self, answer: str) -> bool:
        """Whether a hook sends the agent back, or ends the turn."""
        turn = self._turn
        outcome = await turn.agent.hooks.stopping(self._continuations, answer, self._subagent)
        if outcome.halt is not None:
            turn.end(endings.halted(outcome.halt))
        elif outcome.block is not None:
            self._continuations += 1
            turn.notes.append(notes.kept_working(outcome.block))
            turn.agent.recorder.notice(f"A hook keeps the agent working: {outcome.block}")
        return outcome.ends_chain


class StopPolicy:
    def __init__(
        self, turn: TurnState, tracker: PlanTracker, editor: PlanEditor, verifier: Verifier
    ) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._tracker = tracker
        self._editor = editor
        self._verifier = verifier
        self._stop_hooks = StopHooks(turn)
        self._has_sent_back = False
        self._has_closed_gaps = False

    async def after_answer(self, text: str) -> Ending | None:
        """The turn's ending, or None if the model is to be asked again."""
        tracker = self._tracker
        if tracker.plan.stage == "drafting":
            tracker.draft_from([])
        await self._editor.boundary(before_pass=False)
        tracker.credit_changes()
        tracker.update(progress.answered(tracker.plan, self._turn.done, self._turn.lookups))
        tracker.reflect()
        if await self._hear_out_subagents():
            return None
        if self._has_news() or await self._finds_work_left(text) or self._has_news():
            return None
        if await self._stop_hooks.object_to(text) or await self._verifier.at_stop(text):
            return None
        if self._turn.ending is not None or self._agent.recorder.steering:
            return self._turn.ending
        if not text.strip():
            self._turn.incidents.append(Incident(text="The model's last reply was empty."))
        return endings.COMPLETED

    async def _hear_out_subagents(self) -> bool:
        """Those in the background would be ended with the process, their work half done."""
        agent = self._agent
        at_work = agent.chat.jobs.unreported_work
        if not agent.chat.options.ends_with_turn or not at_work:
            return False
        agent.recorder.set_activity("Waiting for subagents")
        for job in at_work:
            await job.over.wait()
        return True

    def _has_news(self) -> bool:
        return bool(self._agent.recorder.steering or self._turn.notes)

    async def _finds_work_left(self, answer: str) -> bool:
        """Whether the model is sent back. Work that it has asked the user about can wait."""
        if self._tracker.plan.owed and ends_with_question(answer):
            self._tracker.update(progress.wait_for_user(self._tracker.plan))
            return self._send_back()
        return self._send_back() or await self._close_gaps()

    def _send_back(self) -> bool:
        """A model that stops early goes back once, unless the user's own act stopped it."""
        turn, plan = self._turn, self._tracker.plan
        pending = plan.owed
        stopped_by_user = turn.was_refused or plan.stage == "steered"
        if not pending or self._has_sent_back or stopped_by_user or self._agent.chat.mode == "plan":
            return False
        self._has_sent_back = True
        turn.notes.append(notes.sent_back(pending))
        return True

    async def _close_gaps(self) -> bool:
        turn, tracker = self._turn, self._tracker
        has_failed = any(step.status == "failed" for step in tracker.plan.steps)
        is_clean = not (has_failed or tracker.plan.owed or turn.was_refused)
        if self._has_closed_gaps or not is_clean or tracker.plan.stage == "steered":
            return False
        names = untouched_names(turn.requests, turn.done)
        untouched = await to_thread.run_sync(self._locate, names) if names else {}
        # A script changes files that its call does not name.
        changed = self._agent.state.turn.changed if self._agent.state.turn else {}
        untouched = {name: path for name, path in untouched.items() if str(path) not in changed}
        if not asked_for_change(turn.requests):
            seen = self._agent.state.seen
            untouched = {name: path for name, path in untouched.items() if str(path) not in seen}
        gaps = find_gaps(tracker.plan, turn.requests, turn.done, untouched, turn.lookups)
        if self._agent.chat.mode == "plan":
            gaps = [spec for spec in gaps if spec.tool != "Edit"]
        if not gaps:
            return False
        self._has_closed_gaps = True
        plan = tracker.plan
        added = [spec.step(plan.next_id + index, "engine") for index, spec in enumerate(gaps)]
        tracker.update(plan.but(steps=(*plan.steps, *added), next_id=plan.next_id + len(added)))
        turn.notes.append(notes.gaps_added(added))
        return True

    def _locate(self, names: list[str]) -> dict[str, Path]:
        """The workspace file that each name stands for, where exactly one readable file does."""
        workspace = self._agent.workspace
        direct = {name: workspace.resolve(name).real for name in names}
        # Unlike pathlib, this says no to a name that is too long for a file.
        found = {name: [path] for name, path in direct.items() if os.path.isfile(path)}  # noqa: PTH113
        bare = {name for name in names if name not in found and "/" not in name}
        for path in walk_files(workspace.root) if bare else ():
            if path.name in bare:
                found.setdefault(path.name, []).append(path)
        return {
            name: paths[0]
            for name, paths in found.items()
            if len(paths) == 1
            and workspace.contains(paths[0])
            and self._agent.chat.permissions.may_read(paths[0])
        }
