"""A transcript as Markdown."""

import re

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.secrets.ledger import without_secrets
from zengine_lsp.protocol.cards import CodePreview, DiffPreview, MarkdownPreview, Preview
from zengine_lsp.protocol.items import Item, NoteItem, ReceiptItem, TextItem, ToolItem, UserItem
from zengine_lsp.protocol.queries import ExportedChat
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.text.display import safe_markdown
from zengine_lsp.text.markdown import fenced


async def export_chat(state: ChatState, known: KnownSecrets) -> ExportedChat:
    title, items = state.title or UNTITLED, state.items.values()
    name = re.sub(r"\W+", "-", title.lower()).strip("-") or "chat"
    blocks = [f"# {title}", *filter(None, map(item_markdown, items))]
    markdown = await without_secrets("\n\n".join(blocks) + "\n", state, known)
    return ExportedChat(file_name=f"{name}.md", markdown=safe_markdown(markdown))


def item_markdown(item: Item) -> str:
    match item:
        case UserItem():
            attached = f"\n\nAttached: {', '.join(item.attachments)}" if item.attachments else ""
            return f"## You\n\n{item.text}{attached}\n\n## Z Engine"
        case TextItem():
            return "" if item.kind == "reasoning" else item.text.strip()
        case ToolItem():
            title = " ".join(item.title.split())
            line = f"**{item.label or item.tool}** {title}: {item.summary or item.status}"
            if item.preview is not None:
                return f"{line}\n\n{preview_markdown(item.preview)}"
            shows_output = item.text and (item.tool == "Bash" or item.status != "ok")
            return f"{line}\n\n{fenced(item.text)}" if shows_output else line
        case NoteItem():
            files = f": {', '.join(link.path for link in item.files)}" if item.files else ""
            return "> " + (item.text + files).replace("\n", "\n> ")
        case ReceiptItem():
            chips = " \N{MIDDLE DOT} ".join(chip.text for chip in item.chips)
            lines = [f"- Changed: {link.path}" for link in item.files]
            lines += [f"- Incident: {incident.text}" for incident in item.incidents]
            return "\n\n".join(filter(None, [f"*{chips}*", "\n".join(lines)]))


def preview_markdown(preview: Preview) -> str:
    match preview:
        case DiffPreview():
            return fenced(preview.diff, "diff")
        case CodePreview():
            return fenced(preview.text, preview.language or "")
        case MarkdownPreview():
            return preview.text
