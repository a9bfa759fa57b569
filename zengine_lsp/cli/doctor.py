"""`zengine doctor`: what is set up, what is not, and how to put it right."""

import os
from pathlib import Path

import anyio

from zengine_lsp.engine.commands.built_in import SLASH_COMMANDS
from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.engine.views.doctor import check_up
from zengine_lsp.text.display import harmless
from zengine_lsp.workspace.workspace import Workspace


async def doctor() -> int:
    """Exits with 2 if something keeps a turn from running. It starts no MCP server."""
    host = Host(Workspace((Path.cwd().resolve(),)), dict(os.environ))
    async with anyio.create_task_group() as host.background.tasks:
        try:
            remarks = await check_up(host, frozenset(SLASH_COMMANDS))
        finally:
            with anyio.CancelScope(shield=True):
                await host.aclose()
    for remark in remarks:
        text = harmless(remark.text).replace("\n", "\n" + " " * 17)
        print(f"{remark.level:<5} {remark.subject:<10} {text}")
    return 2 if any(remark.level == "FAIL" for remark in remarks) else 0
