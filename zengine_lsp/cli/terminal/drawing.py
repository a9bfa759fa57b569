"""How items, plans and previews look on a terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.text import Text

from zengine_lsp.cli.terminal.receipt_text import changed_files
from zengine_lsp.protocol.cards import CodePreview, DiffPreview, MarkdownPreview, Preview
from zengine_lsp.protocol.items import ReceiptItem, Tone, ToolItem
from zengine_lsp.protocol.plan import Step, StepStatus
from zengine_lsp.protocol.tools import tool_info
from zengine_lsp.text.display import harmless
from zengine_lsp.text.wording import shortened

TONES: dict[Tone, str] = {"neutral": "dim", "good": "green", "warning": "yellow", "error": "red"}
_MARKS: dict[StepStatus, tuple[str, str]] = {
    "pending": ("\N{WHITE CIRCLE}", "dim"),
    "running": ("\N{BLACK RIGHT-POINTING SMALL TRIANGLE}", "bold cyan"),
    "done": ("\N{CHECK MARK}", "green"),
    "failed": ("\N{BALLOT X}", "red"),
    "skipped": ("-", "dim"),
    "removed": ("-", "dim strike"),
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_TAIL_LINES = 5


def markdown(text: str) -> RenderableType:
    return Markdown(harmless(text), hyperlinks=False, code_theme="ansi_dark")


def plan(steps: Sequence[Step]) -> RenderableType:
    if [step.tool for step in steps] in ([], ["Answer"]):
        return Group()
    rows = [Text("\nPlan", "bold")]
    for step in steps:
        mark, style = _MARKS[step.status]
        row = Text(no_wrap=True, overflow="ellipsis")
        row.append(f" {mark} ", style)
        row.append(harmless(step.label), style if step.status != "done" else "")
        row.append(harmless(f"  {step.tool_label or step.tool} {step.target or ''}"), "dim")
        rows.append(row)
    return Group(*rows)


def preview(shown: Preview) -> RenderableType:
    match shown:
        case DiffPreview():
            lines = harmless(shown.diff).removesuffix("\n").split("\n")
            return _indented(Group(*(Text(line, _DIFF_STYLES.get(line[:1], "")) for line in lines)))
        case CodePreview():
            return _indented(Text(harmless(shown.text), "bold"))
        case MarkdownPreview():
            return _indented(markdown(shown.text))


def tool(item: ToolItem, with_preview: bool) -> RenderableType:
    colour = {"ok": "green", "running": "cyan", "cancelled": "dim"}.get(item.status, "red")
    colour = "yellow" if item.went_badly else colour
    line = Text.assemble(
        ("\N{BULLET} ", colour),
        (harmless(item.label or item.tool), "bold"),
        harmless(f" {shortened(item.title, 160)}"),
        (harmless(f"  {item.summary or ''}"), "dim" if item.status == "ok" else colour),
    )
    if item.preview is not None and with_preview:
        return Group(line, preview(item.preview))
    has_output = tool_info(item.tool).kind == "execute" and item.text.strip()
    return Group(line, tail(item.text)) if has_output else line


def tail(output: str) -> RenderableType:
    lines = [line for line in harmless(output[-4000:]).split("\n") if line.strip()][-_TAIL_LINES:]
    return _indented(
        Group(*(Text(line, "dim", no_wrap=True, overflow="ellipsis") for line in lines))
    )


def receipt(item: ReceiptItem) -> RenderableType:
    chips = (Text(harmless(chip.text), TONES[chip.tone]) for chip in item.chips)
    rows = [Text(), Text(" \N{MIDDLE DOT} ", "dim").join(chips)]
    rows += [Text(harmless(reason), "dim") for reason in item.warnings]
    if item.files:
        rows.append(Text(harmless(changed_files(item)), "dim"))
    if item.incidents:
        rows.append(Text("Incidents", "bold yellow"))
        rows += [Text(harmless(f" ! {incident.text}"), "yellow") for incident in item.incidents]
    return Group(*rows)


def _indented(content: RenderableType) -> RenderableType:
    return Padding(content, (0, 0, 0, 2), expand=False)
