"""Turns a downloaded page into Markdown. It is slow to import and to run, so use a thread."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, ParserRejectedMarkup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNSEEN = ("script", "style", "noscript", "template", "svg", "iframe", "head", "nav")
_LANGUAGE = re.compile(r"(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_SNIFFED_BYTES = 2_000


def page_text(body: bytes, media_type: str, charset: str | None, url: str) -> str | None:
    """None for what is not text."""
    start = body[:_SNIFFED_BYTES]
    looks_like_html = start.lstrip().lower().startswith((b"<!doctype html", b"<html"))
    is_html = media_type in _HTML_TYPES or (not media_type and looks_like_html)
    text = _decoded(body, charset, is_html)
    if "\0" in text[:_SNIFFED_BYTES] or start.startswith(b"%PDF"):
        return None
    if not is_html:
        return text
    try:
        return _markdown(BeautifulSoup(text, "html.parser"), url)
    except ParserRejectedMarkup:
        return text


def _decoded(body: bytes, charset: str | None, is_html: bool) -> str:
    body, marked = EncodingDetector.strip_byte_order_mark(body)
    declared = EncodingDetector.find_declared_encoding(body, is_html=True) if is_html else None
    for encoding in filter(None, (marked, charset, declared)):
        with suppress(LookupError, ValueError):
            return body.decode(encoding, "replace")
    return body.decode(errors="replace")


def _markdown(page: BeautifulSoup, url: str) -> str:
    title = page.title.get_text(" ", strip=True) if page.title else ""
    # A page may leave its head unclosed, and this parser then puts the body inside it.
    content = page.find("main") or page.find(role="main") or page.body or page
    for tag in content.find_all((*_UNSEEN, "title")):
        tag.extract()
    for tag in content.find_all(("a", "img")):
        _mend_link(tag, "href" if tag.name == "a" else "src", url)
    for image in content.find_all("img", src=False):
        image.replace_with(str(image.get("alt", "")))
    converter = MarkdownConverter(
        heading_style="ATX",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        code_language_callback=_language,
    )
    try:
        text = converter.convert_soup(content)
    except RecursionError:
        text = content.get_text("\n", strip=True)
    text = re.sub(r"\n{3,}", "\n\n", text).strip()
    return f"# {title}\n\n{text}" if title and not text.startswith("# ") else text


def _mend_link(tag: Tag, attribute: str, url: str) -> None:
    """Links become absolute, so that they can be fetched. Those that lead nowhere are dropped."""
    written = str(tag.attrs.pop(attribute, "")).strip()
    if written and not written.startswith(("#", "data:", "javascript:")):
        with suppress(ValueError):
            tag[attribute] = urljoin(url, written)


def _language(block: Tag) -> str:
    wrapper = block.parent
    for tag in filter(None, (block.code, block, wrapper, wrapper and wrapper.parent)):
        if found := _LANGUAGE.search(str(tag.get("class", ""))):
            return found[1]
    return ""
