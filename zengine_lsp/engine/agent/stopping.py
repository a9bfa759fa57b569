"""The one judge of whether a turn goes on."""

import os
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context import notes
from zengine_lsp.engine.calls.scheduler import Crew
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning import progress
from zengine_lsp.planning.gaps import find_gaps, untouched_names
from zengine_lsp.planning.words import asked_for_change
from zengine_lsp.protocol.items import Incident
from zengine_lsp.providers.port import Reply
from zengine_lsp.tools.arguments.written_calls import is_written_call
from zengine_lsp.workspace.search.walking import walk_files

_MOST_WRITTEN_CALLS = 3


class StopPolicy:
    """Each method returns the ending, or None if the model is to be asked again."""

    def __init__(self, course: TurnState, executor: PlanTracker, crew: Crew) -> None:
        self._course = course
        self._desk = course.desk
        self._executor = executor
        self._review = crew.review
        self._verifier = crew.verifier
        self._continuations = 0
        self._has_sent_back = False
        self._has_closed_gaps = False
        self._written_calls: set[int] = set()
        """The rounds whose reply was a call written as text."""

    def before_request(self) -> Ending | None:
        settings, journal = self._desk.configuration.settings, self._desk.recorder.journal
        if self._course.ending is not None:
            return self._course.ending
        if journal is not None and (complaint := journal.complaint) is not None:
            return endings.failed(complaint, can_continue=True)
        if self._course.rounds >= settings.agents.max_turns:
            return endings.round_cap(settings.agents.max_turns)
        # A subagent in the background outlasts the settings that it was launched with.
        main = self._desk.main
        cap, spent = main.configuration.settings.model.max_chat_cost_usd, main.state.usage.cost_usd
        if cap is not None and spent is not None and spent >= cap:
            return endings.spending_cap(spent, cap)
        return None

    async def after_answer(self, reply: Reply) -> Ending | None:
        """Judge a reply that holds no call."""
        if reply.stop == "cut":
            return endings.REPLY_CUT
        if reply.stop == "paused":
            self._course.notes.append(notes.GO_ON)
            return None
        if self.asks_for_a_real_call(reply.message.text):
            return None
        executor = self._executor
        if executor.plan.stage == "drafting":
            executor.draft_from([])
        await self._review.boundary(before_pass=False)
        executor.update(progress.answered(executor.plan, self._course.done, self._course.ground))
        executor.reflect()
        if await self._hear_out_subagents():
            return None
        if self._has_news() or self._send_back() or await self._close_gaps() or self._has_news():
            return None
        text = reply.message.text
        if await self.hooks_object(text) or await self._verifier.at_stop(text):
            return None
        if self._course.ending is not None or self._desk.state.queue:
            return self._course.ending
        if not text.strip():
            self._course.incidents.append(Incident(text="The model's last reply was empty."))
        return endings.COMPLETED

    def asks_for_a_real_call(self, answer: str) -> bool:
        """Whether the answer is a call written as text. Too many in a row end the turn."""
        course, desk = self._course, self._desk
        if not is_written_call(
            answer, desk.offered, course.requests, desk.state.history.messages()
        ):
            return False
        self._written_calls.add(course.rounds)
        if all(course.rounds - back in self._written_calls for back in range(_MOST_WRITTEN_CALLS)):
            course.end(endings.CALLS_AS_TEXT)
        else:
            course.notes.append(notes.CALL_AS_TEXT)
            desk.recorder.notice("The model wrote a tool call as text, so it is asked again.")
        return True

    async def hooks_object(self, answer: str, agent: str | None = None) -> bool:
        """Whether a Stop hook sends the agent back, or ends the turn."""
        outcome = await self._desk.hooks.stopping(self._continuations, answer, agent)
        if outcome.halt is not None:
            self._course.end(endings.halted(outcome.halt))
        elif outcome.block is not None:
            self._continuations += 1
            self._course.notes.append(notes.kept_working(outcome.block))
            self._desk.recorder.notice(f"A hook keeps the agent working: {outcome.block}")
        return outcome.ends_chain

    async def _hear_out_subagents(self) -> bool:
        """Those in the background would be ended with the process, their work half done."""
        desk = self._desk
        at_work = desk.jobs.unreported_work
        if not desk.host.ends_with_turn or not at_work:
            return False
        desk.recorder.set_activity("Waiting for subagents")
        for job in at_work:
            await job.over.wait()
        return True

    def _has_news(self) -> bool:
        return bool(self._desk.state.queue or self._course.notes)

    def _send_back(self) -> bool:
        """A model that stops early goes back once, unless the user's own act stopped it."""
        course, plan = self._course, self._executor.plan
        pending = plan.owed
        stopped_by_user = course.was_refused or plan.stage == "steered"
        if not pending or self._has_sent_back or stopped_by_user or self._desk.mode == "plan":
            return False
        self._has_sent_back = True
        course.notes.append(notes.sent_back(pending))
        return True

    async def _close_gaps(self) -> bool:
        course, executor = self._course, self._executor
        has_failed = any(step.status == "failed" for step in executor.plan.steps)
        is_clean = not (has_failed or executor.plan.owed or course.was_refused)
        if self._has_closed_gaps or not is_clean or executor.plan.stage == "steered":
            return False
        names = untouched_names(course.requests, course.done)
        untouched = await to_thread.run_sync(self._locate, names) if names else {}
        # A script changes files that its call does not name.
        changed = self._desk.state.turn.changed if self._desk.state.turn else {}
        untouched = {name: path for name, path in untouched.items() if str(path) not in changed}
        if not asked_for_change(course.requests):
            seen = self._desk.state.seen
            untouched = {name: path for name, path in untouched.items() if str(path) not in seen}
        gaps = find_gaps(executor.plan, course.requests, course.done, untouched, course.ground)
        if self._desk.mode == "plan":
            gaps = [sketch for sketch in gaps if sketch.tool != "Edit"]
        if not gaps:
            return False
        self._has_closed_gaps = True
        plan = executor.plan
        added = [sketch.step(plan.next_id + index, "engine") for index, sketch in enumerate(gaps)]
        executor.update(plan.but(steps=(*plan.steps, *added), next_id=plan.next_id + len(added)))
        course.notes.append(notes.gaps_added(added))
        return True

    def _locate(self, names: list[str]) -> dict[str, Path]:
        """The workspace file that each name stands for, where exactly one readable file does."""
        workspace = self._desk.workspace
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
            if len(paths) == 1 and workspace.contains(paths[0]) and self._desk.may_read(paths[0])
        }
