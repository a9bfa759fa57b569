"""`zengine mcp`: lists this folder's MCP servers, and signs in to one or out of it."""

import os
import sys
from pathlib import Path

from zengine_lsp.cli.exiting import FAILED
from zengine_lsp.cli.standard_input import read_lines
from zengine_lsp.engine import run_engine
from zengine_lsp.extensions.mcp.asker import Asker
from zengine_lsp.extensions.mcp.signing_in import PASTE
from zengine_lsp.protocol.cards import Card, CodePreview
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.text.display import harmless
from zengine_lsp.workspace.workspace import Workspace


async def mcp_command(action: str, name: str | None) -> int:
    """Exits with 1 if a server that should be ready is not."""
    async with run_engine(Workspace((Path.cwd().resolve(),)), dict(os.environ)) as engine:
        servers = engine.start_mcp_servers(name)
        if name is None:
            states = [await servers.settled(state.name) for state in servers.states]
        elif action == "logout":
            print(harmless(await servers.sign_out(name)))
            return 0
        else:
            states = [await servers.sign_in(name, _terminal())]
    for state in states:
        print(harmless(state.line))
    if not states:
        print("No MCP server is set up here. A project's servers count after `zengine trust`.")
    return FAILED if any(state.phase in ("failed", "signedOut") for state in states) else 0


def _terminal() -> Asker:
    """Any line that is typed while the browser is open is taken for the address it ended at."""
    lines = read_lines()

    async def ask(card: Card) -> ResolveCard | None:
        address = card.preview.text if isinstance(card.preview, CodePreview) else ""
        print(harmless(f"{card.title}. {card.text}\n\n{address}\n"))
        async for line in lines:
            if text := line.decode(errors="replace").strip():
                return ResolveCard(chat_id="", card_id=card.id, action=PASTE.id, text=text)
        return None

    return Asker(ask, lambda text: print(harmless(text), file=sys.stderr))
