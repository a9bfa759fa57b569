"""A file's text as it stands, from its buffer or the disk, and how the two forms of it map."""

import hashlib
from pathlib import Path

from msgspec import Struct

from zengine_lsp.text.encodings import (
    DecodedText,
    Encoding,
)
from zengine_lsp.text.lines import (
    carry_endings,
    ending_near,
    has_mixed_endings,
    with_ending,
    without_ending,
)
from zengine_lsp.workspace.buffers import Buffer, comparable
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.reading import LARGEST_TEXT_BYTES, encoded, read_text


class Document(Struct, frozen=True):
    path: Path
    text: str
    """As the editor or the file has it, without a byte order mark."""
    digest: str
    """Blind to line endings, so that saving or reloading a buffer does not change it."""
    unsaved: bool
    """The text is the buffer's, and commands do not see it."""
    disk: DecodedText | None
    buffer: Buffer | None

    @property
    def encoding(self) -> Encoding:
        return self.disk.encoding if self.disk else Encoding()

    @property
    def doubt(self) -> str | None:
        """Why the text may be misread. An editor's unsaved text is as the user sees it."""
        return None if self.unsaved else self.encoding.doubt

    @property
    def is_disputed(self) -> bool:
        """An edit would save the buffer over the file, and nothing shows which is the newer."""
        differs = self.unsaved and self.disk is not None
        return differs and self.buffer is not None and self.buffer.is_of_unknown_origin


def load_document(path: Path, name: str, buffer: Buffer | None) -> Document | None:
    """Blocks. A buffer without unsaved typing either equals the disk or lags behind it."""
    disk = read_text(path, name)
    if buffer is not None and buffer.is_modified and not _holds(disk, buffer.text):
        text, unsaved = buffer.text.removeprefix("\ufeff"), True
    elif disk is not None:
        text, unsaved = disk.text, False
    else:
        return None
    digest = hashlib.sha256(comparable(text).encode("utf-8", "surrogatepass")).hexdigest()
    return Document(path, text, digest, unsaved, disk, buffer)


def check_writable(document: Document | None, text: str) -> None:
    """Raise `WorkspaceError` for text that the file cannot hold, or that could not be read back."""
    # What becomes of a buffer's unsaved text is for the editor's encoding to say.
    encoding = document.encoding if document and not document.unsaved else Encoding()
    if len(encoded(text, encoding)) > LARGEST_TEXT_BYTES or "\0" in text:
        raise WorkspaceError(
            f"The new text holds a null character or is over {LARGEST_TEXT_BYTES:,} bytes, so "
            "nothing was changed. Write such a file with a command."
        )


def check_new_characters(document: Document | None, text: str) -> None:
    """Raise `WorkspaceError` for a new character outside ASCII in a file of unknown encoding."""
    if document is None or document.unsaved or not document.encoding.is_unknown:
        return
    added = [each for each in set(text) - set(document.text) if not each.isascii()]
    if added:
        raise WorkspaceError(
            f"The file is not valid UTF-8 and its encoding is unknown, so {min(added)!r} cannot be "
            "added and nothing was changed. Use ASCII, or convert the file first."
        )


def buffer_form(document: Document, buffer: Buffer, text: str) -> str | None:
    """What the buffer must hold for the document to become `text`.

    None when the buffer is not the document: it is stale, or the editor misread the encoding.
    """
    shown = buffer.text.removeprefix("\ufeff")
    if not document.unsaved:
        if comparable(shown) != comparable(document.text):
            return None
        if without_ending(shown) != without_ending(document.text):
            text = with_ending(text, ending_near(shown, 0))
        if _gained_final_newline(document.text, shown) and not text.endswith("\n"):
            text += ending_near(shown, len(shown))
    return "\ufeff" + text if buffer.text.startswith("\ufeff") else text


def disk_form(document: Document, buffer: Buffer, text: str) -> str | None:
    """What the file must hold for the document to become `text`, with no other byte changed.

    None when that is for the editor to say: the user may have chosen new endings, unsaved.
    """
    if not document.unsaved:
        return text
    if document.disk is None or buffer.loaded is None:
        return None
    stored = document.disk.text
    wanted = text
    if has_mixed_endings(stored):
        wanted = carry_endings(stored, wanted, ending_near(stored, len(stored)))
    if _gained_final_newline(stored, buffer.loaded):
        wanted = without_ending(wanted)
    return wanted if wanted != text else None


def harm_of_saving(document: Document, buffer: Buffer) -> str | None:
    """Why a buffer with unsaved typing must be left for the user to save."""
    if not document.unsaved or document.disk is None:
        return None
    if document.is_disputed:
        return "the file on disk may be newer, and saving would overwrite it"
    if buffer.has_missed(document.disk):
        return "the file also changed on disk, and saving would overwrite that change"
    if document.encoding.is_legacy and "\ufffd" in buffer.text:
        return "the editor opened it in the wrong encoding, and saving would destroy characters"
    return None


def _holds(disk: DecodedText | None, text: str) -> bool:
    return disk is not None and comparable(disk.text) == comparable(text)


def _gained_final_newline(stored: str, shown: str) -> bool:
    return shown.endswith("\n") and not stored.endswith(("\n", "\r"))
