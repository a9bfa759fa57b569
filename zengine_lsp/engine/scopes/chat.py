"""What a chat lends to each of its turns."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from anyio import to_thread
from anyio.abc import TaskGroup

from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.changes.revoked import ChatVetoes
from zengine_lsp.engine.checks.evidence import CheckRuns
from zengine_lsp.engine.configuration.sandbox import sandbox_for, sandbox_problem
from zengine_lsp.engine.configuration.trust import TrustCards
from zengine_lsp.engine.history.compactor import Compactor
from zengine_lsp.engine.hooks import Hooks
from zengine_lsp.engine.inbox import ChatInbox
from zengine_lsp.engine.mcp_tools import McpTools
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import mode_of
from zengine_lsp.engine.scopes.advisers import dispatcher_of
from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.engine.secrets.screening import Screening, Sender
from zengine_lsp.extensions.library import Library, load_library
from zengine_lsp.policy.permissions import Permissions, judge, may_read
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.process.jobs import Job, Jobs
from zengine_lsp.process.shell import Shell
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import ToolSpec
from zengine_lsp.protocol.options import Mode
from zengine_lsp.providers.port import Connection
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Granted
from zengine_lsp.text.wording import shortened


class Desk:
    def __init__(
        self,
        host: Host,
        folder: ChatFolder,
        recorder: Recorder,
        configuration: Configuration,
        tasks: TaskGroup,
    ) -> None:
        self.host = host
        self.workspace = host.workspace
        self.folder = folder
        self.recorder = recorder
        self.main = self
        """The chat's own desk. A subagent works at a copy of it."""
        self.system = prompt("system")
        self.offered: dict[str, ToolSpec] = {}
        self.tool_names: set[str] = set()
        """All that a step may name."""
        self.background = Background(tasks)
        self.advisers = dispatcher_of(self)
        self.screening = Screening(recorder, host.secrets, self.advisers)
        self.trust_cards = TrustCards(recorder, host.folders, host.attended)
        self.hooks = Hooks(self)
        self.attention = ChatInbox(self)
        recorder.on_notice = self.attention.notice_posted
        self.broker = PendingCards(recorder, host.attended, self.attention.card_waits)
        self.compactor = Compactor(self)
        self.shell = Shell(self.workspace.root, {}, recorder.keys.redact)
        self.shell.await_environment = self._login_environment
        self.jobs = Jobs(self.background.start, self._tell_job_ended)
        self.mcp = McpTools(self)
        self.library = Library()
        self.checks = CheckRuns(self)
        self.vetoes = ChatVetoes()
        self.subagents: set[object] = set()
        """Those at work, at any depth."""
        self._told: set[str] = set()
        self._lent: Sequence[SourcedRule] = ()
        self.configure(configuration)
        self.background.start(self._login_environment)

    @property
    def state(self) -> ChatState:
        return self.recorder.state

    @property
    def mode(self) -> Mode:
        return mode_of(self.main.state, self.main.recorder.moment)

    def configure(self, configuration: Configuration) -> None:
        settings = configuration.settings
        self.configuration = configuration
        self.recorder.moment.settings = settings
        self._take_up_environment()
        self.shell.sandbox = sandbox_for(self.host, settings.sandbox)
        if problem := sandbox_problem(self.host, settings.sandbox):
            self.warn_once(problem)
        self._permissions = self._build_permissions()
        if configuration.is_usable:
            self.host.start_services(settings)
        self.recorder.refresh()

    async def read_library(self) -> None:
        """Take up the commands, skills and subagents that are on disk now."""
        before = self.library.readable_folders
        roots, environment = self.workspace.roots, self.host.environment
        self.library = await to_thread.run_sync(load_library, roots, environment)
        if self.library.readable_folders != before:
            self._permissions = self._build_permissions()

    async def connect(self) -> Connection:
        """Every request that leaves goes through what this returns."""
        self.configuration.require_readable()
        connection = await self.host.connections.get(self.configuration.settings)
        self.recorder.moment.connection = connection
        self.recorder.refresh()
        return self.screening.around(
            connection, Sender(self.recorder, self.broker, lambda: self.mode)
        )

    def warn_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.main.recorder.notice(text, "warning", keep=False)

    def judge(self, access: Access, mode: Mode | None = None) -> Verdict:
        return judge(access, self.main._permissions, mode or self.mode)

    def judge_as_user(self, access: Access) -> Verdict:
        """For what the user's own command does: no mode stands in its way, but a deny rule does."""
        return judge(access, self.main._permissions, "bypass")

    def is_allowed_by_rule(self, access: Access) -> bool:
        """Whether it would run unasked in any mode that allows changes."""
        return judge(access, self.main._permissions, "default").level == Level.ALLOW

    def grant(self, rules: tuple[str, ...]) -> None:
        self.main.recorder.record(Granted(rules=rules))
        self.main._permissions = self.main._build_permissions()

    def lend(self, rules: Sequence[str]) -> None:
        """Allow rules that hold until the next call of this."""
        if rules or self._lent:
            self._lent = [SourcedRule("allow", rule, self.workspace.root) for rule in rules]
            self._permissions = self._build_permissions()

    def reload_rules(self) -> None:
        """Take up a rule that was just saved, unless a settings file has broken meanwhile."""
        configuration = self.host.configuration()
        if configuration.is_usable:
            self.main.configure(configuration)

    def may_read(self, path: Path) -> bool:
        return may_read(path, self.main._permissions)

    async def _login_environment(self) -> Mapping[str, str]:
        await self.host.login.wait()
        if problem := self.host.login.problem:
            self.warn_once(problem)
        self._take_up_environment()
        return self.shell.environment

    def _take_up_environment(self) -> None:
        settings, keys = self.configuration.settings, self.recorder.keys
        keys.learn(self.host.model_keys(settings))
        self.shell.environment = self.host.child_environment(settings, keys.values)

    def is_protected(self, path: Path) -> bool:
        return self.main._permissions.places.protects_text(path)

    def _tell_job_ended(self, job: Job) -> None:
        self.recorder.notice(f"{job.id} {job.ending}: {shortened(job.command, 80)}")

    def _build_permissions(self) -> Permissions:
        granted = [SourcedRule("allow", rule, self.workspace.root) for rule in self.state.grants]
        rules = (*self.configuration.rules, *granted, *self._lent)
        readable = (self.folder.artifacts.resolve(), *self.library.readable_folders)
        return self.host.permissions(rules, readable)
