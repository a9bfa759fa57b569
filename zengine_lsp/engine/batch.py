"""Runs the calls of one reply: reads together, everything else alone and in order."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import anyio

from zengine_lsp.engine import endings
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.gate import HELD_BACK, Admission, Gate
from zengine_lsp.engine.results import Result, finish_call, start_call
from zengine_lsp.engine.review import Review
from zengine_lsp.engine.revoked import PutBack, RevokedFiles
from zengine_lsp.engine.toolbox import Prepared, Toolbox
from zengine_lsp.engine.wording import shortened
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.items import Incident
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.errors import WorkspaceError

_MOST_REPEATS = 3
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
            finish_call(self._recorder, call, Result.denied(text, HELD_BACK))
            return None
        identity = prepared.identity if isinstance(prepared, Prepared) else _raw_identity(call)
        may_repeat = isinstance(prepared, Prepared) and prepared.tool.may_repeat
        if not may_repeat and self._count(identity, call):
            prepared = Result.denied("Not run: the same call came three times.", "looping")
        if isinstance(prepared, Prepared):
            return prepared
        finish_call(self._recorder, call, prepared)
        return None

    def _count(self, identity: str, call: ToolCall) -> bool:
        """Whether this repeat ends the turn."""
        self._course.repeats[identity] += 1
        if is_loop := self._course.repeats[identity] >= _MOST_REPEATS:
            self._course.end(endings.looping(call.name))
        return is_loop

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
            result = await self._run_guarded(call, admission)
        except (ToolError, WorkspaceError, UserError) as error:
            result = Result.error(str(error))
        except Exception as error:
            logger.exception("%s failed", call.tool.name)
            result = Result.error(f"{call.tool.name} failed unexpectedly: {error!r}")
        self._finish(call, admission, result)

    async def _run_guarded(self, call: Prepared, admission: Admission) -> Result:
        context = replace(call.context, reviewed=admission.reviewed)
        course, desk = self._course, self._course.desk
        if not _is_opaque(call):
            return Result.of(await call.tool.run(call.arguments, context))
        guards_files = any(veto.paths or veto.every_write for veto in self._executor.plan.vetoes)
        if guards_files and getattr(call.arguments, "run_in_background", False):
            raise ToolError(
                "Not run: the user revoked changes to files, and a job could make them unseen. "
                "Run it in the foreground."
            )
        guard = course.guard = RevokedFiles(course.ground, desk.workspace.roots)
        try:
            await guard.keep(self._executor.plan)
            output = await call.tool.run(call.arguments, context)
        finally:
            course.guard = None
            restored = await guard.put_back(desk.folder.new_artifact)
            disclosures = [self._disclose(each) for each in restored]
        return Result.of(replace(output, text="\n".join([output.text, *disclosures[:20]])))

    def _disclose(self, restored: PutBack) -> str:
        name = self._course.desk.workspace.display(restored.path)
        fate = f"could not be put back: {restored.failure}" if restored.failure else "was put back"
        kept = f" The other version is kept at {restored.displaced}." if restored.displaced else ""
        text = f"A command changed {name}, which you had revoked. It {fate}.{kept}"
        self._course.incidents.append(Incident(text=text, kind="refused"))
        return f"[The user revoked changes to {name}. This command changed it, and it {fate}.]"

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
        if result.summary == HELD_BACK:
            # It was never tried, so it counts towards a loop only with others that were held.
            course.repeats[call.identity] -= 1
            self._count(f"held {call.identity}", call.call)
        if result.status == "error" and call.tool.name in FILE_WRITING_TOOLS:
            self._failed_edits.add(call.title)
        if not is_ok:
            return
        course.done.append(call.access)
        if call.access.effect == "change":
            course.was_refused = False
            count = course.repeats[call.identity]
            course.repeats.clear()
            course.repeats[call.identity] = count


def _is_opaque(call: Prepared) -> bool:
    """A change whose effects are not all known in advance."""
    return call.access.effect == "change" and call.tool.name == "Bash"


def _raw_identity(call: ToolCall) -> str:
    return repr((call.name, call.arguments, call.unreadable_arguments))
