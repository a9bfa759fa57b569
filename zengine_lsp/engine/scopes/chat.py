"""A chat's scope: its journal, permissions, cards and hooks, shared by its turns and subagents."""

from functools import partial

from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.trace import FILE_NAME
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.changes.earlier import files_before
from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.changes.revoked import ChatVetoes
from zengine_lsp.engine.checks.evidence import CheckRuns
from zengine_lsp.engine.checks.following import Follower
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.configuration.permissions import ChatPermissions
from zengine_lsp.engine.configuration.sandbox import sandbox_problem
from zengine_lsp.engine.configuration.trust import TrustCards
from zengine_lsp.engine.hooks import Hooks
from zengine_lsp.engine.inbox import ChatInbox
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.scopes.advisers import ChatDecisionHost
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.engine.secrets.screening import Screening, Sender
from zengine_lsp.extensions.hooks.runner import HookRunner
from zengine_lsp.process.jobs import Job, Jobs
from zengine_lsp.protocol.options import Mode
from zengine_lsp.providers.port import Connection
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.text.wording import shortened


class ChatContext:
    def __init__(
        self, project: Project, folder: ChatFolder, setup: ChatSetup, recorder: Recorder
    ) -> None:
        services, workspace = project.services, project.workspace
        self.project = project
        self.workspace = workspace
        self.options = services.options
        self.folder = folder
        self.setup = setup
        self.recorder = recorder
        self.background = background = Background(services.tasks)
        self.permissions = ChatPermissions(setup, recorder, folder.artifacts)
        self.cards = PendingCards(recorder, services.options.attended)
        self.trust_cards = TrustCards(self.cards, recorder, services.folders)
        self.hooks = Hooks(
            HookRunner(lambda: workspace.root, services.background.start),
            recorder,
            setup,
            self.permissions,
            self.cards,
            self.trust_cards,
            folder,
            background,
        )
        host = ChatDecisionHost(recorder, self.connect, self._conceal)
        self.advisers = Dispatcher(
            services.decisions, host, folder.path / FILE_NAME, background.start
        )
        self.screening = Screening(recorder, project.secrets, self.advisers)
        self.inbox = ChatInbox(recorder, self.advisers, self.hooks.notify, background)
        self.jobs = Jobs(background.start, self._tell_job_ended)
        self.files = ChatFiles(workspace, project.checkpoints, recorder, self.jobs, background)
        self.checks = CheckRuns(
            recorder,
            setup,
            project.checkpoints,
            partial(files_before, self.files),
            Follower(recorder, project.diagnostics, background),
        )
        self.vetoes = ChatVetoes()
        self.subagents: set[object] = set()
        """Those at work, at any depth."""

    @property
    def state(self) -> ChatState:
        return self.recorder.state

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def mode(self) -> Mode:
        return self.recorder.mode

    def start(self) -> None:
        """Start what the chat's first turn will need."""
        self.checks.follower.catch_up()
        self._act_on_settings()
        self.background.start(self._await_login_shell)
        self.background.start(self.connect)

    def adopt_settings(self, configuration: Configuration) -> None:
        self.setup.adopt(configuration)
        self._act_on_settings()

    def reload_settings(self) -> None:
        """Take up a setting that was just saved, unless a settings file has broken meanwhile."""
        if (configuration := self.project.setup.load()).is_usable:
            self.adopt_settings(configuration)

    async def connect(self, sender: Sender | None = None) -> Connection:
        """Every request that leaves goes through what this returns, which screens it."""
        sender = sender or Sender(self.recorder, self.cards)
        self.setup.configuration.require_readable()
        connection = await self.project.services.connections.get(self.settings)
        sender.recorder.live.connection = connection
        sender.recorder.refresh()
        return self.screening.around(connection, sender)

    async def aclose(self) -> None:
        await self.background.aclose()
        await self.hooks.session_ended()

    def _act_on_settings(self) -> None:
        if problem := sandbox_problem(self.project.setup, self.settings.sandbox):
            self.recorder.warn_once(problem)
        if self.setup.configuration.is_usable:
            self.project.start_services(self.settings)
        self.recorder.refresh()

    async def _await_login_shell(self) -> None:
        await self.setup.whole_environment()
        if problem := self.project.services.login.problem:
            self.recorder.warn_once(problem)

    def _conceal(self, text: str) -> str:
        return self.screening.conceal(self.recorder.keys.redact(text))

    def _tell_job_ended(self, job: Job) -> None:
        self.recorder.notice(f"{job.id} {job.ending}: {shortened(job.command, 80)}")
