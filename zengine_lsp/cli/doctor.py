"""`zengine doctor`: what is set up, what is not, and how to put it right."""

import os
from pathlib import Path

from zengine_lsp.engine import run_engine
from zengine_lsp.text.display import harmless
from zengine_lsp.workspace.workspace import Workspace


async def doctor() -> int:
    """Exits with 2 if something keeps a turn from running. It starts no MCP server."""
    async with run_engine(Workspace((Path.cwd().resolve(),)), dict(os.environ)) as engine:
        remarks = await engine.check_up()
    for remark in remarks:
        text = harmless(remark.text).replace("\n", "\n" + " " * 17)
        print(f"{remark.level:<5} {remark.subject:<10} {text}")
    return 2 if any(remark.level == "FAIL" for remark in remarks) else 0
