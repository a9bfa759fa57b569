"""Runs a chat's hooks at their moments, and tells the user what went wrong with them."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import anyio
from anyio import to_thread

from zengine_lsp.config.extension_settings import Hook, HookEvent, HookFromAbove
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.context import notes
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.configuration.front_matter import FrontMatter
from zengine_lsp.engine.configuration.trust import TrustCards
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.extensions.hooks import events
from zengine_lsp.extensions.hooks.events import HookCall, HookSession
from zengine_lsp.extensions.hooks.outcome import HookOutcome
from zengine_lsp.extensions.hooks.process import HookError
from zengine_lsp.extensions.hooks.runner import HookRunner
from zengine_lsp.extensions.hooks.transcript import HookTranscript
from zengine_lsp.policy.matching import compile_rule
from zengine_lsp.policy.restrictions import first_match
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.events import Event
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Briefed
from zengine_lsp.syntax.restrictions import rules_in
from zengine_lsp.tools.catalog import parse_arguments
from zengine_lsp.tools.prepared import PreparedCall, access_of
from zengine_lsp.tools.shell.jobs import command_behind
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.errors import WorkspaceError

MOST_CONTINUATIONS = 5
IDLE_SECONDS = 60
_CLOSING_SECONDS = 5
_BRIEFING = "session"


@dataclass
class Hooks:
    """With no hook set for an event, its method returns without yielding."""

    _runner: HookRunner
    _recorder: Recorder
    _setup: ChatSetup
    front_matter: FrontMatter
    _cards: PendingCards
    _trust_cards: TrustCards
    _folder: ChatFolder
    _background: Background
    _transcript: HookTranscript
    _subagent_id: str | None = None

    def __post_init__(self) -> None:
        self._start: HookCall | None = None
        self._starting = anyio.Lock(fast_acquire=True)
        self._started: set[Hook] = set()
        self._last_ending: Event | None = None
        self._said_at_start: dict[Hook, tuple[str, ...]] = {}

    def for_subagent(self, guards: Guards) -> "Hooks":
        """These hooks, with those of the subagent's front matter added."""
        front_matter = self.front_matter.for_subagent(guards)
        return replace(self, front_matter=front_matter, _subagent_id=new_id("agent"))

    @property
    def checks_prompts(self) -> bool:
        return bool(self._hooks_of("UserPromptSubmit")[0])

    def watches_output_of(self, call: PreparedCall) -> bool:
        return self._watch(self._hooks_of("PostToolUse")[0], call)

    def session_started(self, source: Literal["startup", "resume"]) -> None:
        """The chat opens at once. Only its first prompt waits for these hooks."""
        self._start = events.session_start(source)
        self._background.start(self._catch_up)

    async def prompt_submitted(self, prompt: str) -> HookOutcome:
        self._trust_cards.offer_approval(self._setup.configuration.waiting)
        await self._catch_up()
        outcome = await self._run(events.prompt_submitted(prompt))
        doubt = None if outcome.ends_chain else outcome.override
        if doubt is not None and not await self._sends_unchecked(doubt.reason):
            outcome = replace(outcome, block=doubt.reason)
        if not outcome.ends_chain:
            self._tell_what_start_said()
        return outcome

    async def expanding(self, occasion: HookCall) -> HookOutcome:
        return await self._run(occasion)

    async def subagent_started(self, name: str) -> tuple[str, ...]:
        """What the hooks have to tell the subagent."""
        return (await self._run(events.subagent_start(name, self._subagent_id or ""))).context

    async def permission_requested(self, call: PreparedCall) -> HookOutcome:
        before = self._occasion_of(call)
        outcome = await self._run(events.permission_request(before), self._test_for(call))
        is_same_call = outcome.updated_input in (None, before.fields["tool_input"])
        return outcome if is_same_call else replace(outcome, override=None)

    async def after_failure(self, call: PreparedCall, error: str) -> HookOutcome:
        occasion = events.after_failure(self._occasion_of(call), error)
        return await self._run(occasion, self._test_for(call))

    async def before_tool(self, call: PreparedCall) -> HookOutcome:
        """`updated_input` holds all of the arguments, which must be validated again."""
        outcome = await self._run(self._occasion_of(call), self._test_for(call))
        waiting = self._setup.configuration.waiting
        changed = [it.hook for it in waiting if it.event == "PostToolUse" and it.replaces]
        if call.tool.name in FILE_WRITING_TOOLS or not self._watch(filter(None, changed), call):
            return outcome
        # The hook that it replaces may have kept something in the output from the model.
        reason = "A changed hook would check its output, and is not approved yet. Send /trust."
        return replace(outcome, override=Verdict(Level.ASK, reason))

    async def after_tool(self, call: PreparedCall, output: str, went_well: bool) -> HookOutcome:
        occasion = events.after_tool(self._occasion_of(call), output, went_well)
        if (command := command_behind(call)) is None:
            return await self._run(occasion, self._test_for(call))
        # The command's hooks come first, and one that matches both calls runs once.
        first = await self.after_tool(command, output, went_well)
        if first.ends_chain:
            return first
        if first.updated_output is not None:
            occasion = events.after_tool(occasion, str(first.updated_output), went_well)
        applies = self._test_for(call)
        later = await self._run(
            occasion, lambda hook, it: applies(hook, it) and not self._watch([hook], command)
        )
        return first.then(later)

    async def stopping(
        self, continuations: int, answer: str, agent: str | None = None
    ) -> HookOutcome:
        """`continuations` counts the times that a hook has sent this agent back in this turn."""
        start = events.subagent_start(agent, self._subagent_id or "") if agent else None
        outcome = await self._run(events.stop(continuations > 0, answer, start))
        if outcome.context:
            # What a hook has for the model can reach it only in another request.
            said = filter(None, (outcome.block, *outcome.context))
            outcome = replace(outcome, block="\n\n".join(said))
        if outcome.block is None or continuations < MOST_CONTINUATIONS:
            return outcome
        self._warn(
            f"A hook has kept the agent working {MOST_CONTINUATIONS} times, which is the limit. "
            f"It still says: {outcome.block}"
        )
        return replace(outcome, block=None)

    async def compacting(self, trigger: Literal["auto", "manual"], focus: str = "") -> str | None:
        """Why a hook forbids it, if one does."""
        outcome = await self._run(events.before_compacting(trigger, focus))
        return outcome.halt or outcome.block

    async def compacted(self, trigger: Literal["auto", "manual"], summary: str) -> None:
        await self._run(events.after_compacting(trigger, summary))
        if self._subagent_id is None:
            for hook in self._setup.settings.hooks.SessionStart:
                await self._run_at_start(hook, events.session_start("compact"))
            self._tell_what_start_said()

    def take(self, event: Event) -> None:
        """Tells the `Notification` hooks when the user has not gone on a minute after a turn."""
        if event.type != "turnFinished":
            return
        self._last_ending = event

        async def wait() -> None:
            await anyio.sleep(IDLE_SECONDS)
            if self._last_ending is event and self._recorder.state.turn is None:
                self.notify("Z Engine is waiting for your input", "idle_prompt")

        if self._cards.attended and self._setup.settings.hooks.Notification:
            self._background.start(wait)

    def notify(self, message: str, kind: str = "permission_prompt") -> None:
        if self._setup.settings.hooks.Notification:
            occasion = events.notification(self._recorder.keys.redact(message), kind)
            self._background.start(lambda: self._run(occasion))

    async def session_ended(self) -> None:
        await self.run_end_hooks()
        await self._runner.aclose()

    async def run_end_hooks(self) -> None:
        """An editor that is closing does not wait long, so neither does this."""
        with anyio.move_on_after(_CLOSING_SECONDS, shield=True):
            if self._start is not None:
                await self._run(events.session_end())
        self._start = None

    def _watch(self, hooks: Iterable[Hook], call: PreparedCall) -> bool:
        """Whether one of these `PostToolUse` hooks is for the call, or for the job it reads."""
        return any(
            self._test_for(each)(hook, self._occasion_of(each))
            for hook in hooks
            for each in filter(None, (call, command_behind(call)))
            if self._occasion_of(each).calls_for(hook)
        )

    async def _sends_unchecked(self, reason: str) -> bool:
        card = Card(
            id=new_id("card"),
            kind="approval",
            title="Send your message unchecked?",
            text=self._recorder.keys.redact(reason),
            actions=(
                Action(id="allow", label="Send it", key="y", style="primary"),
                Action(id="deny", label="Keep it back", key="n"),
            ),
        )
        # The message in question may itself be in the queue, so only a later one takes its place.
        earlier = {each.id for each in self._recorder.steering}
        answer = await self._cards.ask(
            card, is_moot=lambda: any(each.id not in earlier for each in self._recorder.steering)
        )
        return answer is not None and answer.action == "allow"

    def _hooks_of(self, event: HookEvent) -> tuple[list[Hook], list[Hook]]:
        """All of an event's hooks in order, and those of them that wait for approval."""
        configuration = self._setup.configuration
        hooks = list(configuration.settings.hooks.of(event))
        # Most prompt hooks only add context. A new one takes away no check that the user had.
        waiting = [it for it in configuration.waiting if it.replaces or event != "UserPromptSubmit"]
        own, its_waiting = self.front_matter.hooks_of(event)
        hooks += own
        waiting += its_waiting
        unapproved = [it.hook for it in waiting if it.event == event and it.hook is not None]
        unapproved = [hook for hook in unapproved if hook not in hooks]
        return list(dict.fromkeys([*hooks, *unapproved])), unapproved

    async def _catch_up(self) -> None:
        """Each SessionStart hook runs once, also one that was trusted or written later."""
        async with self._starting:
            for hook in self._setup.settings.hooks.SessionStart:
                if self._start is not None and hook not in self._started:
                    self._started.add(hook)
                    await self._run_at_start(hook, self._start)

    async def _run_at_start(self, hook: Hook, occasion: HookCall) -> None:
        """What it says replaces what it said before, and what it exports holds for the chat."""
        if not occasion.calls_for(hook):
            return
        with TemporaryDirectory(prefix="zengine-exports-") as folder:
            file = Path(folder, "exports.sh")
            file.touch()
            outcome = await self._run(occasion, hooks=[hook], env_file=file)
            if outcome.context:
                self._said_at_start[hook] = outcome.context
            try:
                if file.is_file() and file.stat().st_size:
                    environment = await self._setup.whole_environment()
                    self._setup.export(await self._runner.exported_by(file, environment))
            except HookError as error:
                self._warn(f"A SessionStart hook {error}")

    def _tell_what_start_said(self) -> None:
        said = (text for texts in self._said_at_start.values() for text in texts)
        text = "\n\n".join(map(notes.from_hook, said))
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        if text and self._recorder.state.sources.get(_BRIEFING) != digest:
            # As a briefing it outlasts a summary, and is told again after a rewind.
            self._recorder.record(Briefed(key=_BRIEFING, text=text, source=digest))

    async def _session(self) -> HookSession:
        """The transcript is brought up to date only for a hook, as most chats have none."""
        root, messages = self._setup.root, self._recorder.state.history.messages()
        try:
            await to_thread.run_sync(self._transcript.catch_up, messages, root)
        except OSError as error:
            self._recorder.warn_once(f"The transcript for hooks cannot be written: {error}")
        folder, mode = self._folder, self._recorder.mode
        return HookSession(folder.chat_id, self._transcript.path, folder.journal, root, mode)

    async def _run(
        self,
        occasion: HookCall,
        applies: Callable[[Hook, HookCall], bool] = lambda *_: True,
        hooks: Sequence[Hook] = (),
        env_file: Path | None = None,
    ) -> HookOutcome:
        hooks, unapproved = (hooks, []) if hooks else self._hooks_of(occasion.event)
        if not any(map(occasion.calls_for, hooks)):
            return HookOutcome()
        before, doing = self._recorder.live.activity, f"Running {occasion.event} hooks"
        self._recorder.set_activity(doing)
        try:
            environment = dict(await self._setup.whole_environment())
            if env_file is not None:
                environment["CLAUDE_ENV_FILE"] = str(env_file)
            session = await self._session()
            outcome = await self._runner.run(
                hooks, occasion, session, environment, applies, unapproved
            )
        finally:
            if self._recorder.live.activity is doing:
                self._recorder.set_activity(before)
        for warning in outcome.warnings:
            self._warn(warning)
        return outcome

    def _warn(self, text: str) -> None:
        recorder = self._recorder
        # A chat that was only opened is not worth keeping for a warning.
        recorder.notice(recorder.keys.redact(text), "warning", keep=recorder.state.turn is not None)

    def _occasion_of(self, call: PreparedCall) -> HookCall:
        root = self._setup.root
        occasion = events.before_tool(call.tool.name, call.call.id, call.input, root)
        if call.access.full_name is not None:
            return replace(occasion, other_names=(call.access.full_name,))
        if call.tool.name != "Bash":
            return occasion
        # A guard needs it to tell what a command's relative paths mean.
        return replace(occasion, fields=occasion.fields | {"cwd": str(call.context.shell.cwd)})

    def _test_for(self, call: PreparedCall) -> Callable[[Hook, HookCall], bool]:
        """Whether a hook's `only_if` names the call, as the hooks before it have left it."""
        as_given = self._occasion_of(call).fields["tool_input"]

        def applies(hook: Hook, occasion: HookCall) -> bool:
            if hook.only_if is None:
                return True
            access = call.access
            try:
                # The Bash call that stands for a job's command has the access of reading a job.
                given = occasion.fields["tool_input"]
                if given != as_given or access.tool != call.tool.name:
                    access = access_of(call.tool, parse_arguments(call.tool, given), call.context)
            except (ToolError, WorkspaceError, ValueError, OSError):
                return False
            root = hook.folder if isinstance(hook, HookFromAbove) else self._setup.root
            root = self._setup.project.in_workspace(root)
            places = self._setup.project.permissions(()).places
            sourced = (SourcedRule("ask", each, root) for each in rules_in(hook.only_if))
            rules = tuple(compile_rule(each, Path.home().resolve()) for each in sourced)
            return access.hides_commands or first_match(access, rules, places) is not None

        return applies
