"""Who is changing which files, as all chats and windows of a workspace tell one another.

They share the store, so it passes between processes. Every function blocks.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict

from zengine_lsp.workspace.checkpoints.storage import Storage
from zengine_lsp.workspace.checkpoints.targets import Targets

Grounds = Literal["made", "mentioned", "met", "saved", "moved"]
"""Why a change is claimed.

`made`: a call that names the path made it, or a rewind did.
`mentioned`: it came during a command whose words spell the path.
`met`: it came during a command that runs other programs.
`saved`: an editor saved the file.
`moved`: an editor created, renamed or deleted this file or folder.
"""

_DAY = 24 * 3600


class Claim(NamedTuple):
    path: str
    grounds: Grounds
    began: float
    """When its call began."""
    before: str | None = None
    """A spelled version, if it is known."""
    after: str = ""
    """A spelled version. A save has the file's size and time."""


class Rivals(Struct, frozen=True):
    """What others have claimed since a call began, and the calls of theirs that still run."""

    claims: Mapping[str, Sequence[Claim]] = field(default_factory=dict)
    """By path, the oldest first."""
    running: Sequence[Targets] = ()


def announce(storage: Storage, call_id: str, targets: Targets) -> None:
    """A call is about to change files."""
    row = call_id, os.getpid(), time.time(), json.dumps(asdict(targets))
    with storage.transaction() as database:
        database.execute("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)", row)


def publish(storage: Storage, claims: Iterable[Claim], ended_call: str | None = None) -> None:
    """In one step with the call's end, so that its changes are never without an owner."""
    now = time.time()
    with storage.transaction() as database:
        database.execute("DELETE FROM calls WHERE id = ?", (ended_call,))
        if database.execute("SELECT 1 FROM calls WHERE time > ?", (now - _DAY,)).fetchone():
            rows = ((now, os.fsencode(path), *rest) for path, *rest in claims)
            database.executemany("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", rows)


def rivals_of(storage: Storage, call_id: str, began: float) -> Rivals:
    with storage.transaction() as database:
        # In this order, a call that ends between the two queries is seen twice, and never missed.
        calls = database.execute("SELECT pid, targets FROM calls WHERE id != ?", (call_id,))
        running = calls.fetchall()
        query = "SELECT path, grounds, began, old, new FROM claims WHERE time >= ? ORDER BY rowid"
        rows = database.execute(query, (began,)).fetchall()
    claims: dict[str, list[Claim]] = {}
    for name, *rest in rows:
        claim = Claim(os.fsdecode(name), *rest)
        claims.setdefault(claim.path, []).append(claim)
    return Rivals(claims, [Targets(**json.loads(it)) for pid, it in running if _is_alive(pid)])


def is_running(storage: Storage, call_id: str) -> bool:
    with storage.transaction() as database:
        row = database.execute("SELECT pid FROM calls WHERE id = ?", (call_id,)).fetchone()
    return row is not None and _is_alive(row[0])


def stamp_of(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size}@{status.st_mtime_ns}"


def _is_alive(pid: int) -> bool:
    if pid == os.getpid():
        return True
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
