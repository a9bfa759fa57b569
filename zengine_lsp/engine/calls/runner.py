"""One call from end to end: its arguments, its hooks, and its run."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.calls import remarked_on
from zengine_lsp.engine.agent.verification import Verifier
from zengine_lsp.engine.calls.toolset import Toolset
from zengine_lsp.engine.changes.revoked import PutBack, RevokedFiles
from zengine_lsp.engine.changes.tracking import watching
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.hooks.outcome import HookOutcome
from zengine_lsp.planning.plan import Plan
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.items import Incident
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.bash import BashArguments
from zengine_lsp.tools.tool import Reviewed, ToolError, ToolOutput
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.documents import Document
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.paths import path_from_uri

logger = logging.getLogger(__name__)

_UNCHECKED = "The call was made, but its output is withheld, as its hooks were cancelled."


class CallRunner:
    def __init__(
        self, course: TurnState, executor: PlanTracker, tools: Toolset, verifier: Verifier
    ) -> None:
        self._course = course
        self._executor = executor
        self._tools = tools
        self._verifier = verifier

    def prepare(self, call: ToolCall) -> PreparedCall | Result:
        try:
            prepared = self._tools.prepare(call)
        except (ToolError, WorkspaceError) as error:
            return Result.error(str(error))
        except (ValueError, OSError) as error:
            return Result.error(f"The arguments cannot be used: {error}.")
        return prepared.as_own_check() if self._verifier.is_own_check(prepared.access) else prepared

    async def hooked(
        self, call: PreparedCall, is_dispensable: bool = False
    ) -> PreparedCall | Result:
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

    async def run(self, call: PreparedCall, reviewed: Reviewed | None) -> Result:
        call = replace(call, context=replace(call.context, reviewed=reviewed))
        try:
            return Result.of(await self._run(call))
        except (ToolError, WorkspaceError, UserError) as error:
            return Result.error(str(error))
        except Exception as error:
            logger.exception("%s failed", call.tool.name)
            return Result.error(f"{call.tool.name} failed unexpectedly: {error!r}")

    async def annotated(self, call: PreparedCall, result: Result, by_engine: bool) -> Result:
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

    def before_hooks(self, call: PreparedCall, result: Result) -> Result:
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

    async def _run(self, call: PreparedCall) -> ToolOutput:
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


_MOST_TOLD = 20


async def run_guarded(
    course: TurnState, plan: Callable[[], Plan], call: PreparedCall
) -> ToolOutput:
    is_job = isinstance(call.arguments, BashArguments) and call.arguments.run_in_background
    if is_job and any(veto.paths or veto.every_write for veto in plan().vetoes):
        raise ToolError(
            "Not run: the user revoked changes to files, and a job could make them unseen. "
            "Run it in the foreground."
        )
    guard = RevokedFiles(course.ground, course.desk.workspace.roots)
    course.desk.vetoes.guards[guard] = plan
    try:
        await guard.keep(plan())
        output = await call.tool.run(call.arguments, call.context)
    finally:
        del course.desk.vetoes.guards[guard]
        restored = await guard.put_back(course.desk.folder.new_artifact)
        disclosures = [_disclose(course, each) for each in restored]
    return replace(output, text="\n".join([output.text, *disclosures[:_MOST_TOLD]]))


def _disclose(course: TurnState, restored: PutBack) -> str:
    """Add the incident, and return what the model is told."""
    name = course.desk.workspace.display(restored.path)
    undone = "removed" if restored.is_new else "put back"
    fate = f"could not be {undone}: {restored.failure}" if restored.failure else f"was {undone}"
    kept = f" The other version is kept at {restored.displaced}." if restored.displaced else ""
    text = f"A command changed {name}, which you had revoked. It {fate}.{kept}"
    course.incidents.append(Incident(text=text, kind="refused"))
    return f"[The user revoked changes to {name}. This command changed it, and it {fate}.]"


_LONGEST_DIFF = 4000


async def hooks_after(course: TurnState, call: PreparedCall, output: ToolOutput) -> HookOutcome:
    desk = course.desk
    hooks = partial(desk.hooks.after_tool, call, output.text, not output.went_badly)
    if call.tool.name not in FILE_WRITING_TOOLS or not desk.hooks.watches_output_of(call):
        return await hooks()
    written = [await _document(call, use.real) for use in call.access.writes]
    async with watching(desk.main, course.turn_id, call.access):
        outcome = await hooks()
    news = [await _news(call, before) for before in written if before is not None]
    return replace(outcome, context=(*outcome.context, *filter(None, news)))


async def _news(call: PreparedCall, before: Document) -> str | None:
    after = await _document(call, before.path)
    if after is None or after.digest == before.digest:
        return None
    name, chat = call.context.workspace.display(before.path), call.context.chat
    diff = await to_thread.run_sync(lambda: FileChange(before.path, before.text, after.text).diff)
    if len(diff) > _LONGEST_DIFF or chat.seen_digest(before.path) != before.digest:
        return f"It changed {name}. Read that file before you edit it again."
    chat.mark_seen(after.path, after.digest)
    return f"It changed {name}:\n{diff}"


async def _document(call: PreparedCall, path: Path) -> Document | None:
    try:
        return await call.context.workspace.read_if_present(path)
    except WorkspaceError:
        return None
