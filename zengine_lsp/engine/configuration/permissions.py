"""A chat's permission rules: those of the settings, and those that the user granted in it."""

from operator import is_
from pathlib import Path

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.configuration.sandbox import confinement_of, sandbox_problem, why_no_sandbox
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.policy.auto import may_last
from zengine_lsp.policy.permissions import Permissions, is_confined, judge, may_read
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.policy.worktrees import guarding_checkout
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode
from zengine_lsp.store.records import Granted
from zengine_lsp.system.paths import real_path
from zengine_lsp.workspace.git.ignoring import repository_of
from zengine_lsp.workspace.git.programs import obeyed_paths

_MODES_BELOW_AUTO = ("default", "acceptEdits")


class ChatPermissions:
    def __init__(self, setup: ChatSetup, recorder: Recorder, artifacts: Path) -> None:
        """`artifacts` is the chat's folder of saved output, which the agent may always read."""
        self._setup = setup
        self._recorder = recorder
        self._artifacts = artifacts.resolve()
        self._lent: tuple[str, ...] = ()
        self._allowed_turn: str | None = None
        self._compiled: tuple[tuple[object, ...], Permissions] | None = None

    @property
    def mode(self) -> Mode:
        """The chat's own, or Auto for the rest of a turn whose plan the user has allowed."""
        turn, mode = self._recorder.state.turn, self._recorder.mode
        is_allowed = turn is not None and turn.turn_id == self._allowed_turn
        return "auto" if is_allowed and mode in _MODES_BELOW_AUTO else mode

    @property
    def may_allow_plan(self) -> bool:
        return self._recorder.state.turn is not None and self.mode in _MODES_BELOW_AUTO

    def allow_plan(self) -> None:
        turn = self._recorder.state.turn
        self._allowed_turn = turn.turn_id if turn else None
        self.warn_of_no_sandbox()

    def withdraw_plan(self) -> None:
        self._allowed_turn = None

    def warn_of_no_sandbox(self) -> None:
        setup = self._setup
        if problem := sandbox_problem(setup.project, setup.settings.sandbox, self.mode == "auto"):
            self._recorder.warn_once(problem)

    def judge(self, access: Access, mode: Mode | None = None) -> Verdict:
        mode = mode or self.mode
        verdict = judge(access, self._rules_for(access, mode), mode)
        if (worktree := self._setup.project.worktree) is None:
            return verdict
        return guarding_checkout(verdict, access, worktree.top, worktree.checkout.top)

    def sandbox_of(self, access: Access, mode: Mode) -> Sandbox | None:
        """The sandbox that a call runs in, as `judge` took for granted."""
        stays = is_confined(access, self._rules_for(access, mode), mode)
        sandbox = self._setup.possible_sandbox() if stays else None
        if sandbox is None or "auto" not in (mode, self.mode) or may_last(access):
            return sandbox
        # Auto has not seen what a script runs. A rule of the user's answers for all of that.
        is_by_rule = judge(access, self._rules(), "default").level == Level.ALLOW
        return replace(sandbox, keeps_history=not is_by_rule)

    def judge_as_user(self, access: Access) -> Verdict:
        """For what the user's own command does: no mode stands in its way, but a deny rule does."""
        return self.judge(access, "bypass")

    def is_allowed_by_rule(self, access: Access) -> bool:
        """Whether a rule lets it run unasked, or Auto mode does where that is in force."""
        return self.judge(access, "auto" if self.mode == "auto" else "default").level == Level.ALLOW

    def may_read(self, path: Path) -> bool:
        return may_read(path, self._rules())

    def may_withhold_below(self, folder: Path) -> bool:
        patterns = (rule.pattern for rule in self._rules().unreadable)
        return any(it is None or it.may_match_below(folder) for it in patterns)

    def is_protected(self, path: Path) -> bool:
        return self._rules().places.protects_text(path)

    def grant(self, rules: tuple[str, ...]) -> None:
        """Add allow rules for the rest of the chat."""
        self._recorder.record(Granted(rules=rules))

    def lend(self, rules: tuple[str, ...]) -> None:
        """Set the allow rules of a slash command. They hold until this is called again."""
        self._lent = rules

    def _rules_for(self, access: Access, mode: Mode) -> Permissions:
        """The sandbox is looked for only when a command needs it, as its self-test takes time."""
        setup, rules = self._setup, self._rules()
        settings = setup.settings.sandbox
        if mode == "auto" and access.writes:
            tops = filter(None, map(repository_of, rules.places.roots))
            obeyed = (real_path(it) for top in tops for it in obeyed_paths(top, setup.environment))
            rules = replace(rules, places=replace(rules.places, obeyed=tuple(obeyed)))
        if access.tool != "Bash" or not (settings.enabled or mode == "auto"):
            return rules
        if (sandbox := setup.possible_sandbox()) is not None:
            return replace(rules, sandbox=confinement_of(sandbox, settings))
        missing = why_no_sandbox(setup.project) if settings.enabled else None
        return replace(rules, missing_sandbox=missing, is_trusted=setup.configuration.trusted)

    def _rules(self) -> Permissions:
        """They are compiled again only when one of their sources has been replaced."""
        setup, granted = self._setup, self._recorder.state.grants
        roots = setup.project.workspace.roots
        sources = (setup.configuration, setup.library, roots, granted, self._lent)
        if self._compiled is None or not all(map(is_, sources, self._compiled[0])):
            own = (SourcedRule("allow", rule, setup.root) for rule in (*granted, *self._lent))
            readable = (self._artifacts, *setup.library.readable_folders)
            rules = (*setup.configuration.rules, *own)
            self._compiled = sources, setup.project.permissions(rules, readable)
        return self._compiled[1]
