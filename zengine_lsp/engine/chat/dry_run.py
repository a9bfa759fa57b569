"""Judges calls as a new chat would. No tool, hook or MCP server runs, and no chat is stored."""

from pathlib import Path

from zengine_lsp.engine.agent.subagents import SubagentLauncher
from zengine_lsp.engine.calls.tool_host import TurnToolHost
from zengine_lsp.engine.calls.toolset import Toolset, lookups_of
from zengine_lsp.engine.changes.naming import undo_warning
from zengine_lsp.engine.configuration.chat import ChatSetup
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import LiveStatus
from zengine_lsp.engine.scopes.agent import main_agent
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.plan import Plan
from zengine_lsp.policy.verdict import Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import JsonObject, UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.tools import TOOL_BY_CLAUDE_NAME, is_mcp
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.errors import WorkspaceError


class DryRun:
    def __init__(self, project: Project, mode: Mode | None) -> None:
        """Raises `UserError` if the settings would stop a turn, or refuse the mode."""
        setup = ChatSetup(project.setup)
        setup.configuration.require_readable()
        setup.configuration.require_mode(mode)
        live = LiveStatus(lambda: setup.settings, window_mode=mode)
        folder = ChatFolder(Path(project.services.folders.data, new_id("unused")))
        recorder = Recorder(folder.chat_id, ChatState(), live, setup.keys)
        self._chat = ChatContext(project, folder, setup, recorder)
        agent = self._agent = main_agent(self._chat)
        turn = TurnState(new_id("turn"), agent, lookups_of(project.workspace))
        subagents = SubagentLauncher(turn, PlanTracker(turn, Plan()))
        self._tools = Toolset(agent, TurnToolHost(turn, None), subagents.tools)

    async def load(self) -> None:
        """Finds the project's skills, subagents and checks."""
        await self._chat.setup.refresh_library()
        await self._chat.checks.find(self._chat.setup.environment)
        self._tools.refresh()

    async def judge(self, tool: str, arguments: JsonObject) -> Verdict:
        """Raises `UserError` for a call that could never run."""
        chat, folder = self._chat, self._agent.shell.cwd
        access = await self._access(TOOL_BY_CLAUDE_NAME.get(tool, tool), arguments)
        if chat.checks.is_own_check(access, folder):
            access = replace(access, via="Verify")
        if chat.mode == "auto" and await undo_warning(chat.files, access, folder):
            access = replace(access, is_beyond_rewind=True)
        return chat.permissions.judge(access)

    async def _access(self, tool: str, arguments: JsonObject) -> Access:
        if is_mcp(tool):
            return Access(tool, "change")
        if tool == "WebSearch":
            # Its rules can be tried before a search service is set up.
            return Access(tool, "read", subject=str(arguments.get("query", "")))
        try:
            call = ToolCall(id=new_id("call"), name=tool, arguments=arguments)
            return (await self._tools.prepare(call)).access
        except (ToolError, WorkspaceError, ValueError, OSError) as error:
            raise UserError(str(error)) from error
