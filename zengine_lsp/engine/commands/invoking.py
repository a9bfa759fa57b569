"""What a prompt command gives its turn: a body, and perhaps rules, a model and diagnostics."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zengine_lsp.config.trust import is_trusted
from zengine_lsp.context import notes
from zengine_lsp.engine.agent.openings import CommandRun
from zengine_lsp.engine.checks.diagnostics import Diagnostic
from zengine_lsp.engine.commands.catalog import REVIEWS, Prompt
from zengine_lsp.engine.commands.expansion import Expansion, enclosed
from zengine_lsp.engine.mcp_tools import asker_for
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.commands import PromptCommand
from zengine_lsp.extensions.findings import read_findings
from zengine_lsp.extensions.hooks import events
from zengine_lsp.extensions.hooks.events import HookCall
from zengine_lsp.extensions.listing import agent_reminders
from zengine_lsp.extensions.mcp.offers import RemotePrompt
from zengine_lsp.extensions.mcp.prompt_arguments import prompt_arguments
from zengine_lsp.extensions.mcp.servers import McpServers
from zengine_lsp.policy.verdict import Level
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.messages import Content, TextPart
from zengine_lsp.syntax.permission_rules import RuleError, parse_rule
from zengine_lsp.text.lines import split_lines
from zengine_lsp.tools.chat.skill import subagent_for
from zengine_lsp.workspace.errors import WorkspaceError


def invocation_of(chat: ChatContext, command: Prompt, arguments: str) -> CommandRun:
    """Raises `UserError` if the command cannot run, or not with these arguments."""
    match command:
        case PromptCommand():
            return _from_template(chat, command, arguments)
        case RemotePrompt():
            return _from_server(chat.project.mcp, command, arguments)


def _from_template(chat: ChatContext, command: PromptCommand, arguments: str) -> CommandRun:
    project, root = chat.project, command.root or chat.workspace.root
    is_own = command.root is None or (
        not project.setup.restricted and is_trusted(root, project.services.folders)
    )
    is_review = command.name.lower() in REVIEWS
    if command.folder is not None:
        chat.reload_settings()
        verdict = chat.permissions.judge_as_user(Access("Skill", "read", subject=command.name))
        if verdict.level == Level.DENY:
            raise UserError(f"/{command.name} is a skill. {verdict.reason}")
    template = command.body(root)
    pieces = command.pieces(root, chat.folder.chat_id, arguments)
    text = " ".join(piece for piece in pieces if isinstance(piece, str))
    if is_review and command.path is None:
        pieces += (f"\n\n{prompt('commands/findings')}",)

    async def expand(turn: TurnState, call_tool: InternalCall) -> list[Content]:
        source = "plugin" if command.guards.origin.plugin else "project" if command.root else "user"
        await _pass_hooks(turn, events.expanding(command.name, arguments, source))
        chat.hooks.front_matter.adopt(command.guards)
        body = await Expansion(turn.agent, call_tool, command.name, root).content(pieces, arguments)
        subagent = subagent_for(command, chat.setup.library, chat.mode)
        if subagent is not None and "Agent" in turn.agent.offered:
            turn.is_delegated = True
            return [await _forked(command.name, subagent, body, call_tool)]
        turn.notes += agent_reminders(template, chat.setup.library)
        return body

    def on_answer(answer: str) -> None:
        if is_review:
            chat.background.start(lambda: _publish(chat, command.name.lower(), answer))

    return CommandRun(
        words=text if is_own else "",
        expand=expand,
        model=command.model,
        rules=tuple(_rules(chat, command, is_own)),
        on_answer=on_answer,
    )


async def _pass_hooks(turn: TurnState, occasion: HookCall) -> None:
    outcome = await turn.agent.hooks.expanding(occasion)
    if outcome.ends_chain:
        raise UserError(f"A hook blocked /{occasion.target}: {outcome.halt or outcome.block}")
    turn.notes += map(notes.from_hook, outcome.context)


async def _forked(
    name: str, subagent: str, body: list[Content], call_tool: InternalCall
) -> Content:
    """With `context: fork`, a subagent gets the body, and the main agent only its report."""
    task = "\n\n".join(part.text for part in body if isinstance(part, TextPart))
    call = {"description": f"/{name}", "prompt": task, "subagent_type": subagent}
    result = await call_tool("Agent", call, "user_initiated")
    if result.status != "ok":
        raise UserError(f"/{name} needs a subagent. {result.for_model}")
    report = "A subagent has carried this out. Tell the user its result, and do not redo it."
    return enclosed(name, f"{report}\n\n{result.for_model}")


def _from_server(servers: McpServers, remote: RemotePrompt, arguments: str) -> CommandRun:
    """A server's text is not the user's, and no template: nothing in it is run or read."""
    prompt_arguments(remote, arguments)

    async def expand(turn: TurnState, _call_tool: InternalCall) -> list[Content]:
        await _pass_hooks(turn, events.expanding(remote.name, arguments, "mcp"))
        asker = asker_for(turn.agent.cards, turn.agent.recorder, turn.agent.chat.folder.chat_id)
        return [enclosed(remote.name, await servers.prompt_text(remote, arguments, asker))]

    return CommandRun(words="", expand=expand)


def _rules(chat: ChatContext, command: PromptCommand, is_own: bool) -> Iterator[str]:
    if command.allowed_tools and not is_own:
        chat.recorder.warn_once(
            f"The allowed-tools of /{command.name} are ignored until you send /trust."
        )
        return
    for written in command.allowed_tools:
        try:
            yield str(parse_rule(command.located(written, chat.workspace.root)))
        except RuleError as error:
            chat.recorder.warn_once(f"{written} in the allowed-tools of /{command.name} {error}.")


async def _publish(chat: ChatContext, source: str, answer: str) -> None:
    """A finding in a file that is not in the workspace is left out."""
    workspace, findings = chat.workspace, []
    texts: dict[Path, str] = {}
    for found in read_findings(answer):
        with suppress(OSError, ValueError, WorkspaceError):
            path = workspace.resolve(found.path).real
            if workspace.contains(path):
                texts[path] = texts.get(path) or (await workspace.read(path)).text
                line = min(found.line, max(len(split_lines(texts[path])), 1))
                findings.append(Diagnostic(path, line, found.message, found.severity, texts[path]))
    chat.project.diagnostics.replace(f"/{source}", findings)
