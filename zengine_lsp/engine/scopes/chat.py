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
from zengine_lsp.engine.configuration.front_matter import FrontMatter
from zengine_lsp.engine.configuration.permissions import ChatPermissions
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
from zengine_lsp.extensions.hooks.transcript import HookTranscript
from zengine_lsp.process.jobs import Job, Jobs
from zengine_lsp.protocol.events import Outdated
from zengine_lsp.protocol.options import Mode
from zengine_lsp.providers.port import Connection
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.last_mode import LastMode
from zengine_lsp.store.offers import OfferBudget, UnusedOffers
from zengine_lsp.store.records import Chosen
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
            FrontMatter(recorder, setup, self.permissions, self.trust_cards),
            self.cards,
            self.trust_cards,
            folder,
            background,
            HookTranscript(folder.path / "transcript.jsonl", folder.chat_id),
        )
        recorder.observe(self.hooks.take)
        host = ChatDecisionHost(recorder, self.connect, self._conceal)
        self.advisers = Dispatcher(
            services.decisions, host, folder.path / FILE_NAME, background.start
        )
        project.secrets.watch_variables(setup.own_variables)
        self.screening = Screening(recorder, project.secrets, self.advisers)
        self.inbox = ChatInbox(recorder, self.advisers, self.hooks.notify, background)
        self.jobs = Jobs(
            background.start, self._tell_job_ended, self._tell_port, self._jobs_changed
        )
        self.files = ChatFiles(workspace, project.checkpoints, recorder, self.jobs, background)
        self.checks = CheckRuns(
            recorder,
            setup,
            project.checkpoints,
            project.check_finder,
            partial(files_before, self.files),
            Follower(workspace.root, recorder, project.diagnostics, background),
        )
        self.last_mode = LastMode(services.folders.data, project.checkout.workspace.root)
        self.unused_offers = UnusedOffers(services.folders.data, project.checkout.workspace.root)
        self.offer_budget = OfferBudget(services.folders.data, project.checkout.workspace.root)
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
        return self.permissions.mode

    def start(self) -> None:
        """Start what the chat's first turn will need."""
        self.checks.follower.catch_up()
        self.background.start(self.checks.follower.watch)
        self._act_on_settings()
        self.background.start(self._await_login_shell)
        self.background.start(self.connect)

    def choose_mode(self, mode: Mode) -> None:
        """The project's next chat starts in this mode too, unless this one is a single run."""
        self.permissions.withdraw_plan()
        self.recorder.record(Chosen(mode=mode))
        if not self.options.ends_with_turn:
            self.last_mode.write(mode)
        self.permissions.warn_of_no_sandbox()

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
        self.setup.loopback.close()
        await self.hooks.session_ended()

    def _act_on_settings(self) -> None:
        self.permissions.warn_of_no_sandbox()
        if self.setup.configuration.is_usable:
            self.project.start_services(self.setup.configuration)
        self.recorder.refresh()

    async def _await_login_shell(self) -> None:
        await self.setup.whole_environment()
        if problem := self.project.services.login.problem:
            self.recorder.warn_once(problem)

    def _conceal(self, text: str) -> str:
        return self.screening.conceal(self.recorder.keys.redact(text))

    def _jobs_changed(self) -> None:
        self.recorder.revise(Outdated(type="jobsOutdated"))

    def _tell_job_ended(self, job: Job) -> None:
        self._jobs_changed()
        self.recorder.notice(f"{job.id} {job.ending}: {shortened(job.command, 80)}")

    def _tell_port(self, job: Job, port: int, published: int) -> None:
        taken = "" if port == published else f", as port {port} is not free outside the sandbox"
        self.recorder.notice(f"{job.id} is at http://localhost:{published}{taken}.")
