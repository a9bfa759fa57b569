"""What a chat lends to each of its turns."""

from pathlib import Path

from anyio.abc import TaskGroup

from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.broker import Broker
from zengine_lsp.engine.compactor import Compactor
from zengine_lsp.engine.host import Host
from zengine_lsp.engine.recorder import Recorder
from zengine_lsp.engine.state import ChatState
from zengine_lsp.engine.status import mode_of
from zengine_lsp.engine.wording import shortened
from zengine_lsp.policy.permissions import Permissions, judge, may_read
from zengine_lsp.policy.verdict import Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.options import Mode
from zengine_lsp.providers.discovery import secret_values
from zengine_lsp.providers.port import Connection
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Granted
from zengine_lsp.workspace.jobs import Job, Jobs
from zengine_lsp.workspace.shell import Shell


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
        self.broker = Broker(recorder, host.attended)
        self.compactor = Compactor(recorder, folder)
        self.shell = Shell(self.workspace.root, {}, recorder.keys.redact)
        self.background = Background(tasks)
        self.jobs = Jobs(self.background.start, self._tell_job_ended)
        self._told: set[str] = set()
        self.configure(configuration)

    @property
    def state(self) -> ChatState:
        return self.recorder.state

    @property
    def mode(self) -> Mode:
        return mode_of(self.state, self.recorder.moment)

    def configure(self, configuration: Configuration) -> None:
        settings = configuration.settings
        self.configuration = configuration
        self.recorder.moment.settings = settings
        self.recorder.keys.learn(secret_values(settings, self.host.environment))
        self.shell.environment = self.host.child_environment(settings, self.recorder.keys.values)
        self._permissions = self._build_permissions()
        self.recorder.refresh()

    async def connect(self) -> Connection:
        connection = await self.host.connections.get(self.configuration.settings)
        self.recorder.moment.connection = connection
        self.recorder.refresh()
        return connection

    def warn_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.recorder.notice(text, "warning", keep=False)

    def judge(self, access: Access) -> Verdict:
        return judge(access, self._permissions, self.mode)

    def judge_as_user(self, access: Access) -> Verdict:
        """For what the user's own command does: no mode stands in its way, but a deny rule does."""
        return judge(access, self._permissions, "bypass")

    def grant(self, rules: tuple[str, ...]) -> None:
        self.recorder.record(Granted(rules=rules))
        self._permissions = self._build_permissions()

    def reload_rules(self) -> None:
        """Take up a rule that was just saved, unless a settings file has broken meanwhile."""
        configuration = self.host.configuration()
        if not any(problem.blocking for problem in configuration.problems):
            self.configure(configuration)

    def may_read(self, path: Path) -> bool:
        return may_read(path, self._permissions)

    def _tell_job_ended(self, job: Job) -> None:
        self.recorder.notice(f"{job.id} {job.ending}: {shortened(job.command, 80)}")

    def _build_permissions(self) -> Permissions:
        granted = [SourcedRule("allow", rule, self.workspace.root) for rule in self.state.grants]
        rules = (*self.configuration.rules, *granted)
        return self.host.permissions(rules, readable=(self.folder.artifacts.resolve(),))
