"""A transcript, its cards and its plan as Markdown."""

import re
from collections.abc import Sequence

from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.secrets.ledger import without_secrets
from zengine_lsp.planning.plan import effect_of
from zengine_lsp.protocol.cards import (
    Action,
    Card,
    CodePreview,
    DiffPreview,
    MarkdownPreview,
    Option,
    Preview,
    Question,
)
from zengine_lsp.protocol.items import Item, NoteItem, ReceiptItem, TextItem, ToolItem, UserItem
from zengine_lsp.protocol.plan import Step
from zengine_lsp.protocol.queries import ExportedChat
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.text.display import safe_markdown
from zengine_lsp.text.markdown import code_span, fenced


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


def card_markdown(card: Card) -> str:
    """All of it but its buttons."""
    blocks = [f"## {' '.join(card.title.split())}"]
    if isinstance(card.preview, DiffPreview):
        blocks.append(f"{card.preview.path}: +{card.preview.added} -{card.preview.removed}")
    if card.preview is not None:
        blocks.append(preview_markdown(card.preview))
    blocks.append(card.text or "")
    for question in card.questions:
        options = "".join(f"\n- {option_label(option)}" for option in question.options)
        blocks.append(f"{question_label(question)}{options}")
    return "\n\n".join(filter(None, blocks))


def action_label(action: Action) -> str:
    return f"{action.label}: {action.detail}" if action.detail else action.label


def question_label(question: Question) -> str:
    """With all that a form would show in and beside its field."""
    default = f"Default: {', '.join(question.default)}" if question.default else None
    notes = [question.placeholder, default or ("Optional" if question.optional else None)]
    return question.question + (f" ({'. '.join(filter(None, notes))})" if any(notes) else "")


def option_label(option: Option) -> str:
    return f"{option.label}: {option.description}" if option.description else option.label


def plan_report(steps: Sequence[Step]) -> str:
    """The numbers are those that `/plan remove` and its relatives take."""
    rows = [
        f"{place}. {step.label} ({code_span(effect_of(step))}): {step.status}"
        for place, step in enumerate(steps, 1)
    ]
    return "**Plan**\n\n" + "\n".join(rows) if rows else "There is no plan yet."
