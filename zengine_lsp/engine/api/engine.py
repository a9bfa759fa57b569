"""One project, as an adapter sees it.

Each view and command is imported when it is first asked for, as a turn needs none of them.
"""

from __future__ import annotations

import gc
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from zengine_lsp.engine.api.chat import Chat
from zengine_lsp.engine.calls.toolset import lookups_of
from zengine_lsp.engine.chat.chats import OpenChats
from zengine_lsp.engine.commands.form import is_slash_command
from zengine_lsp.engine.plan.editing import read_plan_file
from zengine_lsp.engine.record.recorder import Publish
from zengine_lsp.engine.record.replay import replay
from zengine_lsp.engine.scopes.client import ClientUi
from zengine_lsp.engine.scopes.preloading import preload_turn
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.engine.scopes.services import RunOptions, Services, run_services
from zengine_lsp.extensions.mcp.launch import GivenServer
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.planning.plan import Lookups
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.status import ChatSummary
from zengine_lsp.protocol.tools import TOOL_NAMES
from zengine_lsp.secrets.fingerprints import recall
from zengine_lsp.text.wording import shortened
from zengine_lsp.workspace.workspace import Workspace

if TYPE_CHECKING:
    from zengine_lsp.engine.chat.dry_run import DryRun
    from zengine_lsp.engine.commands.autocomplete import CommandRow
    from zengine_lsp.engine.views.doctor import DoctorFinding
    from zengine_lsp.engine.views.live_check import LiveCheck
    from zengine_lsp.protocol.jobs import RunningJobs
    from zengine_lsp.protocol.queries import Completions, ExportedChat, Inbox, Setup


class Engine:
    def __init__(
        self,
        services: Services,
        workspace: Workspace,
        publish: Publish,
        ui: ClientUi | None = None,
        restricted: bool = False,
        servers: Mapping[str, GivenServer] | None = None,
    ) -> None:
        """`publish` gets every event of every chat. A terminal has no `ui`.

        `restricted` says that the editor does not trust the workspace. `servers` are the editor's
        MCP servers, to run beside those of the settings.
        """
        self._project = Project(services, workspace, ui, restricted, servers=servers)
        self._chats = OpenChats(self._project, publish)

    @property
    def workspace(self) -> Workspace:
        return self._project.workspace

    @property
    def chats(self) -> list[Chat]:
        """Those that are open."""
        return [Chat(actor) for actor in self._chats.actors]

    @property
    def is_indexed(self) -> bool:
        return self._project.is_indexed

    def chat(self, chat_id: str) -> Chat:
        if (actor := self._chats.find(chat_id)) is None:
            raise UserError(f"The chat {chat_id!r} is not open. Open it first.")
        return Chat(actor)

    async def open(self, chat_id: str | None = None, in_worktree: bool = False) -> Chat:
        """A stored chat, or a new one. One that another window has is opened to read."""
        if in_worktree and chat_id is not None:
            raise UserError("Only a new chat can be given a worktree. Leave out the chat's id.")
        chats = self._chats
        return Chat(await (chats.open_in_worktree() if in_worktree else chats.open(chat_id)))

    async def fork(self, chat_id: str, turn_id: str | None = None) -> Chat:
        """A copy of a chat, which ends before `turn_id` if that is given."""
        return Chat(await self._chats.fork(chat_id, turn_id))

    async def close(self, chat_id: str) -> None:
        await self._chats.close(chat_id)

    async def leave(self, chat_id: str) -> bool:
        """For a chat that is no longer shown. Returns whether it was closed, as never used."""
        return await self._chats.leave(chat_id)

    async def delete(self, chat_id: str) -> None:
        await self._chats.delete(chat_id)

    async def aclose(self) -> None:
        """Cancel every turn, and close every chat."""
        self._project.stop_indexing()
        await self._chats.aclose()
        await self._project.aclose()

    def start_indexing(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """The index stays current until the engine closes."""
        self._project.start_indexing(progress)

    async def indexed(self) -> None:
        await self._project.index.ready()

    def warm_up(self) -> None:
        """Start all that a first turn needs, in the background."""
        configuration = self._project.setup.load()
        if configuration.is_usable:
            self._project.start_services(configuration)

        async def settle_in() -> None:
            await self.ready()
            await to_thread.run_sync(import_module, "zengine_lsp.engine.calls.gate")
            # The libraries stay, and a collection that went through them would be a long pause.
            gc.freeze()
            await self._project.work_ahead()
            gc.freeze()

        self._project.services.background.start(settle_in)

    def start_mcp_servers(self, only: str | None = None) -> McpServers:
        """For a command that opens no chat. Raises `UserError` if the settings are broken."""
        configuration = self._project.setup.load()
        configuration.require_readable()
        self._project.start_mcp_servers(configuration, only)
        return self._project.mcp

    async def ready(self) -> None:
        """Wait a bounded time for what loads in the background, such as the MCP servers."""
        await to_thread.run_sync(preload_turn, self._project.setup.load().settings)
        for project in self._chats.projects:
            await project.ready()

    def set_roots(self, roots: Sequence[Path]) -> None:
        """The editor's folders have changed."""
        self._project.set_roots(roots)

    def file_saved(self, path: Path) -> None:
        """The user has saved a file in the editor, so no running command is to be blamed for it."""
        for project in self._chats.projects:
            project.services.background.start(project.checkpoints.saved_in_editor(path))

    def files_moved(self, paths: Sequence[Path]) -> None:
        """The user has created, renamed or deleted these files or folders in the editor."""
        for project in self._chats.projects:
            project.services.background.start(project.checkpoints.moved_in_editor(paths))

    def buffer_changed(self, path: Path) -> None:
        for project in self._chats.projects:
            project.index.buffers_changed()
        for actor in self._chats.actors:
            actor.chat.checks.follower.file_changed(path)

    def text_changed(self, path: Path, text: str) -> None:
        """Moves the file's diagnostics along with their lines, and a card along with its file."""
        for actor in self._chats.actors:
            actor.chat.cards.follow_document(path, text)
        for project in self._chats.projects:
            project.diagnostics.follow(path, text)

    async def summaries(self, query: str = "") -> list[ChatSummary]:
        """The stored chats, the latest first."""
        from zengine_lsp.engine.views.chat_list import chat_row

        phases = {chat.id: chat.status.phase for chat in self.chats}
        return [
            chat_row(summary, phases.get(summary.chat_id, "idle"))
            for summary in await to_thread.run_sync(self._project.chats.search, query, recall)
        ]

    async def export(self, chat_id: str) -> ExportedChat:
        """A chat that is closed stays so, and none of its hooks runs."""
        from zengine_lsp.engine.views.export import export_chat

        if (actor := self._chats.find(chat_id)) is not None:
            state = actor.chat.state
        else:
            state, _ = await to_thread.run_sync(replay, self._project.chats.find(chat_id).journal)
        return await export_chat(state, self._project.secrets)

    def inbox(self) -> Inbox:
        from zengine_lsp.engine.views import pickers

        return pickers.inbox([actor.chat for actor in self._chats.actors])

    def jobs(self) -> RunningJobs:
        from zengine_lsp.protocol.jobs import RunningJob, RunningJobs

        jobs = (
            RunningJob(
                chat_id=actor.id,
                chat_title=actor.chat.recorder.status.title,
                job_id=job.id,
                title=shortened(actor.chat.recorder.keys.redact(job.command), 200),
            )
            for actor in self._chats.actors
            for job in actor.chat.jobs.running
        )
        return RunningJobs(jobs=tuple(jobs))

    async def setup(self) -> Setup:
        """Which model was found, or how to connect one."""
        from zengine_lsp.engine.views import pickers

        return await pickers.setup(self._project)

    async def check_up(self) -> list[DoctorFinding]:
        from zengine_lsp.engine.commands.built_in import SLASH_COMMANDS
        from zengine_lsp.engine.views.doctor import check_up

        return await check_up(self._project, frozenset(SLASH_COMMANDS))

    async def live_check(self) -> LiveCheck:
        """Raises `UserError` when there is no model."""
        from zengine_lsp.engine.views.live_check import live_check_of

        return await live_check_of(self._project)

    async def complete_message(self, text: str) -> Completions:
        from zengine_lsp.engine.commands.autocomplete import complete_message

        return await complete_message(self._project, text)

    async def commands(self) -> list[CommandRow]:
        from zengine_lsp.engine.commands.autocomplete import command_rows

        return await command_rows(self._project)

    async def complete_path(self, typed: str) -> list[str]:
        from zengine_lsp.engine.commands.autocomplete import complete_path

        return await complete_path(self._project, typed)

    async def unknown_command(self, text: str) -> str | None:
        """What to tell the user, if the text is written as a command and there is no such one."""
        if not is_slash_command(text):
            return None
        from zengine_lsp.engine.commands.dispatch import unknown_command

        return await unknown_command(self._project, text)

    async def check_plan_file(self, path: Path) -> None:
        """Raises `UserError` unless the file is a plan that can run."""
        if not (await read_plan_file(self.workspace, path, TOOL_NAMES))[1]:
            raise UserError(f"{path} has no steps. Write one a line, as `Look :: Read`.")

    async def dry_run(self, mode: Mode | None = None) -> DryRun:
        """Judges calls in a mode, or in that of the settings, and runs none."""
        from zengine_lsp.engine.chat.dry_run import DryRun

        dry_run = DryRun(self._project, mode)
        await dry_run.load()
        return dry_run

    def plan_environment(self, chat: Chat | None = None) -> Lookups:
        """What the rules of a plan document need to know: its root, and the tools it may name."""
        actor = self._chats.find(chat.id) if chat else None
        project = actor.chat.project if actor else self._project
        return lookups_of(project.workspace, {*TOOL_NAMES, *project.mcp.tools})


@asynccontextmanager
async def run_engine(
    workspace: Workspace,
    environment: Mapping[str, str],
    publish: Publish = lambda *_: None,
    options: RunOptions = RunOptions(),  # noqa: B008 (it is frozen)
    ui: ClientUi | None = None,
    restricted: bool = False,
) -> AsyncIterator[Engine]:
    """The services and the engine of a process that has one project."""
    async with run_services(environment, options) as services:
        engine = Engine(services, workspace, publish, ui, restricted)
        try:
            yield engine
        finally:
            with anyio.CancelScope(shield=True):
                await engine.aclose()
