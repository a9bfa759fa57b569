"""Decodes the bytes of a text file, in such a way that the text encodes back to the same bytes."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from zengine_lsp.text.regex import Regex


class Encoding(NamedTuple):
    codec: str = "utf-8"
    mark: bytes = b""
    """The byte order mark that the file starts with."""
    is_close_call: bool = False
    """The bytes are too few to tell, or another encoding with other characters fits them too."""

    @property
    def is_legacy(self) -> bool:
        """The bytes are not Unicode, so an editor may read them as other characters than we do."""
        return not self.codec.startswith("utf-")

    @property
    def is_unknown(self) -> bool:
        """No encoding fits, so each byte stands for one character, which may be a wrong one."""
        return self.codec == _BYTE_FOR_BYTE

    @property
    def doubt(self) -> str | None:
        """Why the text may not be what its author wrote."""
        if not (self.is_close_call or self.is_unknown):
            return None
        return (
            "It is not UTF-8 and its encoding is not certain, so characters outside ASCII may be "
            "misread. Save it as UTF-8."
        )

    def encode(self, text: str) -> bytes:
        """Raises `UnicodeEncodeError`."""
        return self.mark + text.encode(self.codec)


class DecodedText(NamedTuple):
    text: str
    """Without the byte order mark."""
    encoding: Encoding


_BYTE_FOR_BYTE = "latin-1"
# The little-endian mark of UTF-32 starts with that of UTF-16, so it is tried first.
_MARKED = (
    Encoding("utf-8", codecs.BOM_UTF8),
    Encoding("utf-32-le", codecs.BOM_UTF32_LE),
    Encoding("utf-32-be", codecs.BOM_UTF32_BE),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
)
_WIDE = ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_NARROWER = {"gb18030": "gbk", "big5hkscs": "cp950", "euc_jis_2004": "euc_jp"}
"""chardet names the widest of a family. Other programs could not read all that it can hold."""
_SAMPLE_BYTES = 64 * 1024
_SAMPLE_LINES = 200
_COMMONEST = "cp1252"
_LATIN = (
    *("cp1250", "cp1252", "cp1254", "cp1257", "cp1258"),
    *(f"iso8859-{part}" for part in (2, 3, 13, 15, 16)),
    *("cp437", "cp775", "cp850", "cp852", "cp857", "cp858"),
    *("mac-latin2", "mac-roman", "mac-turkish"),
)
_FEWEST_BYTES = 40
"""With fewer, even a choice that has no close rival is often wrong."""
_TELLING_BYTES = 200
_POOR_FIT = 0.2
"""With more bytes and a better fit than these, only a near tie puts chardet's choice in doubt."""
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])")
_CONTROL = Regex(r"[\0-\x08\x0e-\x19]")


def decode(data: bytes) -> DecodedText | None:
    """None for binary data. chardet is asked only about bytes that are not UTF-8 text."""
    for encoding in _candidates(data):
        text = _exact_text(data, encoding)
        if text is not None and "\0" not in text:
            return DecodedText(text, encoding)
    return None


def decode_alike(versions: Sequence[bytes]) -> list[DecodedText | None]:
    """Decodes versions of one file with one guess, so that equal bytes give equal text."""
    decoded = [decode(data) for data in versions]
    guessed = [at for at, each in enumerate(decoded) if each and each.encoding.is_legacy]
    guesses = [each.encoding for each in decoded if each and each.encoding.is_legacy]
    for guess in (*guesses, Encoding(_BYTE_FOR_BYTE)):
        texts = {at: text for at in guessed if (text := _exact_text(versions[at], guess))}
        if len(texts) == len(guessed):
            for at, text in texts.items():
                decoded[at] = DecodedText(text, guess)
            break
    return decoded


def readable(data: bytes, *, may_guess: bool = True) -> str:
    """For text that is never written back. What cannot be decoded becomes U+FFFD.

    Without `may_guess`, that includes every byte of a legacy encoding outside ASCII.
    """
    decoded = decode(data)
    if decoded is not None:
        is_doubtful = decoded.encoding.is_unknown if may_guess else decoded.encoding.is_legacy
        if not is_doubtful:
            return decoded.text
    return as_unicode(data)


def as_unicode(data: bytes) -> str:
    """With no guess at a legacy encoding. What cannot be decoded becomes U+FFFD."""
    encoding = marked_encoding(data)
    return data[len(encoding.mark) :].decode(encoding.codec, "replace")


def marked_encoding(start: bytes) -> Encoding:
    """The encoding that a byte order mark declares, else UTF-8."""
    return next((each for each in _MARKED if start.startswith(each.mark)), Encoding())


def _exact_text(data: bytes, encoding: Encoding) -> str | None:
    """Some encodings have two codes for one character, and would not give the same bytes back."""
    with suppress(UnicodeError):
        text = data.removeprefix(encoding.mark).decode(encoding.codec)
        if not encoding.is_legacy or encoding.encode(text) == data:
            return text
    return None


def _candidates(data: bytes) -> Iterator[Encoding]:
    marked = marked_encoding(data)
    yield marked
    if not marked.mark:
        yield from _wide_guess(data[:_SAMPLE_BYTES]) if b"\0" in data else _legacy_guesses(data)
    yield Encoding(_BYTE_FOR_BYTE, marked.mark)


def _wide_guess(sample: bytes) -> Iterator[Encoding]:
    codec = next(iter(_confidences(sample)), _BYTE_FOR_BYTE)
    # A table of small numbers looks much like UTF-16.
    if codec in _WIDE and not _CONTROL.search(sample.decode(codec, "ignore")):
        yield Encoding(codec)


def _legacy_guesses(data: bytes) -> Iterator[Encoding]:
    if _is_damaged_utf8(sample := _telling_parts(data)):
        return
    scores = _confidences(sample)
    if max(scores.values()) < _POOR_FIT and not _OTHER_SCRIPT.search(sample):
        # Lone signs, as in "85 °C", also make up a rare character of many another script.
        scores = {codec: scores[codec] for codec in scores if codec in _LATIN} or scores
    # A few accents fit many encodings about equally well, so the commonest gets a start.
    if _COMMONEST in scores:
        scores[_COMMONEST] = 1.5 * scores[_COMMONEST] + 0.01
    readings: dict[str, str] = {}
    for codec in sorted(scores, key=lambda codec: -scores[codec]):
        readings.setdefault(sample.decode(codec, "replace"), codec)
    best, *others = readings.values()
    is_telling = len(sample) >= _TELLING_BYTES and scores[best] >= _POOR_FIT
    close = (0.95 if is_telling else 0.6) * scores[best] - 0.02
    is_close_call = len(sample) < _FEWEST_BYTES or any(scores[it] >= close for it in others)
    for codec in filter(None, (_NARROWER.get(best), best)):
        yield Encoding(codec, is_close_call=is_close_call)


def _confidences(sample: bytes) -> dict[str, float]:
    """chardet's for each codec that fits, the highest first."""
    import chardet

    fits = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME,
        prefer_superset=True,
    )
    found: dict[str, float] = {}
    for fit in fits:
        found.setdefault(codecs.lookup(fit["encoding"] or _BYTE_FOR_BYTE).name, fit["confidence"])
    return found


def _telling_parts(data: bytes) -> bytes:
    """The lines that are not ASCII. In source code the others would outweigh them."""
    lines = (line for line in data.splitlines() if not line.isascii())
    return b"\n".join(islice(lines, _SAMPLE_LINES))


def _is_damaged_utf8(sample: bytes) -> bool:
    text = sample.decode("utf-8", "replace")
    broken = text.count("\N{REPLACEMENT CHARACTER}")
    outside_ascii = len(text) - len(text.encode("ascii", "ignore"))
    whole = outside_ascii - broken
    # Words of another script are valid UTF-8 here and there by chance. Lone accents never are.
    return whole >= 2 * broken if _OTHER_SCRIPT.search(sample) else whole > 0
