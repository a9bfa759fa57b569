"""What the front matter of skills, commands and subagents puts in force: limits and hooks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from zengine_lsp.config.extension_settings import Hook, HookEvent
from zengine_lsp.config.project.programs import Program
from zengine_lsp.config.trust import approvals_of
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.configuration.permissions import ChatPermissions
from zengine_lsp.engine.configuration.trust import TrustCards
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.extensions.guards import Guards
from zengine_lsp.extensions.hooks.in_force import GuardsInForce
from zengine_lsp.planning.spelling import is_of_server
from zengine_lsp.policy.tool_limits import exceeded
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode
from zengine_lsp.store.records import HooksAdopted


@dataclass(frozen=True)
class FrontMatter:
    """For one agent."""

    _recorder: Recorder
    _setup: ChatSetup
    _permissions: ChatPermissions
    _trust_cards: TrustCards
    _guards: GuardsInForce = field(default_factory=GuardsInForce)
    _is_main: bool = True

    def adopt(self, guards: Guards) -> None:
        """Put the front matter of a skill or a command in force."""
        self._guards.adopt(guards, self._turn_id)
        if any(it.hooks for it in guards.with_held) and guards.path and self._is_main:
            self._recorder.record(HooksAdopted(path=str(guards.path)))
        self._announce(guards)

    def lost_files(self) -> list[Path]:
        """Those whose hooks the chat took up before it was reopened, and cannot find now."""
        return sorted(self._recorder.state.hook_files - {it.path for it in self._current()})

    def for_subagent(self, guards: Guards) -> "FrontMatter":
        """What a subagent inherits, with its own added."""
        self._announce(guards)
        in_force = self._in_force().for_subagent(guards, self._turn_id)
        return replace(self, _guards=in_force, _is_main=False)

    def stricter_verdict(self, access: Access, mode: Mode | None = None) -> Verdict | None:
        """What `tools` and `permissionMode` in front matter say, if stricter than the chat."""
        found = None
        for guards in self._current():
            root = self._setup.project.in_workspace(guards.root or self._setup.root)
            if limits := exceeded(access, guards.tool_limits, root, Path.home().resolve()):
                reason = f"{self._source_of(guards)} limits this tool to {', '.join(limits)}."
                return Verdict(Level.DENY, reason)
            barred = (name.removesuffix("__*") for name in guards.barred_tools)
            if any(name == access.tool or is_of_server(access.tool, name) for name in barred):
                return Verdict(Level.DENY, f"{self._source_of(guards)} takes this tool away.")
            if guards.mode is None:
                continue
            verdict = self._permissions.judge(access, guards.mode)
            if verdict.level > (found or self._permissions.judge(access, mode)).level:
                why = verdict.reason if verdict.level == Level.ASK else "It allows only reading."
                source = f"{self._source_of(guards)} sets the mode {guards.mode}."
                found = replace(verdict, reason=f"{source} {why}")
        return found

    def sets_mode(self, mode: Mode) -> bool:
        """Whether front matter that is in force has this `permissionMode`."""
        return any(guards.mode == mode for guards in self._current())

    def hooks_of(self, event: HookEvent) -> tuple[list[Hook], list[Program]]:
        """The event's hooks that may run, and all that waits for approval in their files."""
        hooks: list[Hook] = []
        waiting: list[Program] = []
        for guards in self._current():
            if own := [hook for each, hook in guards.hooks if each == event]:
                declined, its_waiting = self._sorted(guards)
                barred = {it.hook for it in (*declined, *its_waiting) if it.event == event}
                hooks += (hook for hook in own if hook not in barred)
                waiting += its_waiting
        return hooks, waiting

    @property
    def _turn_id(self) -> str | None:
        turn = self._recorder.state.turn
        return turn.turn_id if turn else None

    def _current(self) -> Iterable[Guards]:
        return self._in_force().of(self._turn_id)

    def _in_force(self) -> GuardsInForce:
        if (used := self._recorder.state.hook_files) and self._is_main:
            self._guards.restore(it for it in self._setup.library.guards if it.path in used)
        return self._guards

    def _source_of(self, guards: Guards) -> str:
        return self._setup.project.workspace.display(guards.path) if guards.path else "Front matter"

    def _announce(self, guards: Guards) -> None:
        source = self._source_of(guards)
        for sentence in filter(None, (*guards.ignored, guards.doubt)):
            self._recorder.warn_once(f"{source}: {sentence}")
        if waiting := self._sorted(guards)[1]:
            self._recorder.warn_once(
                f"The hooks of {source} do not run until you approve them. To do so, send /trust "
                "or run `zengine trust`."
            )
            if not self._setup.project.restricted and approvals_of(
                waiting[0].root, self._setup.project.folders
            ):
                self._trust_cards.offer_approval(waiting)

    def _sorted(self, guards: Guards) -> tuple[list[Program], list[Program]]:
        """Of a project's front matter, the hooks that were declined, and those that wait."""
        project = self._setup.project
        programs = guards.programs(project.in_workspace)
        if not programs or project.restricted:
            return [], programs
        if (approvals := approvals_of(programs[0].root, project.folders)) is None:
            return [], programs
        declined = [it for it in programs if not (approvals.allows(it) or approvals.awaits(it))]
        return declined, list(filter(approvals.awaits, programs))
