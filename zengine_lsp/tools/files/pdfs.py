"""The pages of a PDF, as text. A page that is only a scan comes as its picture."""

import io
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.protocol.messages import ImagePart
from zengine_lsp.text.display import printable
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.wording import clipped, counted
from zengine_lsp.tools.files.images import image_from_bytes
from zengine_lsp.tools.tool import MoreToRead, ToolError, ToolOutput
from zengine_lsp.workspace.reading import read_bytes

if TYPE_CHECKING:
    from pypdf import PageObject, PdfReader

_LARGEST_BYTES = 100 * 1024 * 1024
_MOST_PAGES = 20
_MOST_SCANS = 5
_MOST_CHARACTERS = 50_000
_RANGE = Regex(r"\s*(\d{1,9})\s*(?:([-\N{EN DASH}])\s*(\d{1,9})?\s*)?")


def read_pdf(path: Path, name: str, pages: str) -> ToolOutput | None:
    """Blocks. None when there is no such file, or its bytes are not those of a PDF."""
    data = read_bytes(path, name, _LARGEST_BYTES) or b""
    if b"%PDF-" not in data[:1024]:
        return None
    reader = _opened(data, name)
    count = len(reader.pages)
    if not count:
        return ToolOutput("[The PDF has no pages.]", "empty")
    wanted = _page_numbers(pages, count)
    texts: list[str] = []
    scans: list[ImagePart] = []
    for number in wanted[:_MOST_PAGES]:
        text, scan = _content(reader.pages[number - 1])
        is_full = sum(map(len, texts)) + len(text) > _MOST_CHARACTERS or len(scans) == _MOST_SCANS
        if texts and is_full:
            break
        texts.append(f"[Page {number} of {count}]\n{clipped(text, _MOST_CHARACTERS)}")
        scans += [scan] if scan else []
    shown, left = wanted[: len(texts)], wanted[len(texts) :]
    summary = counted(count, "page") if len(shown) == count else f"{len(shown)} of {count} pages"
    more = MoreToRead(left[0], f'\n[Go on with pages "{_written(left)}".]') if left else None
    text = "\n\n".join(texts) + (more.footer if more else "")
    return ToolOutput(text, summary, images=tuple(scans), more=more)


def _opened(data: bytes, name: str) -> "PdfReader":
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    # It logs each flaw that it works around.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        len(reader.pages)
    except FileNotDecryptedError:
        raise ToolError(f"{name} needs a password. Ask the user for a copy without one.") from None
    except Exception as error:
        # A damaged file makes pypdf raise errors of any kind.
        raise ToolError(f"{name} is a damaged PDF ({error}). Ask for another copy.") from error
    return reader


def _page_numbers(pages: str, count: int) -> list[int]:
    numbers: set[int] = set()
    for part in pages.split(","):
        found = _RANGE.fullmatch(part)
        if found is None or int(found[1]) < 1 or int(found[3] or found[1]) < int(found[1]):
            raise ToolError('Write pages as "3", "1-5" or "2,7-9", counting from 1.')
        first = int(found[1])
        if first > count:
            raise ToolError(f"The PDF has {counted(count, 'page')}. Ask for an earlier one.")
        last = int(found[3] or count) if found[2] else first
        numbers.update(range(first, min(last, count) + 1))
    return sorted(numbers)


def _written(numbers: list[int]) -> str:
    present = set(numbers)
    firsts = (number for number in numbers if number - 1 not in present)
    lasts = (number for number in numbers if number + 1 not in present)
    runs = zip(firsts, lasts, strict=True)
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def _content(page: "PageObject") -> tuple[str, ImagePart | None]:
    try:
        if text := printable(page.extract_text()).replace("\0", "").strip():
            return text, None
    except Exception:
        return "[This page is damaged, and cannot be read.]", None
    if scan := _scan(page):
        return "[This page has no text. Its picture is attached.]", scan
    return "[This page has no text. If it is a scan, make an image of it with pdftoppm.]", None


def _scan(page: "PageObject") -> ImagePart | None:
    """A page that is made of several pictures would have to be drawn, which pypdf cannot do."""
    with suppress(Exception):
        if len(page.images) == 1 and (picture := page.images[0].image) is not None:
            picture.convert("RGB").rotate(-page.rotation, expand=True).save(
                jpeg := io.BytesIO(), "JPEG", quality=90
            )
            return image_from_bytes(jpeg.getvalue(), "The page")
    return None
