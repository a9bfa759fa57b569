"""`PostToolUse` hooks often format the file that was just written. That must not trip anyone up.

What they change joins the turn's changes, so that a rewind takes it back, and the model is shown
it, so that its next edit is not refused as stale.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.checkpointing import watching
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.prepared import Prepared
from zengine_lsp.extensions.hooks.outcome import Outcome
from zengine_lsp.protocol.access import FILE_WRITING_TOOLS
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.documents import Document
from zengine_lsp.workspace.errors import WorkspaceError

_LONGEST_DIFF = 4000


async def hooks_after(course: Course, call: Prepared, output: ToolOutput) -> Outcome:
    desk = course.desk
    hooks = partial(desk.hooks.after_tool, call, output.text, not output.went_badly)
    if call.tool.name not in FILE_WRITING_TOOLS or not desk.hooks.watches_output_of(call):
        return await hooks()
    written = [await _document(call, use.real) for use in call.access.writes]
    async with watching(desk.main, course.turn_id, call.access):
        outcome = await hooks()
    news = [await _news(call, before) for before in written if before is not None]
    return replace(outcome, context=(*outcome.context, *filter(None, news)))


async def _news(call: Prepared, before: Document) -> str | None:
    after = await _document(call, before.path)
    if after is None or after.digest == before.digest:
        return None
    name, chat = call.context.workspace.display(before.path), call.context.chat
    diff = await to_thread.run_sync(lambda: FileChange(before.path, before.text, after.text).diff)
    if len(diff) > _LONGEST_DIFF or chat.seen_digest(before.path) != before.digest:
        return f"It changed {name}. Read that file before you edit it again."
    chat.mark_seen(after.path, after.digest)
    return f"It changed {name}:\n{diff}"


async def _document(call: Prepared, path: Path) -> Document | None:
    try:
        return await call.context.workspace.read_if_present(path)
    except WorkspaceError:
        return None
