"""What `/mcp` and `/doctor` say of the MCP servers."""

from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.extensions.mcp.offers import ServerState
from zengine_lsp.text.wording import counted, shortened

_NONE = (
    "No MCP server is set up. Add one as `[mcp.servers.NAME]` in the settings, or in `.mcp.json`. "
    "A project's servers start once you trust it."
)
_HELP = "`/mcp NAME` lists what a server offers, and `/mcp reconnect NAME` starts it afresh."


async def mcp_report(chat: ChatContext, argument: str) -> str:
    """Markdown for `/mcp`, `/mcp NAME` or `/mcp reconnect NAME`. Raises `UserError`."""
    chat.reload_settings()
    chat.project.start_services(chat.settings)
    servers = chat.project.mcp
    verb, _, name = argument.strip().partition(" ")
    if verb == "reconnect" and name:
        # A slow server must not hold up the chat's other commands, so this does not wait.
        servers.reconnect(name.strip())
        chat.background.start(lambda: _tell_outcome(chat, name.strip()))
        return f"Starting {name.strip()} afresh."
    if verb:
        return _details(servers.state(argument.strip()))
    if not servers.states:
        return _NONE
    return "\n".join([*(f"- {state_line(state)}" for state in servers.states), "", _HELP])


def state_line(state: ServerState) -> str:
    offers = state.offers
    if state.phase != "ready":
        return f"**{state.name}**: {state.phase}. {state.problem or ''}".strip()
    counts = [counted(len(offers.tools), "tool")]
    counts += [counted(len(offers.prompts), "prompt")] if offers.prompts else []
    counts += ["resources"] if offers.has_resources else []
    return " ".join([f"**{state.name}**: ready, with {', '.join(counts)}.", *offers.skipped])


def _details(state: ServerState) -> str:
    lines = [state_line(state), ""]
    for tool in state.offers.tools:
        mark = " (read-only)" if tool.read_only else ""
        lines.append(f"- `{tool.name}`{mark} {shortened(tool.description, 100)}")
    for prompt in state.offers.prompts:
        usage = f"/{prompt.name} {prompt.hint}".strip()
        lines.append(f"- `{usage}` {shortened(prompt.description, 100)}")
    return "\n".join(lines).strip()


async def _tell_outcome(chat: ChatContext, name: str) -> None:
    state = await chat.project.mcp.settled(name)
    text = f"MCP server {state_line(state).replace('**', '')}"
    chat.recorder.notice(text, "good" if state.phase == "ready" else "warning", keep=False)
