"""The ways in which a text can spell a key, and how much of each gives the key away."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from zengine_lsp.secrets.matching import SHORTEST_PART, escaped_forms
from zengine_lsp.text.regex import Regex

_SHORTEST_SPELLING = 8
_FOR_URLS = str.maketrans("+/", "-_")
_STRETCH = Regex(
    # What all keys of a kind share: a JWT's header and claims, words such as `sk-ant-api03-`, and
    # the Base64 with which Bedrock's two kinds of key begin. A header's value may also be a URL.
    r"""(?:https?://[^\s"']*)?+(?:eyJ[\w-]*\.)*+(?:[a-z]{1,12}\d{0,2}[-_/.])*+"""
    r"(?:ABSKQmVkcm9ja0FQSUtleS|YmVkcm9jay5hbWF6b25hd3MuY29t)?+"
    # It ends at padding, and at the punctuation of a list or of JSON.
    r"""((?:(?!(.)\2{7}|["',:;={}])[!-~])*)""",
    re.ASCII,
)
_RANDOM = Regex(r"[\da-f]{4}-[\da-f]{4}-[\da-f]{12}|(?:[a-z]\d*[A-Z](?![a-z]{3}).*?){2}")
"""A UUID, or cases that take turns where no word begins. Dashes may cut either short."""
_GROUP = Regex(r"[^-_/.]{8,}")
"""Names, versions and dates are made of shorter groups, or of words and numbers."""
_WORD = Regex(r"(?=[^\W\d_]{0,3}[aeiouyAEIOUY])(?:[A-Z]?[a-z]{3,}|^[A-Z]+\d*$)")
_NOT_WORDS = Regex(r".{28}|[a-z\d]{20}|(?:\d[a-zA-Z].*?){3}|[bcdfghj-np-tv-xz]{5}")
"""Random letters of one case can run on as words do, but not for long."""


@dataclass(frozen=True, repr=False)
class KeySpelling:
    text: str
    generated: tuple[range, ...]
    """Where it spells generated characters. The parts of a chosen password are ordinary words."""
    width: float = 1
    """How many of its characters spell one of the key."""

    @property
    def is_encoded(self) -> bool:
        return self.width > 1

    @property
    def is_hex(self) -> bool:
        return self.width == 2

    def is_given_away(self, start: int, end: int) -> bool:
        shown = (min(end, each.stop) - max(start, each.start) for each in self.generated)
        return end - start == len(self.text) or max(shown, default=0) >= SHORTEST_PART * self.width


def spellings(key: str) -> Iterator[KeySpelling]:
    """One that is encoded or generated has no spaces, as it is sought in a text without them."""
    escaped = {it for it in escaped_forms(key) if len(it) >= _SHORTEST_SPELLING}
    # A log in JSON escapes once more what it quotes.
    quoted = {json.dumps(it, ensure_ascii=False)[1:-1] for it in escaped}
    yield from (KeySpelling(it, ()) for it in escaped | quoted)
    for found in _generated(key):
        yield KeySpelling(found[0], (range(found.start(1) - found.start(), len(found[0])),))
    data = key.encode(errors="replace")
    spans = [found.span(1) for found in _generated(data.decode("latin-1"))]
    for forms, width in ((_in_hex(data), 2), (_in_base64(data), 4 / 3)):
        scaled = tuple(range(int(start * width), int(end * width)) for start, end in spans)
        yield from (KeySpelling(form, scaled, width) for form in forms)


def _generated(key: str) -> Iterator[re.Match[str]]:
    return (
        found
        for found in _STRETCH.finditer(key)
        if len(found[1]) >= SHORTEST_PART
        and (_RANDOM.search(found[1]) or not all(map(_is_words, _GROUP.findall(found[1]))))
    )


def _is_words(group: str) -> bool:
    in_words = sum(map(len, _WORD.findall(group)))
    return in_words >= 0.75 * sum(map(str.isalpha, group)) and not _NOT_WORDS.search(group)


def _in_hex(data: bytes) -> set[str]:
    # `hexdump` and `od -x` print each two bytes the other way round, and a key can start at either.
    swapped = (
        bytes(byte for at in range(start, len(data) - 1, 2) for byte in (data[at + 1], data[at]))
        for start in (0, 1)
    )
    return {data.hex(), data.hex().upper(), *(each.hex() for each in swapped)}


def _in_base64(data: bytes) -> set[str]:
    # Base64 takes three bytes at a time, so what stands before a key shifts its letters. The
    # letter at each end may also depend on the key's neighbour, and is then left out.
    forms = set()
    for shift in range(3):
        letters = base64.b64encode(bytes(shift) + data).decode()
        own = letters[(4 * shift + 2) // 3 : 4 * (shift + len(data)) // 3]
        forms |= {own, own.translate(_FOR_URLS)}
    return forms
