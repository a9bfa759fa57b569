"""Keeps a long result small: the model gets its start, and a file that holds all of it."""

from contextlib import suppress

import anyio

from zengine_lsp.protocol.items import FileLink
from zengine_lsp.text.display import printable
from zengine_lsp.tools.tool import ToolContext

LONGEST_RESULT = 30_000


async def fitted(text: str, suffix: str, context: ToolContext) -> tuple[str, FileLink | None]:
    text = printable(context.shell.redact(text))
    if len(text) <= LONGEST_RESULT:
        return text, None
    end = text.rfind("\n", LONGEST_RESULT // 2, LONGEST_RESULT)
    start = text[: LONGEST_RESULT if end < 0 else end]
    gap = f"{len(text) - len(start):,} more characters left out."
    # A full disk costs the saved copy, never the result.
    with suppress(OSError):
        path = context.chat.new_artifact(suffix)
        await anyio.Path(path.parent).mkdir(parents=True, exist_ok=True)
        await anyio.Path(path).write_text(text, encoding="utf-8")
        line = start.count("\n") + 1
        where = f"Grep {path}, or Read it from line {line}."
        return f"{start}\n[{gap} {where}]", context.workspace.link(path)
    return f"{start}\n[{gap}]", None
