"""One workspace's copies, by the digest of their content, in a SQLite file in the data folder.

SQLite makes each batch whole or absent, on a full disk too, and lets two servers share the file.
Every method blocks, and may be called from any thread.
"""

import errno
import hashlib
import os
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.workspace.checkpoints.versions import CheckpointError

if TYPE_CHECKING:
    import sqlite3

FORMAT = 1
"""It is part of the folder's name, so versions that differ in it never open each other's files."""
GONE = "the copies of its files are gone: they are removed after checkpoints.keep_days"

# The time of use has a table of its own because changing a row rewrites all of it.
_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS uses (digest TEXT PRIMARY KEY, time REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS scanned (path BLOB PRIMARY KEY, digest TEXT, stamp TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS calls (id TEXT PRIMARY KEY, pid INTEGER, time REAL, targets TEXT);
CREATE TABLE IF NOT EXISTS claims
    (time REAL, path BLOB, grounds TEXT, began REAL, old TEXT, new TEXT);
CREATE INDEX IF NOT EXISTS claims_by_time ON claims (time);
CREATE TABLE IF NOT EXISTS replaced
    (number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, cause TEXT, changes TEXT);
"""
_HAS = "SELECT 1 FROM contents WHERE digest = ?"
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_BUSY_SECONDS = 30
_DAY = 24 * 3600

Scanned = tuple[str, str]
"""A file's digest, and the stamp that it had when it was read."""


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:40]


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:40]


class Storage:
    def __init__(self, data_folder: Path, root: Path) -> None:
        self.folder = data_folder / "checkpoints" / f"{digest_of(bytes(root))[:24]}-v{FORMAT}"
        self._file = self.folder / "copies.sqlite"
        self._large = self.folder / "large"
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._openings = 0

    def generation(self) -> int:
        """A value that changes when the store is made anew, so that cached facts can be dropped."""
        with self.transaction():
            return self._openings

    def keep(self, contents: Mapping[str, bytes], also_used: Iterable[str] = ()) -> None:
        with self.transaction() as database:
            new = [each for each in contents if not database.execute(_HAS, (each,)).fetchone()]
        packed = {digest: zlib.compress(contents[digest], 1) for digest in new}
        with self.transaction() as database:
            _mark_used(database, [*contents, *also_used])
            database.executemany("INSERT OR IGNORE INTO contents VALUES (?, ?)", packed.items())

    def keep_large(self, path: Path) -> str:
        """Copy a file without holding it in memory, and return its digest. Raises `OSError`."""
        digest = digest_of_file(path)
        with self.transaction() as database:
            _mark_used(database, [digest])
        if self.large_copy(digest) is None:
            self._large.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._large) as scratch:
                if shutil.disk_usage(scratch).free < 2 * path.stat().st_size:
                    raise OSError(errno.ENOSPC, "A copy would take over half of the free space")
                copy = shutil.copyfile(path, Path(scratch, "copy"))
                if digest_of_file(copy) != digest:
                    raise OSError(errno.EAGAIN, "It is still being written")
                copy.replace(self._large / digest)
        return digest

    def large_copy(self, digest: str) -> Path | None:
        """Where `keep_large` put this content, if it did."""
        return path if (path := self._large / digest).is_file() else None

    def read(self, digest: str) -> bytes:
        with self.transaction() as database:
            query = "SELECT data FROM contents WHERE digest = ?"
            row = database.execute(query, (digest,)).fetchone()
        if row is None:
            raise CheckpointError(GONE)
        with suppress(zlib.error):
            if digest_of(data := zlib.decompress(row[0])) == digest:
                return data
        raise CheckpointError(f"a copy in {self.folder} is damaged")

    def holds(self, digests: Iterable[str]) -> bool:
        with self.transaction() as database:
            return all(
                database.execute(_HAS, (digest,)).fetchone() or self.large_copy(digest)
                for digest in digests
            )

    def scanned(self) -> dict[str, Scanned]:
        """What earlier scans learnt, in any process. The contents of these are never pruned."""
        with self.transaction() as database:
            rows = database.execute("SELECT path, digest, stamp FROM scanned").fetchall()
        return {os.fsdecode(path): (digest, stamp) for path, digest, stamp in rows}

    def note_scanned(self, files: Mapping[str, Scanned], gone: Collection[str]) -> None:
        paths = [(os.fsencode(path),) for path in (*files, *gone)]
        rows = [(os.fsencode(path), *scanned) for path, scanned in files.items()]
        with self.transaction() as database:
            # A command that is running may yet turn out to have replaced these.
            database.executemany(
                "INSERT OR REPLACE INTO uses SELECT digest, ? FROM scanned WHERE path = ?",
                ((time.time(), *path) for path in paths),
            )
            database.executemany("DELETE FROM scanned WHERE path = ?", paths)
            database.executemany("INSERT INTO scanned VALUES (?, ?, ?)", rows)

    def prune(self, days: int) -> None:
        """Remove the copies, and other workspaces' stores, that have not been used for a while."""
        oldest = time.time() - days * _DAY
        unused = "FROM uses WHERE time < ? AND digest NOT IN (SELECT digest FROM scanned)"
        with self.transaction() as database:
            for (digest,) in database.execute(f"SELECT digest {unused}", (oldest,)).fetchall():
                (self._large / digest).unlink(missing_ok=True)
            query = f"DELETE FROM contents WHERE digest IN (SELECT digest {unused})"
            database.execute(query, (oldest,))
            database.execute(f"DELETE {unused}", (oldest,))
            for table in ("calls", "claims", "replaced"):
                database.execute(f"DELETE FROM {table} WHERE time < ?", (oldest,))
            database.executescript("PRAGMA incremental_vacuum")
        with suppress(OSError):
            # A store's time is set ahead to when it lapses, as each workspace has its own setting.
            lapses = time.time() + days * _DAY
            (self.folder / "lapses").touch()
            os.utime(self.folder / "lapses", (lapses, lapses))
            for mark in self.folder.parent.glob("*/lapses"):
                if mark.stat().st_mtime + _DAY < time.time():
                    shutil.rmtree(mark.parent)

    def close(self) -> None:
        with self._lock:
            self._close()

    @contextmanager
    def transaction(self) -> Iterator["sqlite3.Connection"]:
        import sqlite3

        with self._lock:
            try:
                with self._open() as database:
                    yield database
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorname", None) in _DAMAGE:
                    self._close()
                    shutil.rmtree(self.folder, ignore_errors=True)
                    raise CheckpointError(f"{self._file} was damaged, and is begun anew") from error
                cause = getattr(error, "strerror", None) or error
                raise CheckpointError(
                    f"{self.folder} cannot be written ({cause}). Make room there, or set "
                    "ZENGINE_DATA_DIR"
                ) from error

    def _open(self) -> "sqlite3.Connection":
        import sqlite3

        from filelock import FileLock

        with suppress(FileNotFoundError):
            if self._connection is not None and self._file.stat().st_ino == self._inode:
                return self._connection
        self._close()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite does not wait its turn to change the journal mode.
        with FileLock(self.folder / "lock", timeout=_BUSY_SECONDS):
            database = sqlite3.connect(self._file, _BUSY_SECONDS, check_same_thread=False)
            try:
                database.executescript(_SCHEMA)
            except sqlite3.Error:
                database.close()
                raise
        self._connection, self._inode = database, self._file.stat().st_ino
        self._openings += 1
        return database

    def _close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _mark_used(database: "sqlite3.Connection", digests: Iterable[str]) -> None:
    now = time.time()
    database.executemany("INSERT OR REPLACE INTO uses VALUES (?, ?)", ((d, now) for d in digests))
