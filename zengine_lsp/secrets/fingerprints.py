"""Knows withheld values again from their fingerprints, as the journal's ledger holds no value."""

import hashlib
import zlib
from collections import defaultdict
from collections.abc import Iterable

from zengine_lsp.secrets.values import SHORTEST
from zengine_lsp.store.secret_records import Fingerprint

_BUCKETS = 4096


def digest_of(value: str) -> str:
    return hashlib.blake2b(value.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def fingerprint_of(value: str, kind: str) -> Fingerprint:
    bucket = zlib.crc32(_one_byte_each(value[:SHORTEST])) % _BUCKETS
    return Fingerprint(digest=digest_of(value), length=len(value), kind=kind, bucket=bucket)


def recall(fingerprints: Iterable[Fingerprint], texts: Iterable[str]) -> dict[str, str]:
    """The values that occur anywhere in the texts, by digest. About 0.2 s a megabyte."""
    lengths: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
    digests = set()
    for each in fingerprints:
        lengths[min(each.length, SHORTEST)][each.bucket].add(each.length)
        digests.add(each.digest)
    found: dict[str, str] = {}
    for text in texts:
        if len(found) == len(digests):
            break
        data = _one_byte_each(text)
        for width, buckets in lengths.items():
            for start in range(len(data) - width + 1):
                for length in buckets.get(zlib.crc32(data[start : start + width]) % _BUCKETS, ()):
                    value = text[start : start + length]
                    if (digest := digest_of(value)) in digests:
                        found[digest] = value
    return found


def _one_byte_each(text: str) -> bytes:
    return text.encode("ascii", "replace")
