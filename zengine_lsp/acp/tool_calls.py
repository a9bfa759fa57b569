"""A call of a tool, and its preview, as a client draws them."""

from acp import schema

from zengine_lsp.engine import preview_markdown
from zengine_lsp.protocol.cards import DiffPreview, Preview
from zengine_lsp.protocol.items import ToolItem
from zengine_lsp.protocol.tools import tool_info, tool_label
from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.text.display import harmless, printable, safe_markdown
from zengine_lsp.text.markdown import fenced

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)


def title_of(tool: str, title: str) -> str:
    """Clients draw the title of a command as the command itself."""
    is_command = tool_info(tool).subject == "command"
    return harmless(title if is_command and title else f"{tool_label(tool)} {title}".strip())


def started(item: ToolItem) -> schema.ToolCallStart:
    return schema.ToolCallStart(
        tool_call_id=item.id,
        title=title_of(item.tool, item.title),
        kind=tool_info(item.tool).kind,
        status=_status(item),
        content=_result(item) or None,
        locations=locations(item.link.uri, item.link.line) if item.link else None,
    )


def progressed(call: schema.ToolCallStart) -> schema.ToolCallProgress:
    """The same, for a call that the client has drawn already."""
    return schema.ToolCallProgress(
        tool_call_id=call.tool_call_id,
        title=call.title,
        kind=call.kind,
        status=call.status,
        content=call.content,
        locations=call.locations,
    )


def markdown(text: str) -> Content:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=safe_markdown(text)))


def diff(uri: str, before: str | None, after: str) -> Content:
    return schema.FileEditToolCallContent(
        path=_path(uri), old_text=before and _shown(before), new_text=_shown(after)
    )


def locations(uri: str, line: int | None = None) -> list[schema.ToolCallLocation]:
    return [schema.ToolCallLocation(path=_path(uri), line=line)] if path_from_uri(uri) else []


def _path(uri: str) -> str:
    return printable(str(path_from_uri(uri) or uri))


def _shown(text: str) -> str:
    """Line endings stay, so that a change to them alone can be seen."""
    return "\r\n".join(map(harmless, text.split("\r\n")))


def _status(item: ToolItem) -> schema.ToolCallStatus:
    if item.status == "running":
        return "in_progress"
    return "completed" if item.status == "ok" and not item.went_badly else "failed"


def _result(item: ToolItem) -> list[Content]:
    content = _preview(item.preview) if item.preview else []
    # The text of a file or a search is for the model. The user has the link and the summary.
    if item.text and not (item.status == "ok" and tool_info(item.tool).explores):
        content.append(markdown(fenced(item.text)))
    if item.summary and not isinstance(item.preview, DiffPreview):
        content.append(markdown(item.summary))
    return content


def _preview(preview: Preview) -> list[Content]:
    """The transcript keeps the hunks of an edit, not the file, so each hunk is a diff."""
    if not isinstance(preview, DiffPreview):
        return [markdown(preview_markdown(preview))]
    hunks = f"\n{preview.diff}".split("\n@@ ")[1:]
    return [
        diff(preview.uri, None if hunk.startswith("-0,0 ") else _side(hunk, "-"), _side(hunk, "+"))
        for hunk in hunks
    ]


def _side(hunk: str, mark: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.split("\n")[1:] if line.startswith((" ", mark)))
