"""Runs the calls of one reply: reads together, everything else alone and in order.

Each call goes through `_prepare` (its arguments and `PreToolUse` hooks), `_admit` (the gate) and
`_execute` (the tool, its `PostToolUse` hooks and its recorded result).
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import anyio

from zengine_lsp.engine.calls.steps import Steps
from zengine_lsp.engine.calls.tool_host import TurnToolHost
from zengine_lsp.engine.calls.toolset import Toolset, ToolSource
from zengine_lsp.engine.plan.limits import PlanLimits
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.results import Result, finish_call, start_call
from zengine_lsp.engine.scopes.internal_calls import Authority
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_info
from zengine_lsp.text.wording import shortened
from zengine_lsp.tools.chat.skill import SkillArguments, SkillTool
from zengine_lsp.tools.prepared import PreparedCall

if TYPE_CHECKING:
    from zengine_lsp.engine.calls.gate import Admission, Gate
    from zengine_lsp.engine.calls.runner import CallRunner

_CUT_SHORT = Result("cancelled", "Cancelled by user.", "cancelled by user")


class Scheduler:
    """The gate and the runner are imported for the first call, as a request needs neither."""

    def __init__(
        self, turn: TurnState, limits: PlanLimits, steps: Steps | None, tools: Toolset
    ) -> None:
        self._turn = turn
        self._recorder = turn.agent.recorder
        self._steps = steps
        self._tools = tools
        self._limits = limits
        self._failed_edits: set[str] = set()
        self._batch_size = 0

    @cached_property
    def _gate(self) -> Gate:
        from zengine_lsp.engine.calls.gate import Gate

        return Gate(self._turn, self._limits, self._steps)

    @cached_property
    def _runner(self) -> CallRunner:
        from zengine_lsp.engine.calls.runner import CallRunner

        return CallRunner(self._turn, self._limits, self._tools)

    async def refresh_tools(self) -> None:
        """Take up tools that have appeared, as an MCP server's do. Call it before each request."""
        await self._turn.agent.mcp.catch_up()
        if self._turn.agent.is_main:
            self._turn.agent.mcp.offer_sign_ins(self._turn.agent.cards)
        self._tools.refresh()

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """Carry out a reply's calls. If the turn ends first, closing it gives the rest a result."""
        await self._turn.agent.chat.checks.refresh_for(calls)
        self._failed_edits.clear()
        self._batch_size = sum(call.name != "Plan" for call in calls)
        waiting = deque(await self._draft(calls, self._steps.tracker) if self._steps else calls)
        while waiting and self._turn.ending is None:
            alone = await self._run_together(waiting)
            if alone is not None and (subagent := self._subagent_of(alone)) is not None:
                alone = await self._fork(alone, subagent)
            if alone is not None and (admission := await self._admit(alone)) is not None:
                await self._execute(alone, admission)

    async def call_tool(
        self, tool: str, arguments: JsonObject, authority: Authority, is_shown: bool = True
    ) -> Result:
        """Make a call that no model asked for, such as a check. It meets the same gate."""
        call = await self._runner.prepare(
            ToolCall(id=new_id("internal"), name=tool, arguments=arguments)
        )
        # Such a read only adds context, and the turn does as well without it.
        is_dispensable = authority == "only_if_allowed" and not is_shown
        if not isinstance(call, Result):
            call = await self._runner.with_pre_hooks(call, is_dispensable)
        if isinstance(call, Result):
            return call
        admission = await self._gate.admit_internal(call, authority)
        if is_shown:
            start_call(self._recorder, call.call, call.title, None, call.access.effect == "read")
            self._recorder.set_activity(shortened(call.name_for_user, 60))
        result = _CUT_SHORT
        try:
            ran = admission.refusal or await self._runner.run(
                call, admission.reviewed, admission.sandbox
            )
            result = self._runner.if_hooks_cancelled(call, ran)
            result = await self._runner.with_post_hooks(call, ran, by_engine=True)
        finally:
            if is_shown:
                has_run = result.status in ("ok", "cancelled")
                finish_call(self._recorder, call.call, result, has_run and call.is_opaque)
        if result.status == "ok" and call.access.effect == "read":
            self._turn.done.append(call.access)
        return result

    async def _draft(self, calls: Sequence[ToolCall], tracker: PlanTracker) -> Sequence[ToolCall]:
        """See that there is a plan before anything is read. Returns the calls that remain."""
        stage = tracker.plan.stage
        draft = next((call for call in calls if call.name == "Plan"), None)
        if stage == "running" or (draft is None and stage == "steered"):
            return calls
        if draft is None:
            tried = [await self._runner.prepare(call) for call in calls]
            prepared = [each for each in tried if isinstance(each, PreparedCall)]
            if not all(tool_info(each.tool.name).needs_no_plan for each in prepared):
                tracker.draft_from([each.access for each in prepared])
            return calls
        rest = [call for call in calls if call is not draft]
        plan_call = await self._prepare(draft)
        if plan_call and (admission := await self._admit(plan_call)):
            await self._execute(plan_call, admission)
        if tracker.plan.stage != "drafting":
            return rest
        # Nothing is read meanwhile, so that the next try is still an up-front plan.
        for call in rest:
            refusal = Result.denied("Not run, as the Plan call failed. Send both again.", "no plan")
            finish_call(self._recorder, call, refusal)
        return ()

    async def _run_together(self, waiting: deque[ToolCall]) -> PreparedCall | None:
        """Run the leading reads and subagents together. Returns the next call, to run alone."""
        async with anyio.create_task_group() as together:
            while waiting and self._turn.ending is None:
                call = await self._prepare(waiting.popleft())
                if call is None:
                    continue
                is_pausing = self._steps and self._steps.editor.is_due(before_pass=True)
                if not call.runs_with_others or is_pausing or self._subagent_of(call):
                    return call
                if (admission := await self._admit(call)) is not None:
                    together.start_soon(self._execute, call, admission)
        return None

    async def _prepare(self, call: ToolCall) -> PreparedCall | None:
        """Validate a call, and run its hooks. One that cannot go on gets its result here."""
        prepared = await self._runner.prepare(call)
        if isinstance(prepared, PreparedCall) and prepared.is_opaque and self._failed_edits:
            # A test of code that is half changed misleads, and a commit of it does harm.
            files = ", ".join(sorted(self._failed_edits))
            text = f"Not run: the edit of {files} before it failed."
            finish_call(self._recorder, call, Result.held(f"{text} Put that right first.", text))
            return None
        identity = prepared.identity if isinstance(prepared, PreparedCall) else _raw_identity(call)
        if isinstance(prepared, PreparedCall):
            prepared = await self._runner.with_pre_hooks(prepared)
        if isinstance(prepared, PreparedCall):
            return prepared
        finish_call(self._recorder, call, prepared)
        self._end_if_looping(call.name, identity, prepared)
        return None

    def _subagent_of(self, call: PreparedCall) -> str | None:
        """The one that is to carry out the skill which this call loads, if it asks for one."""
        agent, tool, arguments = self._turn.agent, call.tool, call.arguments
        if isinstance(tool, SkillTool) and isinstance(arguments, SkillArguments):
            return (
                tool.subagent_of(arguments, agent.chat.mode) if "Agent" in agent.offered else None
            )
        return None

    async def _fork(self, call: PreparedCall, subagent: str) -> PreparedCall | None:
        """Load the skill, and go on under the same id with an Agent call, which meets the gate."""
        admission = await self._gate.admit(call)
        result = admission.refusal or await self._runner.run(call, None, None)
        if result.status != "ok":
            start_call(self._recorder, call.call, call.title, None, only_reads=True)
            await self._conclude(call, admission, result)
            return None
        if self._steps is not None:
            self._steps.tracker.settle(admission.binding, call.access, None)
        task = {"description": call.title, "prompt": result.for_model, "subagent_type": subagent}
        return await self._prepare(ToolCall(id=call.call.id, name="Agent", arguments=task))

    def _end_if_looping(self, tool: str, identity: str, result: Result) -> None:
        if self._turn.repeats.is_loop(identity, result.for_model):
            self._turn.end(endings.looping(tool))

    async def _admit(self, call: PreparedCall) -> Admission | None:
        admission = await self._gate.admit(call)
        current = self._steps.tracker.plan.current if self._steps else None
        step = None if call.tool.name == "Plan" else next(iter(admission.binding.steps), current)
        start_call(self._recorder, call.call, call.title, step, call.access.effect == "read")
        if admission.refusal is None:
            return admission
        await self._conclude(call, admission, admission.refusal)
        return None

    async def _execute(self, call: PreparedCall, admission: Admission) -> None:
        self._recorder.set_activity(shortened(call.name_for_user, 60))
        await self._conclude(
            call, admission, await self._runner.run(call, admission.reviewed, admission.sandbox)
        )

    async def _conclude(self, call: PreparedCall, admission: Admission, result: Result) -> None:
        if not call.tool.info.may_repeat and result.status != "cancelled":
            self._end_if_looping(call.tool.name, call.identity, result)
        try:
            if not result.is_held and result.status != "cancelled":
                ran, result = result, self._runner.if_hooks_cancelled(call, result)
                result = await self._runner.with_post_hooks(call, ran, by_engine=False)
        finally:
            # A cancel during a hook must not lose the result of a call that has run.
            self._finish(call, admission, result)

    def _finish(self, call: PreparedCall, admission: Admission, result: Result) -> None:
        turn = self._turn
        is_ok = result.status == "ok"
        to_come = len(turn.agent.state.history.unanswered)
        text = turn.agent.compactor.fitted(result.for_model, to_come, self._batch_size)
        finish_call(
            self._recorder, call.call, replace(result, for_model=text), is_ok and call.is_opaque
        )
        if result.output is not None and call.is_opaque:
            turn.uncredited += result.output.changed
        if self._steps is not None:
            failure = None if is_ok else shortened(result.for_user or result.for_model, 200)
            self._steps.tracker.settle(admission.binding, call.access, failure)
        if result.status == "error" and call.tool.name in FILE_WRITING_TOOLS:
            self._failed_edits.add(call.title)
        if not is_ok:
            return
        turn.done.append(call.access)
        if call.tool.name in FILE_WRITING_TOOLS and turn.rounds_before_edit is None:
            turn.rounds_before_edit = turn.rounds - 1
        if call.access.effect == "change":
            turn.was_refused = turn.was_denied = False
            turn.repeats.note_change(call.identity, bool(result.output and result.output.changed))


def _raw_identity(call: ToolCall) -> str:
    return repr((call.name, call.arguments, call.unreadable_arguments))


def scheduler_for(
    turn: TurnState, limits: PlanLimits, steps: Steps | None, subagents: ToolSource
) -> Scheduler:
    """Put together all that carries out one agent's calls. A subagent has no `steps`."""
    host = TurnToolHost(turn, steps.tracker if steps else None)
    return Scheduler(turn, limits, steps, Toolset(turn.agent, host, subagents))
