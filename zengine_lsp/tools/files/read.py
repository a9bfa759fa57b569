"""The Read tool: numbered lines of a text file or a notebook, an image, or a PDF's pages."""

from anyio import to_thread
from pydantic import Field

from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import printable
from zengine_lsp.text.lines import split_lines, without_ending
from zengine_lsp.text.wording import LONGEST_LINE, clipped, counted, numbered
from zengine_lsp.tools.files.images import IMAGE_SUFFIXES, load_image
from zengine_lsp.tools.files.notebooks import parse_notebook, render_notebook
from zengine_lsp.tools.files.pdfs import read_pdf
from zengine_lsp.tools.tool import Arguments, MoreToRead, Tool, ToolContext, ToolError, ToolOutput
from zengine_lsp.workspace.documents import Document

_DEFAULT_LINES = 2_000
_MOST_BYTES = 50_000


class ReadArguments(Arguments):
    file_path: str
    offset: int | None = Field(default=None, ge=0, description="First line, from 1")
    limit: int | None = Field(default=None, ge=0, description="Number of lines")
    pages: str | None = Field(default=None, description='Of a PDF, such as "1-5"')


class Read(Tool[ReadArguments]):
    name = "Read"
    arguments = ReadArguments

    def title(self, arguments: ReadArguments, context: ToolContext) -> str:
        return context.workspace.display(context.workspace.locate(arguments.file_path).named)

    def access(self, arguments: ReadArguments, context: ToolContext) -> Access:
        return Access(self.name, "read", reads=(context.workspace.locate(arguments.file_path),))

    async def run(self, arguments: ReadArguments, context: ToolContext) -> ToolOutput:
        workspace = context.workspace
        use = workspace.locate(arguments.file_path)
        name = workspace.display(use.named)
        if use.named.suffix.lower() in IMAGE_SUFFIXES:
            image = await to_thread.run_sync(load_image, use.real, name, abandon_on_cancel=True)
            if image is not None:
                link = workspace.link(use.named)
                return ToolOutput(f"The image {name}.", "image", images=(image,), link=link)
        if use.named.suffix.lower() == ".pdf":
            pages = _pages_of(arguments)
            pdf = await to_thread.run_sync(read_pdf, use.real, name, pages, abandon_on_cancel=True)
            if pdf is not None:
                return replace(pdf, link=workspace.link(use.named))

        document = await workspace.read(use.real)
        page = await to_thread.run_sync(_page, document, arguments, abandon_on_cancel=True)
        text = page.text
        if document.is_disputed:
            text += "\n[This is the editor's text. Commands see the disk's, which may be newer.]"
        elif document.unsaved:
            text += "\n[This is the editor's text, with unsaved changes that commands do not see.]"
        elif document.doubt:
            text += "\n[The file's encoding is a guess, so characters outside ASCII may be wrong.]"
        context.chat.mark_seen(document)
        return replace(page, text=text, link=workspace.link(use.named, arguments.offset or None))


def _pages_of(arguments: ReadArguments) -> str:
    """A PDF has no lines, so `offset` and `limit` count its pages."""
    first = arguments.offset or 1
    return arguments.pages or f"{first}-{first + arguments.limit - 1 if arguments.limit else ''}"


def _page(document: Document, arguments: ReadArguments) -> ToolOutput:
    notebook = parse_notebook(document.text) if document.path.suffix == ".ipynb" else None
    lines = split_lines(printable(render_notebook(notebook) if notebook else document.text))
    if not lines:
        return ToolOutput(
            f"[The {'notebook has no cells' if notebook else 'file is empty'}.]", "empty"
        )
    first = arguments.offset or 1
    if first > len(lines):
        raise ToolError(f"The file has {counted(len(lines), 'line')}. Use a smaller offset.")

    shown: list[str] = []
    size = 0
    for number, line in enumerate(lines[first - 1 :][: arguments.limit or _DEFAULT_LINES], first):
        row = numbered(number, clipped(without_ending(line), LONGEST_LINE))
        size += len(row.encode()) + 1
        if size > _MOST_BYTES:
            break
        shown.append(row)

    last = first + len(shown) - 1
    whole = len(shown) == len(lines)
    summary = counted(len(lines), "line") if whole else f"lines {first}-{last} of {len(lines)}"
    if last == len(lines):
        return ToolOutput("\n".join(shown), summary)
    advice = "" if len(shown) == arguments.limit else f" Go on with offset {last + 1}."
    footer = f"\n[Lines {first}-{last} of {len(lines)}.{advice}]"
    return ToolOutput("\n".join(shown) + footer, summary, more=MoreToRead(last + 1, footer))
