"""What a journal holds of secret screening. No value is part of it."""

from typing import Literal

from zengine_lsp.protocol.base import Value

Standing = Literal["unasked", "withheld", "allowed"]
"""`unasked` was kept out of a side request, and stays withheld until the user is asked."""


class Fingerprint(Value):
    """Enough to know a value again in any text."""

    digest: str
    length: int
    kind: str
    bucket: int
    """A few bits of a checksum of its start, so that a search need not digest every place."""


class Screened(Value):
    """The latest word on a value is the one that holds."""

    type: Literal["screened"] = "screened"
    standing: Standing
    fingerprints: tuple[Fingerprint, ...]
