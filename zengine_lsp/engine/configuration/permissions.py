"""A chat's permission rules: those of the settings, and those that the user granted in it."""

from dataclasses import replace
from operator import is_
from pathlib import Path

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.configuration.sandbox import why_no_sandbox
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.policy.permissions import Permissions, judge, may_read
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.options import Mode
from zengine_lsp.store.records import Granted


class ChatPermissions:
    def __init__(self, setup: ChatSetup, recorder: Recorder, artifacts: Path) -> None:
        """`artifacts` is the chat's folder of saved output, which the agent may always read."""
        self._setup = setup
        self._recorder = recorder
        self._artifacts = artifacts.resolve()
        self._lent: tuple[str, ...] = ()
        self._compiled: tuple[tuple[object, ...], Permissions] | None = None

    def judge(self, access: Access, mode: Mode | None = None) -> Verdict:
        return judge(access, self._rules(), mode or self._recorder.mode)

    def judge_as_user(self, access: Access) -> Verdict:
        """For what the user's own command does: no mode stands in its way, but a deny rule does."""
        return self.judge(access, "bypass")

    def is_allowed_by_rule(self, access: Access) -> bool:
        """Whether it would run unasked in any mode that allows changes."""
        return self.judge(access, "default").level == Level.ALLOW

    def may_read(self, path: Path) -> bool:
        return may_read(path, self._rules())

    def is_protected(self, path: Path) -> bool:
        return self._rules().places.protects_text(path)

    def grant(self, rules: tuple[str, ...]) -> None:
        """Add allow rules for the rest of the chat."""
        self._recorder.record(Granted(rules=rules))

    def lend(self, rules: tuple[str, ...]) -> None:
        """Set the allow rules of a slash command. They hold until this is called again."""
        self._lent = rules

    def _rules(self) -> Permissions:
        """They are compiled again only when one of their sources has been replaced."""
        setup, granted = self._setup, self._recorder.state.grants
        roots = setup.project.workspace.roots
        sources = (setup.configuration, setup.library, roots, granted, self._lent)
        if self._compiled is None or not all(map(is_, sources, self._compiled[0])):
            own = (SourcedRule("allow", rule, setup.root) for rule in (*granted, *self._lent))
            readable = (self._artifacts, *setup.library.readable_folders)
            rules = (*setup.configuration.rules, *own)
            compiled = setup.project.permissions(rules, readable)
            missing = why_no_sandbox(setup.project, setup.settings.sandbox)
            self._compiled = sources, replace(compiled, missing_sandbox=missing)
        return self._compiled[1]
