"""Runs a chat's hooks at their moments, and tells the user what went wrong with them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import anyio

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.context import notes
from zengine_lsp.engine.prepared import Prepared
from zengine_lsp.extensions.hooks import events
from zengine_lsp.extensions.hooks.events import Occasion, Session
from zengine_lsp.extensions.hooks.outcome import Outcome
from zengine_lsp.extensions.hooks.runner import HookRunner
from zengine_lsp.policy.matching import compile_rule
from zengine_lsp.policy.restrictions import first_match
from zengine_lsp.store.records import Briefed
from zengine_lsp.tools.catalog import parse_arguments
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.errors import WorkspaceError

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk

MOST_CONTINUATIONS = 5
_CLOSING_SECONDS = 5
_BRIEFING = "session"


class Hooks:
    """With no hook set for an event, its method returns without yielding."""

    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self._runner = HookRunner(desk.workspace.root, desk.host.background.start)
        self._start: Occasion | None = None
        self._starting = anyio.Lock(fast_acquire=True)
        self._started: set[Hook] = set()
        self._said_at_start: tuple[str, ...] = ()

    def session_started(self, source: Literal["startup", "resume"]) -> None:
        """The chat opens at once. Only its first prompt waits for these hooks."""
        self._start = events.session_start(source)
        self._desk.background.start(self._catch_up)

    async def prompt_submitted(self, prompt: str) -> Outcome:
        await self._catch_up()
        outcome = await self._run(events.prompt_submitted(prompt))
        text = "\n\n".join(map(notes.from_hook, self._said_at_start))
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        if text and not outcome.ends_chain and self._desk.state.sources.get(_BRIEFING) != digest:
            # As a briefing it outlasts a summary, and is told again after a rewind.
            self._desk.recorder.record(Briefed(key=_BRIEFING, text=text, source=digest))
        return outcome

    async def before_tool(self, call: Prepared) -> Outcome:
        """`updated_input` holds all of the arguments, which must be validated again."""
        return await self._run(self._occasion_of(call), self._test_for(call))

    async def after_tool(self, call: Prepared, output: str, went_well: bool) -> Outcome:
        occasion = events.after_tool(self._occasion_of(call), output, went_well)
        return await self._run(occasion, self._test_for(call))

    async def stopping(self, continuations: int, answer: str, agent: str | None = None) -> Outcome:
        """`continuations` counts the times that a hook has sent this agent back in this turn."""
        outcome = await self._run(events.stop(continuations > 0, answer, agent))
        if outcome.block is None or continuations < MOST_CONTINUATIONS:
            return outcome
        self._warn(
            f"A hook has kept the agent working {MOST_CONTINUATIONS} times, which is the limit. "
            f"It still says: {outcome.block}"
        )
        return replace(outcome, block=None)

    async def compacting(self, trigger: Literal["auto", "manual"], focus: str = "") -> None:
        await self._run(events.before_compacting(trigger, focus))

    def notify(self, message: str, kind: str = "permission_prompt") -> None:
        if self._desk.configuration.settings.hooks.Notification:
            occasion = events.notification(self._desk.recorder.keys.redact(message), kind)
            self._desk.background.start(lambda: self._run(occasion))

    async def session_ended(self) -> None:
        """An editor that is closing does not wait long, so neither does this."""
        with anyio.move_on_after(_CLOSING_SECONDS, shield=True):
            if self._start is not None:
                await self._run(events.session_end())
        await self._runner.aclose()

    async def _catch_up(self) -> None:
        """Each SessionStart hook runs once, also one that was trusted or written later."""
        async with self._starting:
            for hook in self._desk.configuration.settings.hooks.SessionStart:
                if self._start is not None and hook not in self._started:
                    self._started.add(hook)
                    self._said_at_start += (await self._run(self._start, hooks=[hook])).context

    async def _run(
        self,
        occasion: Occasion,
        applies: Callable[[Hook, Occasion], bool] = lambda *_: True,
        hooks: Sequence[Hook] = (),
    ) -> Outcome:
        desk = self._desk
        hooks = hooks or desk.configuration.settings.hooks.of(occasion.event)
        if not any(map(occasion.calls_for, hooks)):
            return Outcome()
        session = Session(desk.folder.chat_id, desk.folder.journal, desk.workspace.root, desk.mode)
        before, doing = desk.recorder.moment.activity, f"Running {occasion.event} hooks"
        desk.recorder.set_activity(doing)
        try:
            environment = desk.shell.environment
            outcome = await self._runner.run(hooks, occasion, session, environment, applies)
        finally:
            if desk.recorder.moment.activity is doing:
                desk.recorder.set_activity(before)
        for warning in outcome.warnings:
            self._warn(warning)
        return outcome

    def _warn(self, text: str) -> None:
        recorder = self._desk.recorder
        # A chat that was only opened is not worth keeping for a warning.
        recorder.notice(recorder.keys.redact(text), "warning", keep=recorder.state.turn is not None)

    def _occasion_of(self, call: Prepared) -> Occasion:
        root = self._desk.workspace.root
        occasion = events.before_tool(call.tool.name, call.call.id, call.input, root)
        if call.tool.name != "Bash":
            return occasion
        # A guard needs it to tell what a command's relative paths mean.
        return replace(occasion, fields=occasion.fields | {"cwd": str(call.context.shell.cwd)})

    def _test_for(self, call: Prepared) -> Callable[[Hook, Occasion], bool]:
        """Whether a hook's `only_if` names the call, as the hooks before it have left it."""

        def applies(hook: Hook, occasion: Occasion) -> bool:
            if hook.only_if is None:
                return True
            try:
                arguments = parse_arguments(call.tool, occasion.fields["tool_input"])
                access = call.tool.access(arguments, call.context)
            except (ToolError, WorkspaceError, ValueError, OSError):
                return False
            root, places = self._desk.workspace.root, self._desk.host.permissions(()).places
            rule = compile_rule(SourcedRule("ask", hook.only_if, root), Path.home().resolve())
            return access.hides_commands or first_match(access, (rule,), places) is not None

        return applies
