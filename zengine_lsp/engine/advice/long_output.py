"""Chooses what the model is sent of a command's long output."""

import re
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context.touches import file_names
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.relevance import LONG_OUTPUT, LongOutput
from zengine_lsp.index.languages import language_of
from zengine_lsp.process.logs.layout import with_failures
from zengine_lsp.process.logs.windows import Log, read_log
from zengine_lsp.process.output import HEAD_BYTES, TAIL_BYTES, read_saved
from zengine_lsp.syntax.shell.effects import is_read_only
from zengine_lsp.text.regex import Regex

_BUDGET = HEAD_BYTES + TAIL_BYTES
_HUNK = Regex(r"^\+\+\+ .*\n@@ -\d", re.MULTILINE)
_SEARCH = Regex(r"\b(?:[ef]?grep|rg)\b")
_MATCH = Regex(r"^([^\s:]+):(?!:)", re.MULTILINE)
_LOOKED_AT = 4000


async def telling_excerpt(
    advisers: Dispatcher, request: str, command: str, ends: str, saved: Path
) -> str:
    """`ends` are its head and tail. Whatever the features are set to, its failures are kept."""

    def read() -> Log | None:
        text = read_saved(saved, ends)
        return None if text is None or _shows_code(command, text) else read_log(text, request)

    if (log := await to_thread.run_sync(read, abandon_on_cancel=True)) is None:
        return ends
    if given := await advisers.consult(
        LONG_OUTPUT, lambda: LongOutput(request, log, saved, _BUDGET)
    ):
        return given[0].advice.text
    return await to_thread.run_sync(with_failures, log, ends, saved, _BUDGET)


def _shows_code(command: str, text: str) -> bool:
    """Source, diffs and matches in source have no routine parts: the agent asked to see them."""
    start = text[:_LOOKED_AT]
    matches = sum(language_of(name) is not None for name in _MATCH.findall(start))
    is_search = _SEARCH.search(command) and matches > start.count("\n") // 2
    is_code = is_search or _HUNK.search(start) or any(map(language_of, file_names(command)))
    return bool(is_code) and is_read_only(command)
