"""One call from end to end: its arguments, its hooks, and its run."""

import logging
from dataclasses import replace

from zengine_lsp.context import notes
from zengine_lsp.engine import endings
from zengine_lsp.engine.advice.calls import remarked_on
from zengine_lsp.engine.checkpointing import watching
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.executor import Executor
from zengine_lsp.engine.guarding import run_guarded
from zengine_lsp.engine.hook_edits import hooks_after
from zengine_lsp.engine.prepared import Prepared
from zengine_lsp.engine.results import Result
from zengine_lsp.engine.toolbox import Toolbox
from zengine_lsp.engine.verifier import Verifier
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.tools.tool import Reviewed, ToolError, ToolOutput
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.paths import path_from_uri

logger = logging.getLogger(__name__)

_UNCHECKED = "The call was made, but its output is withheld, as its hooks were cancelled."


class Calls:
    def __init__(
        self, course: Course, executor: Executor, tools: Toolbox, verifier: Verifier
    ) -> None:
        self._course = course
        self._executor = executor
        self._tools = tools
        self._verifier = verifier

    def prepare(self, call: ToolCall) -> Prepared | Result:
        try:
            prepared = self._tools.prepare(call)
        except (ToolError, WorkspaceError) as error:
            return Result.error(str(error))
        except (ValueError, OSError) as error:
            return Result.error(f"The arguments cannot be used: {error}.")
        return prepared.as_own_check() if self._verifier.is_own_check(prepared.access) else prepared

    async def hooked(self, call: Prepared, is_dispensable: bool = False) -> Prepared | Result:
        """The call as its `PreToolUse` hooks leave it, validated again.

        The block of a call that `is_dispensable` is no incident of the turn.
        """
        if call.tool.name == "Plan":
            return call
        outcome = await self._course.desk.hooks.before_tool(call)
        if outcome.halt is not None:
            self._course.end(endings.halted(outcome.halt))
            return Result.denied(f"A hook ended the turn: {outcome.halt}", "stopped by a hook")
        if outcome.block is not None:
            if not is_dispensable:
                self._course.refuse(f"A hook blocked {call.name_for_user}: {outcome.block}")
            return Result.denied(f"A hook blocked this call: {outcome.block}", "blocked by a hook")
        remarks = outcome.context
        if outcome.updated_input is not None:
            again = self.prepare(call.call.model_copy(update={"arguments": outcome.updated_input}))
            if isinstance(again, Result):
                return Result.error(f"A hook rewrote this call, and made it invalid. {again.text}")
            if again.title != call.title:
                remarks = (f"A hook rewrote this call to: {again.title}", *remarks)
            call = replace(again, named_step=call.named_step)
        limit = self._course.desk.hooks.stricter_verdict(call.access)
        if limit is not None and limit.level == Level.DENY:
            self._course.refuse(f"Refused {call.name_for_user}: {limit.reason}")
            return Result.denied(f"Refused: {limit.reason}", "refused by a mode")
        return replace(call, override=limit or outcome.override, remarks=remarks)

    async def run(self, call: Prepared, reviewed: Reviewed | None) -> Result:
        call = replace(call, context=replace(call.context, reviewed=reviewed))
        try:
            return Result.of(await self._run(call))
        except (ToolError, WorkspaceError, UserError) as error:
            return Result.error(str(error))
        except Exception as error:
            logger.exception("%s failed", call.tool.name)
            return Result.error(f"{call.tool.name} failed unexpectedly: {error!r}")

    async def annotated(self, call: Prepared, result: Result, by_engine: bool) -> Result:
        """With what `PostToolUse` hooks and features have to add."""
        if call.tool.name == "Plan":
            return result
        remarks = call.remarks
        if (output := result.output) is not None:
            outcome = await hooks_after(self._course, call, output)
            remarks += outcome.context
            if isinstance(outcome.updated_output, str):
                result = Result.of(self._replaced(output, outcome.updated_output))
            if outcome.halt is not None:
                self._course.end(endings.halted(outcome.halt))
        text = await remarked_on(self._course, call, result, by_engine)
        return replace(result, text="\n\n".join([text, *map(notes.from_hook, remarks)]))

    def before_hooks(self, call: Prepared, result: Result) -> Result:
        """What to record if `annotated` is cancelled, when a hook may have had text to take out."""
        output, hooks = result.output, self._course.desk.hooks
        if output is None or call.tool.name in ("Plan", *FILE_WRITING_TOOLS):
            return result
        if not hooks.watches_output_of(call):
            return result
        return Result.of(replace(output, text=_UNCHECKED, images=(), preview=None))

    def _replaced(self, output: ToolOutput, text: str) -> ToolOutput:
        """No copy of the original stays where the model or an export could come upon it."""
        desk, link = self._course.desk, output.link
        desk.checks.replace_output(output.command, text)
        saved = path_from_uri(link.uri) if link else None
        if saved is not None and saved.is_relative_to(desk.folder.artifacts):
            saved.unlink(missing_ok=True)
            link = None
        return replace(output, text=text, images=(), preview=None, link=link)

    async def _run(self, call: Prepared) -> ToolOutput:
        course, is_read = self._course, call.access.effect == "read"
        if call.tool.delegates or (is_read and call.access.tool != "Bash"):
            return await call.tool.run(call.arguments, call.context)
        await self._verifier.before_call(call)
        if is_read:
            output = await call.tool.run(call.arguments, call.context)
            return await self._verifier.after_call(call, output, ())
        async with watching(course.desk.main, course.turn_id, call.access) as watched:
            if call.is_opaque:
                output = await run_guarded(course, lambda: self._executor.plan, call)
            else:
                output = await call.tool.run(call.arguments, call.context)
        changed = tuple(dict.fromkeys([*output.changed, *watched.changed]))
        is_known = watched.is_complete or not call.is_opaque
        output = replace(output, changed=changed)
        return await self._verifier.after_call(call, output, changed if is_known else None)
