"""Keeps placeholders out of files: an edit keeps the value that one stands for, or is refused."""

from pathlib import Path
from typing import Any

from zengine_lsp.engine.secrets.ledger import SecretLedger
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.secrets.redactor import Redactor, strings_in
from zengine_lsp.secrets.restoring import restore_values
from zengine_lsp.secrets.secret import PLACEHOLDER
from zengine_lsp.text.placeholders import KEY_PLACEHOLDER, TOKEN_PLACEHOLDER
from zengine_lsp.tools.files.file_writing import FileWritingTool
from zengine_lsp.tools.files.write import Write
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.changes import FileChange

_STANDS_FOR = "{} stands for a value that you were not shown"


async def propose_keeping_secrets(
    call: PreparedCall, ledger: SecretLedger, keys: ApiKeys
) -> FileChange | None:
    """As the tool's own `propose`, for a call that was written with placeholders in view."""
    may_write = ledger.withholds and call.access.effect == "change" and not call.tool.info.delegates
    written = "\n".join(strings_in(call.input)) if may_write else ""
    change: FileChange | None
    if found := PLACEHOLDER.search(written):
        change = await _propose_restored(call, ledger, _STANDS_FOR.format(found[0]))
    else:
        change = await call.tool.propose(call.arguments, call.context)
    if change is None:
        return None
    before = change.before or ""
    for placeholder in (KEY_PLACEHOLDER, TOKEN_PLACEHOLDER):
        if change.after.count(placeholder) > before.count(placeholder):
            raise ToolError(
                f"{placeholder} stands for a key that you were not shown. Writing it would destroy "
                "the key. Use Edit, and leave that line out."
            )
    # An Edit that quotes a placeholder means to change it. A rewrite may just have dropped it.
    if not found or isinstance(call.tool, Write):
        await ledger.learn([before])
        unseen = Redactor(dict.fromkeys(keys.found_in(before), "key") | dict(ledger.redactor.kinds))
        values = (before[start:end] for start, end in unseen.spans(before))
        lost = (it for it in values if it not in change.after and it not in written)
        if not all(map(PLACEHOLDER.fullmatch, lost)):
            raise ToolError(
                "Nothing was written: this would destroy a secret in the file that you were not "
                "shown. Keep each placeholder where it stands, or use Edit on the text beside it. "
                "To remove a secret on purpose, use Edit with its placeholder in old_string."
            )
    return change


async def _propose_restored(
    call: PreparedCall, ledger: SecretLedger, stands_for: str
) -> FileChange:
    tool = call.tool
    if not isinstance(tool, FileWritingTool):
        raise ToolError(
            f"Not run: {stands_for}, and it would be used as it stands. Leave it out. A command "
            "can read the value from its file or variable, and Edit can change the text around it."
        )
    [written] = call.access.writes
    document = await call.context.workspace.read_if_present(written.real)
    await ledger.learn([document.text] if document else [])
    redactor = ledger.redactor

    def rewrite(arguments: Any, path: Path, text: str | None) -> str:
        edited = tool.rewrite(arguments, path, text and redactor.redact(text))
        if (restored := restore_values(text or "", edited, redactor)) is None:
            raise ToolError(
                f"Nothing was written: {stands_for}, and it is not clear which value of this file "
                "belongs there. Use Edit on the text beside it, and leave the placeholder out."
            )
        return restored

    return await tool.propose(call.arguments, call.context, rewrite)
