"""Keeps placeholders out of files: an edit keeps the value that one stands for, or is refused."""

from pathlib import Path
from typing import Any

from zengine_lsp.context.unveiling import unveiled
from zengine_lsp.context.veil import PLACEHOLDER, strings_in
from zengine_lsp.engine.advice.secret_ledger import SecretLedger
from zengine_lsp.engine.prepared import Prepared
from zengine_lsp.tools.file_writing import FileWritingTool
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.changes import FileChange

_STANDS_FOR = "{} stands for a value that you were not shown"


async def propose_unveiled(call: Prepared, ledger: SecretLedger) -> FileChange | None:
    """As the tool's own `propose`, for a call that was written with placeholders in view."""
    tool = call.tool
    may_write = ledger.withholds and call.access.effect == "change" and not tool.delegates
    found = may_write and PLACEHOLDER.search("\n".join(strings_in(call.input)))
    if not found:
        return await tool.propose(call.arguments, call.context)
    stands_for = _STANDS_FOR.format(found[0])
    if not isinstance(tool, FileWritingTool):
        raise ToolError(
            f"Not run: {stands_for}, and it would be used as it stands. Leave it out. A command "
            "can read the value from its file or variable, and Edit can change the text around it."
        )
    [written] = call.access.writes
    document = await call.context.workspace.read_if_present(written.real)
    await ledger.learn([document.text] if document else [])
    veil = ledger.veil

    def rewrite(arguments: Any, path: Path, text: str | None) -> str:
        edited = tool.rewrite(arguments, path, text and veil.over_text(text))
        if (restored := unveiled(text or "", edited, veil)) is None:
            raise ToolError(
                f"Nothing was written: {stands_for}, and it is not clear which value of this file "
                "belongs there. Use Edit on the text beside it, and leave the placeholder out."
            )
        return restored

    return await tool.propose(call.arguments, call.context, rewrite)
