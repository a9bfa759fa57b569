"""The index in memory: an entry for each file, and for each term the files that hold it.

One thread at a time writes, and any may read meanwhile without a lock: a number is never reused,
postings only grow, and a reader passes over a number whose entry is gone.
"""

from array import array

from zengine_lsp.index.entries import (
    COUNT_BITS,
    FIELDS,
    LARGEST_COUNT,
    POSTING_BYTES,
    Entry,
    Field,
    unpack_postings,
)
from zengine_lsp.index.extraction import Batch

_MOST_COUNTED = 1_000


class Catalog:
    def __init__(self) -> None:
        self.entries: list[Entry | None] = []
        self.numbers: dict[str, int] = {}
        self.terms: dict[Field, dict[str, bytearray]] = {field: {} for field in FIELDS}
        self.text_count = 0
        self.total_length = 0
        self.revision = 0
        """Rises after each change."""

    def get(self, path: str) -> Entry | None:
        number = self.numbers.get(path)
        return None if number is None else self.entries[number]

    def listed(self) -> list[Entry]:
        return [entry for entry in self.entries if entry is not None]

    def postings(self, field: Field, term: str) -> "array[int]":
        return unpack_postings(self.terms[field].get(term, b""))

    def frequency(self, field: Field, term: str) -> int:
        """How many files hold the term.

        Replaced files are in the postings until the next compaction. They are left out of a small
        count, which a file that is being edited would otherwise swamp.
        """
        count = len(self.terms[field].get(term, b"")) // POSTING_BYTES
        if 0 < count <= _MOST_COUNTED and len(self.entries) != len(self.numbers):
            return len(self.holders(field, term))
        return count

    def holders(self, field: Field, term: str) -> list[Entry]:
        entries = (self.entries[each >> COUNT_BITS] for each in self.postings(field, term))
        return [entry for entry in entries if entry is not None]

    def reserve(self, count: int) -> range:
        first = len(self.entries)
        self.entries += [None] * count
        return range(first, first + count)

    def add(self, batch: Batch) -> None:
        for field, postings in batch.postings.items():
            terms = self.terms[field]
            for term, packed in postings.items():
                if (known := terms.get(term)) is None:
                    terms[term] = bytearray(packed)
                else:
                    known += packed
        for number, entry in batch.entries.items():
            self.remove(entry.path)
            self.entries[number] = entry
            self.numbers[entry.path] = number
            self.text_count += entry.role != "skipped"
            self.total_length += entry.length
        self.revision += 1

    def remove(self, path: str) -> None:
        if entry := self.get(path):
            self.entries[self.numbers.pop(path)] = None
            self.text_count -= entry.role != "skipped"
            self.total_length -= entry.length
            self.revision += 1

    def saved_part(self) -> "Catalog":
        """The catalog without removed files and unsaved text. It is a copy only if need be."""
        kept = {
            number: entry
            for number, entry in enumerate(self.entries)
            if entry is not None and not entry.is_unsaved
        }
        if len(kept) == len(self.entries):
            return self
        compact = Catalog()
        renumbered = dict(zip(kept, compact.reserve(len(kept)), strict=True))
        compact.add(Batch({renumbered[number]: entry for number, entry in kept.items()}, {}))
        for field, terms in self.terms.items():
            for term, packed in terms.items():
                postings = [
                    number << COUNT_BITS | each & LARGEST_COUNT
                    for each in unpack_postings(packed)
                    if (number := renumbered.get(each >> COUNT_BITS)) is not None
                ]
                if postings:
                    compact.terms[field][term] = bytearray(array("I", postings))
        return compact
