"""What `/mcp` and `/doctor` say of the MCP servers, and what `/mcp` does to one."""

import anyio

from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.offers import McpError, ServerState
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Card
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.text.wording import shortened

_SECONDS_TO_FIND_THE_PAGE = 10
_NONE = (
    "No MCP server is set up. Add one as `[mcp.servers.NAME]` in the settings, or in `.mcp.json`. "
    "A project's servers start once you trust it."
)
_HELP = (
    "`/mcp NAME` lists what a server offers, and `/mcp reconnect NAME` starts it afresh. "
    "`/mcp login NAME` signs you in to it, and `/mcp logout NAME` out."
)


async def mcp_report(chat: ChatContext, argument: str) -> str:
    """Markdown for `/mcp`, `/mcp NAME` or `/mcp VERB NAME`. Raises `UserError`."""
    chat.reload_settings()
    chat.project.start_services(chat.setup.configuration)
    servers = chat.project.mcp
    verb, _, name = argument.strip().partition(" ")
    name = name.strip()
    # A slow server must not hold up the chat's other commands, so none of these waits for long.
    if verb == "reconnect" and name:
        servers.reconnect(name)
        chat.background.start(lambda: _tell_outcome(chat, name))
        return f"Starting {name} afresh."
    if verb in ("login", "logout") and name:
        servers.state(name)
        if chat.options.ends_with_turn:
            raise UserError(f"A single run cannot wait for this. Run `zengine mcp {verb} {name}`.")
        if verb == "login":
            # Some clients show nothing that comes after a command's answer.
            with anyio.move_on_after(_SECONDS_TO_FIND_THE_PAGE):
                await start_sign_in(chat, name).wait()
            return f"Asked {name} for its sign-in page."
        chat.background.start(lambda: _sign_out(chat, name))
        return f"Signing out of {name}."
    if verb:
        return _details(servers.state(argument.strip()))
    if not servers.states:
        return _NONE
    return "\n".join([*(f"- {_state_line(state)}" for state in servers.states), "", _HELP])


def start_sign_in(chat: ChatContext, name: str) -> anyio.Event:
    """It goes on beside any turn. The event is set once a card or a notice is on its way."""
    has_news = anyio.Event()

    async def offer(card: Card) -> ResolveCard | None:
        has_news.set()
        return await chat.cards.ask(card.model_copy(update={"waiting": False}))

    async def sign_in() -> None:
        asker = Asker(offer, chat.recorder.warn_once, chat.folder.chat_id)
        try:
            await chat.project.mcp.sign_in(name, asker)
        except McpError as error:
            chat.recorder.notice(str(error), "warning", keep=False)
        else:
            await _tell_outcome(chat, name)
        has_news.set()

    chat.background.start(sign_in)
    return has_news


def _state_line(state: ServerState) -> str:
    return f"**{state.name}**: {state.summary}"


def _details(state: ServerState) -> str:
    lines = [_state_line(state), ""]
    for tool in state.offers.tools:
        mark = " (read-only)" if tool.read_only else ""
        lines.append(f"- `{tool.name}`{mark} {shortened(tool.description, 100)}")
    for prompt in state.offers.prompts:
        usage = f"/{prompt.name} {prompt.hint}".strip()
        lines.append(f"- `{usage}` {shortened(prompt.description, 100)}")
    return "\n".join(lines).strip()


async def _tell_outcome(chat: ChatContext, name: str) -> None:
    state = await chat.project.mcp.settled(name)
    text = f"MCP server {state.line}"
    chat.recorder.notice(text, "good" if state.phase == "ready" else "warning", keep=False)


async def _sign_out(chat: ChatContext, name: str) -> None:
    try:
        chat.recorder.notice(await chat.project.mcp.sign_out(name), "good", keep=False)
    except McpError as error:
        chat.recorder.notice(f"You are not signed out of {name}. {error}", "warning", keep=False)
