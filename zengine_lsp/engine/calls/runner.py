"""The stages of a call on either side of the gate: its arguments, its hooks and its run."""

import logging

from zengine_lsp.context import notes
from zengine_lsp.engine.advice.calls import remarked_on
from zengine_lsp.engine.calls.hook_edits import hooks_after
from zengine_lsp.engine.calls.toolset import Toolset
from zengine_lsp.engine.changes.naming import UNLISTED, removes_unlisted
from zengine_lsp.engine.plan.enforcing import guarding
from zengine_lsp.engine.plan.limits import PlanLimits
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.policy.verdict import Level
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.items import Incident
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.text.wording import listed
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.tool import Reviewed, ToolError, ToolOutput
from zengine_lsp.workspace.checkpoints.owners import CallChanges
from zengine_lsp.workspace.errors import WorkspaceError

logger = logging.getLogger(__name__)

_UNCHECKED = "The call was made, but its output is withheld, as its hooks were cancelled."


class CallRunner:
    def __init__(self, turn: TurnState, limits: PlanLimits, tools: Toolset) -> None:
        self._turn = turn
        self._limits = limits
        self._tools = tools
        self._checks = turn.agent.chat.checks

    async def prepare(self, call: ToolCall) -> PreparedCall | Result:
        try:
            prepared = await self._tools.prepare(call)
        except (ToolError, WorkspaceError) as error:
            return Result.error(str(error))
        except (ValueError, OSError) as error:
            return Result.error(f"The arguments cannot be used: {error}.")
        is_check = self._checks.is_own_check(prepared.access, self._turn.agent.shell.cwd)
        return prepared.as_own_check() if is_check else prepared

    async def with_pre_hooks(
        self, call: PreparedCall, is_dispensable: bool = False
    ) -> PreparedCall | Result:
        """The call as its `PreToolUse` hooks leave it, validated again.

        The block of a call that `is_dispensable` is no incident of the turn.
        """
        if call.tool.name == "Plan":
            return call
        outcome = await self._turn.agent.hooks.before_tool(call)
        if outcome.halt is not None:
            self._turn.end(endings.halted(outcome.halt))
            return Result.denied(f"A hook ended the turn: {outcome.halt}", "stopped by a hook")
        if outcome.block is not None:
            if not is_dispensable:
                self._turn.refuse(f"A hook blocked {call.name_for_user}: {outcome.block}")
            return Result.denied(f"A hook blocked this call: {outcome.block}", "blocked by a hook")
        remarks = outcome.context
        if outcome.updated_input is not None:
            again = await self.prepare(
                call.call.model_copy(update={"arguments": outcome.updated_input})
            )
            if isinstance(again, Result):
                return Result.error(
                    f"A hook rewrote this call, and made it invalid. {again.for_model}"
                )
            if again.title != call.title:
                remarks = (f"A hook rewrote this call to: {again.title}", *remarks)
            call = replace(again, named_step=call.named_step)
        limit = self._turn.agent.hooks.front_matter.stricter_verdict(call.access)
        if limit is not None and limit.level == Level.DENY:
            self._turn.refuse(f"Refused {call.name_for_user}: {limit.reason}")
            return Result.denied(f"Refused: {limit.reason}", "refused by front matter")
        return replace(call, override=limit or outcome.override, remarks=remarks)

    async def run(
        self, call: PreparedCall, reviewed: Reviewed | None, sandbox: Sandbox | None
    ) -> Result:
        context = replace(call.context, reviewed=reviewed, shell=call.context.shell.within(sandbox))
        if not call.tool.info.delegates and self._turn.agent.hooks.watches_output_of(call):
            # A hook may have text to take out, so nothing is shown before it has run.
            context = replace(context, progress=lambda _: None)
        call = replace(call, context=context)
        try:
            return Result.of(await self._run(call))
        except (ToolError, WorkspaceError, UserError) as error:
            return Result.error(str(error))
        except Exception as error:
            logger.exception("%s failed", call.tool.name)
            return Result.error(f"{call.tool.name} failed unexpectedly: {error!r}")

    async def with_post_hooks(self, call: PreparedCall, result: Result, by_engine: bool) -> Result:
        """The result, with what `PostToolUse` hooks and decision features add to it."""
        if call.tool.name == "Plan":
            return result
        remarks = call.remarks
        if (output := result.output) is not None:
            outcome = await hooks_after(self._turn, call, output)
            remarks += outcome.context
            if isinstance(outcome.updated_output, str):
                result = Result.of(self._replaced(output, outcome.updated_output))
            if outcome.halt is not None:
                self._turn.end(endings.halted(outcome.halt))
        if result.status == "error" or (result.output is not None and result.output.went_badly):
            outcome = await self._turn.agent.hooks.after_failure(call, result.for_model)
            remarks += outcome.context
            if outcome.halt is not None:
                self._turn.end(endings.halted(outcome.halt))
        text = await remarked_on(self._turn, call, result, by_engine)
        return replace(result, for_model="\n\n".join([text, *map(notes.from_hook, remarks)]))

    def if_hooks_cancelled(self, call: PreparedCall, result: Result) -> Result:
        """The result without its output, if a `PostToolUse` hook may have had text to take out."""
        output, hooks = result.output, self._turn.agent.hooks
        if output is None or call.tool.name in ("Plan", *FILE_WRITING_TOOLS):
            return result
        if not hooks.watches_output_of(call):
            return result
        return Result.of(replace(output, text=_UNCHECKED, images=(), preview=None))

    def _replaced(self, output: ToolOutput, text: str) -> ToolOutput:
        """Put a hook's text in place of the output, and delete every saved copy of the original."""
        agent, link = self._turn.agent, output.link
        agent.chat.checks.replace_output(output.command, text)
        saved = path_from_uri(link.uri) if link else None
        if saved is not None and saved.is_relative_to(agent.chat.folder.artifacts):
            saved.unlink(missing_ok=True)
            link = None
        return replace(output, text=text, images=(), preview=None, link=link)

    async def _run(self, call: PreparedCall) -> ToolOutput:
        turn, is_read = self._turn, call.access.effect == "read"
        await turn.agent.chat.screening.prepare_for(call.access, turn.agent.workspace.contains)
        if call.tool.info.delegates or (is_read and call.access.tool != "Bash"):
            return await call.tool.run(call.arguments, call.context)
        call = await self._checks.before_call(call)
        if is_read:
            output = await call.tool.run(call.arguments, call.context)
            return await self._checks.after_call(call, output, CallChanges())
        async with guarding(turn, lambda: self._limits.plan, call) as guarded:
            output = await call.tool.run(call.arguments, call.context)
        if turn.agent.chat.mode == "bypass" and removes_unlisted(call.access):
            turn.incidents.append(Incident(text=f"{call.name_for_user}: {UNLISTED}"))
        news = guarded.for_model
        if guarded.protected and output.command and "read-only" in output.text.lower():
            names = listed(map(str, guarded.protected), turn.agent.workspace.display)
            news.append(f"[The user revoked changes to {names}, so that is read-only.]")
        output = replace(output, text="\n".join([output.text, *news]))
        changed = tuple(dict.fromkeys([*output.changed, *guarded.changes.own]))
        changes = guarded.changes if call.is_opaque else replace(guarded.changes, is_complete=True)
        output = replace(output, changed=changed)
        output = await self._checks.after_call(call, output, changes)
        if changed:
            await self._checks.refresh_for(turn.agent.state.history.unanswered)
        return output
