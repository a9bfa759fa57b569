"""Keeps the catalog on disk between runs.

The file is replaced whole, so two servers never see half of each other's work. It may be out of
date, as every entry is checked against its file. One that is damaged counts as missing.
"""

import hashlib
import logging
import marshal
import os
import struct
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from anyio import from_thread

from zengine_lsp import __version__
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.extraction import Batch
from zengine_lsp.system.files import write_file

FORMAT_VERSION = 4
"""Raise it with any change to what is extracted from a file, or to how it is stored."""
_HEADER = f"zengine index {FORMAT_VERSION} {__version__} {marshal.version} {sys.byteorder}\n"
_FRAME = struct.Struct("<II")
# Decoding holds the GIL, so the file is made of small records.
_RECORD_ITEMS = 4_000
_UNUSED_SECONDS = 30 * 24 * 3600
_ABANDONED_SECONDS = 3600

_log = logging.getLogger(__name__)


def cache_path(data_folder: Path, roots: tuple[str, ...]) -> Path:
    digest = hashlib.sha256(os.fsencode("\0".join(roots))).hexdigest()
    return data_folder / "index" / f"{digest[:24]}.cache"


def load_catalog(path: Path) -> Catalog:
    catalog = Catalog()
    try:
        with path.open("rb") as file:
            if file.read(len(_HEADER)) != _HEADER.encode():
                return catalog
            while record := _read_record(file):
                from_thread.check_cancelled()
                field, items = record
                if field is None:
                    entries = map(Entry._make, items)
                    numbered = dict(zip(catalog.reserve(len(items)), entries, strict=True))
                    catalog.add(Batch(numbered, {}))
                else:
                    catalog.terms[field].update(
                        zip(items, map(bytearray, items.values()), strict=True)
                    )
    except (OSError, ValueError, EOFError, TypeError, KeyError, struct.error):
        return Catalog()
    with suppress(OSError):
        path.touch()
    return catalog


def save_catalog(catalog: Catalog, path: Path) -> None:
    """`catalog` must have no gaps in its numbers."""
    try:
        write_file(path, _frames(catalog), private=True, sync=False)
    except OSError as error:
        _log.warning(
            "The index cannot be kept in %s: %s. It will be built again at the next start.",
            path.parent,
            error.strerror,
        )
    else:
        _remove_unused(path.parent)


def _frames(catalog: Catalog) -> Iterator[bytes]:
    yield _HEADER.encode()
    for record in _records(catalog):
        from_thread.check_cancelled()
        data = marshal.dumps(record)
        yield _FRAME.pack(len(data), zlib.crc32(data)) + data


def _records(catalog: Catalog) -> Iterator[Any]:
    entries = map(tuple, catalog.listed())
    while rows := list(islice(entries, _RECORD_ITEMS)):
        yield None, rows
    for field, terms in catalog.terms.items():
        items = iter(terms.items())
        while postings := dict(islice(items, _RECORD_ITEMS)):
            yield field, postings
    # Marks the end, so that a file cut between two records is not taken for a whole one.
    yield None


def _read_record(file: BinaryIO) -> Any:
    size, checksum = _FRAME.unpack(file.read(_FRAME.size))
    data = file.read(min(size, os.fstat(file.fileno()).st_size))
    if zlib.crc32(data) != checksum:
        raise ValueError("The record is damaged.")
    return marshal.loads(data)


def _remove_unused(folder: Path) -> None:
    for pattern, seconds in (("*.cache", _UNUSED_SECONDS), (".*.tmp", _ABANDONED_SECONDS)):
        for file in folder.glob(pattern):
            with suppress(OSError):
                if time.time() - file.stat().st_mtime > seconds:
                    file.unlink()
