"""Runs the calls of one reply: reads together, everything else alone and in order."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import anyio

from zengine_lsp.engine import endings
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.gate import Admission, Gate
from zengine_lsp.engine.guarding import run_guarded
from zengine_lsp.engine.results import Result, finish_call, start_call
from zengine_lsp.engine.review import Review
from zengine_lsp.engine.toolbox import Prepared, Toolbox
from zengine_lsp.engine.wording import shortened
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.tools.tool import ToolError, ToolOutput
from zengine_lsp.workspace.errors import WorkspaceError

_BRING_IN_NOTHING = ("TodoWrite", "calculate")

logger = logging.getLogger(__name__)


class Batches:
    def __init__(self, course: Course, executor: Executor, review: Review, tools: Toolbox) -> None:
        self._course = course
        self._recorder = course.desk.recorder
        self._executor = executor
        self._review = review
        self._tools = tools
        self._gate = Gate(course, executor, review)
        self._failed_edits: set[str] = set()
        self._batch_size = 0

    async def run(self, calls: Sequence[ToolCall]) -> None:
        """A call that the turn's end leaves without a result gets one when the turn is closed."""
        self._failed_edits.clear()
        self._batch_size = sum(call.name != "Plan" for call in calls)
        waiting = deque(await self._draft(calls))
        while waiting and self._course.ending is None:
            alone = await self._run_reads(waiting)
            if alone is not None and (admission := await self._admit(alone)) is not None:
                await self._execute(alone, admission)

    async def _draft(self, calls: Sequence[ToolCall]) -> Sequence[ToolCall]:
        """See that there is a plan before anything is read. Returns the calls that remain."""
        stage = self._executor.plan.stage
        draft = next((call for call in calls if call.name == "Plan"), None)
        if stage == "running" or (draft is None and stage == "steered"):
            return calls
        if draft is None:
            prepared = [each for each in map(self._prepare, calls) if isinstance(each, Prepared)]
            if any(each.tool.name not in _BRING_IN_NOTHING for each in prepared):
                self._executor.draft_from([each.access for each in prepared])
            return calls
        rest = [call for call in calls if call is not draft]
        if (plan_call := self._checked(draft)) and (admission := await self._admit(plan_call)):
            await self._execute(plan_call, admission)
        if self._executor.plan.stage != "drafting":
            return rest
        # Nothing is read meanwhile, so that the next try is still an up-front plan.
        for call in rest:
            refusal = Result.denied("Not run, as the Plan call failed. Send both again.", "no plan")
            finish_call(self._recorder, call, refusal)
        return ()

    async def _run_reads(self, waiting: deque[ToolCall]) -> Prepared | None:
        """Run the reads at the head of the queue. Returns the next call, which must run alone."""
        async with anyio.create_task_group() as reads:
            while waiting and self._course.ending is None:
                call = self._checked(waiting.popleft())
                if call is None:
                    continue
                if not call.runs_with_others or self._review.is_due(before_pass=True):
                    return call
                if (admission := await self._admit(call)) is not None:
                    reads.start_soon(self._execute, call, admission)
        return None

    def _prepare(self, call: ToolCall) -> Prepared | Result:
        try:
            return self._tools.prepare(call)
        except (ToolError, WorkspaceError) as error:
            return Result.error(str(error))
        except (ValueError, OSError) as error:
            return Result.error(f"The arguments cannot be used: {error}.")

    def _checked(self, call: ToolCall) -> Prepared | None:
        """Validate a call and count it. One that cannot go on gets its result here."""
        prepared = self._prepare(call)
        if isinstance(prepared, Prepared) and _is_opaque(prepared) and self._failed_edits:
            # A test of code that is half changed misleads, and a commit of it does harm.
            files = ", ".join(sorted(self._failed_edits))
            text = f"Not run: the edit of {files} before it failed. Put that right first."
            finish_call(self._recorder, call, Result.held(text))
            return None
        identity = prepared.identity if isinstance(prepared, Prepared) else _raw_identity(call)
        may_repeat = isinstance(prepared, Prepared) and prepared.tool.may_repeat
        if not may_repeat and self._course.repeats.is_loop(identity):
            self._course.end(endings.looping(call.name))
            prepared = Result.denied("Not run: the same call came three times.", "looping")
        if isinstance(prepared, Prepared):
            return prepared
        finish_call(self._recorder, call, prepared)
        return None

    async def _admit(self, call: Prepared) -> Admission | None:
        admission = await self._gate.admit(call)
        steps = admission.binding.steps
        step = steps[0] if steps else self._executor.plan.current
        start_call(
            self._recorder, call.call, call.title, None if call.tool.name == "Plan" else step
        )
        if admission.refusal is None:
            return admission
        self._finish(call, admission, admission.refusal)
        return None

    async def _execute(self, call: Prepared, admission: Admission) -> None:
        self._recorder.set_activity(shortened(f"{call.tool.name} {call.title}", 60))
        try:
            result = Result.of(await self._run(call, admission))
        except (ToolError, WorkspaceError, UserError) as error:
            result = Result.error(str(error))
        except Exception as error:
            logger.exception("%s failed", call.tool.name)
            result = Result.error(f"{call.tool.name} failed unexpectedly: {error!r}")
        self._finish(call, admission, result)

    async def _run(self, call: Prepared, admission: Admission) -> ToolOutput:
        if _is_opaque(call):
            return await run_guarded(self._course, self._executor.plan, call)
        return await call.tool.run(
            call.arguments, replace(call.context, reviewed=admission.reviewed)
        )

    def _finish(self, call: Prepared, admission: Admission, result: Result) -> None:
        course = self._course
        is_ok = result.status == "ok"
        to_come = len(course.desk.state.history.unanswered)
        text = course.desk.compactor.fitted(result.text, to_come, self._batch_size)
        finish_call(
            self._recorder, call.call, replace(result, text=text), is_ok and _is_opaque(call)
        )
        failure = None if is_ok else shortened(result.text.partition("\n")[0], 200)
        self._executor.settle(admission.binding, call.access, failure)
        if result.is_held and course.repeats.is_held_loop(call.identity):
            course.end(endings.looping(call.tool.name))
        if result.status == "error" and call.tool.name in FILE_WRITING_TOOLS:
            self._failed_edits.add(call.title)
        if not is_ok:
            return
        course.done.append(call.access)
        if call.access.effect == "change":
            course.was_refused = False
            course.repeats.reset(but=call.identity)


def _is_opaque(call: Prepared) -> bool:
    """A change whose effects are not all known in advance."""
    return call.access.effect == "change" and call.tool.name == "Bash"


def _raw_identity(call: ToolCall) -> str:
    return repr((call.name, call.arguments, call.unreadable_arguments))
