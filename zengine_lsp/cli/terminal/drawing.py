"""How items, plans and cards look on a terminal. Show each through `Safe`."""

from collections.abc import Sequence

from msgspec import Struct
from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from zengine_lsp.cli.terminal.prose import Prose
from zengine_lsp.cli.terminal.summaries import changed_files, has_plan
from zengine_lsp.protocol.cards import Card, CodePreview, DiffPreview, MarkdownPreview, Preview
from zengine_lsp.protocol.items import Chip, NoteItem, ReceiptItem, Tone, ToolItem, UserItem
from zengine_lsp.protocol.plan import Step, StepStatus, Todo
from zengine_lsp.protocol.tools import tool_info
from zengine_lsp.text.display import harmless
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.wording import counted, shortened

DOT = " \N{MIDDLE DOT} "
POINTER = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"
_TONES: dict[Tone, str] = {"neutral": "dim", "good": "green", "warning": "yellow", "error": "red"}
_MARKS: dict[StepStatus, tuple[str, str]] = {
    "pending": ("\N{WHITE CIRCLE}", "dim"),
    "running": ("\N{BLACK RIGHT-POINTING SMALL TRIANGLE}", "bold cyan"),
    "done": ("\N{CHECK MARK}", "green"),
    "failed": ("\N{BALLOT X}", "red"),
    "skipped": ("-", "dim"),
    "removed": ("-", "dim strike"),
}
_DIFF_STYLES = {"+": "green", "-": "red"}
_HUNK_HEADER = Regex(r"@@ -(\d+)\S* \+(\d+)")
_TAIL_LINES = 5
_MESSAGE_LINES = 20
_MESSAGE_CHARACTERS = 4000
_END_LINES = 4
_END_CHARACTERS = 400
_NO_BACKGROUNDS = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})


def new_console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, theme=_NO_BACKGROUNDS)


class Safe(Struct, frozen=True):
    """The content with no character that acts on a terminal, and no padding at its line ends."""

    content: RenderableType
    last_lines: int | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = list(Segment.split_lines(console.render(self.content, options.update(height=None))))
        first = 0 if self.last_lines is None else max(len(lines) - self.last_lines, 0)
        for line in lines[first:]:
            while line and not line[-1].text.strip(" "):
                line.pop()
            for place, (text, style, _) in enumerate(line, 1):
                yield Segment(harmless(text.rstrip(" ") if place == len(line) else text), style)
            yield Segment.line()


def words(text: str, style: str = "") -> Text:
    """rich would drop some control characters unseen, and a card must show that they are there."""
    return Text(harmless(text), style)


def one_line(*parts: tuple[str, str]) -> Text:
    pieces = ((harmless(text).replace("\n", " "), style) for text, style in parts)
    return Text.assemble(*pieces, no_wrap=True, overflow="ellipsis")


def hanging(mark: Text, content: RenderableType) -> RenderableType:
    """The content beside a mark, with its further lines under its first."""
    grid = Table.grid()
    grid.add_column(width=mark.cell_len, no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(mark, content)
    return grid


def indented(content: RenderableType) -> RenderableType:
    return Padding(content, (0, 0, 0, 2))


def message(item: UserItem) -> RenderableType:
    """Of a long one, both ends: the request stands either before a paste or after it."""
    text, lines = item.text, item.text.split("\n")
    rows = [words(text, "bold")]
    if len(lines) > _MESSAGE_LINES or len(text) > _MESSAGE_CHARACTERS:
        start = "\n".join(lines[:_END_LINES])[:_END_CHARACTERS]
        end = "\n".join(lines[-_END_LINES:])[-_END_CHARACTERS:]
        is_tall = len(lines) > _MESSAGE_LINES
        size = counted(len(lines), "line") if is_tall else counted(len(text), "character")
        gap = words(f"\N{HORIZONTAL ELLIPSIS} {size} in all", "dim")
        rows = [words(start, "bold"), gap, words(end, "bold")]
    if item.attachments:
        rows.append(words(f"Attached: {', '.join(item.attachments)}", "dim"))
    return hanging(Text(f"{POINTER} ", "bold cyan"), Group(*rows))


def note(item: NoteItem) -> RenderableType:
    text = " ".join([item.text, *(link.path for link in item.files)])
    return divider(text) if item.kind == "divider" else words(text, _TONES[item.tone])


def divider(text: str) -> RenderableType:
    rule = "\N{BOX DRAWINGS LIGHT HORIZONTAL}" * 3
    return words(f"{rule} {text} {rule}", "dim")


def plan(steps: Sequence[Step], most: int | None = None) -> RenderableType:
    """With `most`, only that many steps, from just before the first that is still to do."""
    if not has_plan(steps):
        return Group()
    heading, shown = "", steps
    if most is not None and len(steps) > most:
        open_ones = (at for at, step in enumerate(steps) if step.status in ("running", "pending"))
        first = min(max(next(open_ones, len(steps)) - min(most - 1, 1), 0), len(steps) - most)
        shown = steps[first : first + most]
        heading = f"  steps {first + 1}-{first + most} of {len(steps)}"
    rows = [Text(), one_line(("Plan", "bold"), (heading, "dim"))]
    for step in shown:
        mark, style = _MARKS[step.status]
        label = (step.label, style if step.status != "done" else "")
        effect = (f"  {step.tool_label or step.tool} {step.target or ''}", "dim")
        rows.append(one_line((f" {mark} ", style.removesuffix(" strike")), label, effect))
    return Group(*rows)


def todo(todos: Sequence[Todo]) -> RenderableType:
    """The progress of the list, and the item that is being worked on."""
    left = [each for each in todos if each.status != "completed"]
    if not left:
        return Group()
    current = next((each for each in left if each.status == "in_progress"), left[0])
    progress = f" {len(todos) - len(left)} of {len(todos)} done{DOT}{current.content}"
    return one_line(("Todos", "bold"), (progress, "dim"))


def card(shown: Card) -> RenderableType:
    """All of it but its questions and actions."""
    rows: list[RenderableType] = [words(shown.title, "bold yellow")]
    if shown.text:
        rows.append(words(shown.text))
    if isinstance(shown.preview, DiffPreview) and shown.preview.path not in shown.title:
        rows.append(words(shown.preview.path, "bold"))
    if shown.preview is not None:
        rows.append(preview(shown.preview))
    return Group(*rows)


def choice(
    key: str, label: str, detail: str | None, key_style: str = "bold cyan", style: str = ""
) -> RenderableType:
    text = Text.assemble(words(label, style), words(f"  {detail}" if detail else "", "dim"))
    return hanging(Text(f"{key:>3}  ", key_style), text)


def preview(shown: Preview, most_lines: int | None = None) -> RenderableType:
    match shown:
        case DiffPreview():
            return indented(_Diff(shown.diff, most_lines))
        case CodePreview() if len(shown.text.split()) == 1:
            return _Word(shown.text.strip())
        case CodePreview():
            return indented(words(shown.text, "bold"))
        case MarkdownPreview():
            return indented(Prose(shown.text))


class _Word:
    """Such as an address. Only the terminal wraps it, so it can be clicked and copied whole."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Segment(f"  {harmless(self._text)}", console.get_style("bold"))
        yield Segment.line()


class _Diff(Struct, frozen=True):
    """A removed line has its old number, and any other its new one."""

    diff: str
    most_lines: int | None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = harmless(self.diff).removesuffix("\n").split("\n")
        shown = lines[: self.most_lines]
        old = new = 0
        for place, line in enumerate(shown):
            if header := _HUNK_HEADER.match(line):
                old, new = int(header[1]), int(header[2])
                if place:
                    yield Text("   \N{VERTICAL ELLIPSIS}", "dim")
                continue
            sign = line[:1]
            number = {"-": old, "+": new, " ": new}.get(sign, "")
            margin = f"{number:>4} "
            old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
            # Code is cut at the edge and not at a word, so that its spaces show as they are.
            room = max(options.max_width - len(margin) - 1, 2)
            style = _DIFF_STYLES.get(sign, "")
            first, *further = chop_cells(line[1:].expandtabs(4), room) or [""]
            yield Text.assemble((margin, "dim"), (sign + first, style))
            yield from (Text(" " * (len(margin) + 1) + part, style) for part in further)
        if left_out := len(lines) - len(shown):
            yield Text(f"   \N{HORIZONTAL ELLIPSIS} {counted(left_out, 'more line')}", "dim")


def tool(item: ToolItem, with_preview: bool, most_lines: int | None = None) -> RenderableType:
    if item.preview is not None and with_preview:
        return Group(tool_heading(item), preview(item.preview, most_lines))
    has_output = tool_info(item.tool).kind == "execute" and item.text.strip()
    return Group(tool_heading(item), tail(item.text)) if has_output else tool_heading(item)


def tool_heading(item: ToolItem) -> RenderableType:
    colour = {"ok": "green", "running": "cyan", "cancelled": "dim"}.get(item.status, "red")
    colour = "yellow" if item.went_badly else colour
    line = Text.assemble(
        words(item.label or item.tool, "bold"),
        words(f" {shortened(item.title, 160)}"),
        words(f"  {item.summary or ''}", "dim" if item.status == "ok" else colour),
    )
    return hanging(Text("\N{BULLET} ", colour), line)


def tail(output: str) -> RenderableType:
    lines = [line for line in harmless(output[-4000:]).split("\n") if line.strip()][-_TAIL_LINES:]
    return indented(Group(*(one_line((line, "dim")) for line in lines))) if lines else Group()


class _Chips(Struct, frozen=True):
    """A line breaks between two chips, and not inside one."""

    chips: Sequence[Chip]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line = Text()
        for chip in self.chips:
            text = words(chip.text, _TONES[chip.tone])
            if line and line.cell_len + len(DOT) + text.cell_len > options.max_width:
                yield line
                line = Text()
            line = Text.assemble(line, (DOT if line else "", "dim"), text)
        yield line


def receipt(item: ReceiptItem) -> RenderableType:
    rows: list[RenderableType] = [_Chips(item.chips)]
    rows += [words(reason, "dim") for reason in item.warnings]
    if item.files:
        rows.append(words(changed_files(item), "dim"))
    if item.incidents:
        rows.append(Text("Incidents", "bold yellow"))
        rows += [hanging(Text(" ! ", "yellow"), words(it.text, "yellow")) for it in item.incidents]
    return Group(*rows)
