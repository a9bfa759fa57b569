"""Finds the whole of a value, also where it is escaped, or encoded in Base64 or hex.

It runs on every line of the journal, so it decodes nothing: it looks for the encoded forms.
"""

import base64
import re
from collections.abc import Iterator
from functools import lru_cache

from zengine_lsp.secrets.matching import escaped_forms

_LONGEST_PROBE = 16
_SHORTEST_SPELLING = 8
_WRAP = r'(?:(?:\r|\\r)?(?:\n|\\n)(?:[^\n"\\]|\\t){0,200}?)?'
"""A line break, perhaps inside JSON, with what Read, Grep or a diff puts before the next line."""
_FOR_URLS = str.maketrans("+/", "-_")


def forms_in(text: str, value: str) -> Iterator[str]:
    """Each way in which the text spells the value."""
    yield from (each for each in _written_forms(value) if each in text)
    for form in _encoded_forms(value):
        # A line break can split one of two neighbouring pieces, but not both.
        size = min(len(form) // 2, _LONGEST_PROBE)
        if form[-size:] in text or form[-2 * size : -size] in text:
            yield from dict.fromkeys(re.findall(_WRAP.join(map(re.escape, form)), text))


@lru_cache(maxsize=256)
def _written_forms(value: str) -> list[str]:
    return [each for each in escaped_forms(value) if len(each) >= _SHORTEST_SPELLING]


@lru_cache(maxsize=256)
def _encoded_forms(value: str) -> set[str]:
    data = value.encode(errors="replace")
    forms = {form for it in (data.hex(), data.hex(" ")) for form in (it, it.upper())}
    # Base64 takes three bytes at a time, so what stands before a value shifts its letters. The
    # letter at each end may also depend on the value's neighbour, and is then left out.
    for shift in range(3):
        letters = base64.b64encode(bytes(shift) + data).decode()
        own = letters[(4 * shift + 2) // 3 : 4 * (shift + len(data)) // 3]
        forms |= {own, own.translate(_FOR_URLS)}
    return forms
