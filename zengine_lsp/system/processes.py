"""Starts a program so that all its descendants can be found, and ends them.

On Linux the supervisor adopts orphans, so the tree is exactly its descendants. On Windows they are
in a Job Object. Elsewhere a process is known by its ancestry, its session, or a variable.
The supervisor imports this before a chat's first command, so it imports little itself.
"""

import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress

MARK_VARIABLE = "ZENGINE_COMMAND"

DETACHED = 0
"""The `creationflags` that keep Ctrl+C from a child on Windows, as a new session does elsewhere."""
LOW_PRIORITY = 0
if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    LOW_PRIORITY = subprocess.BELOW_NORMAL_PRIORITY_CLASS

_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_NO_ID_REUSED_SECONDS = 10
_GRACE_SECONDS = 0.05
_KILLING_SECONDS = 1.0
_POLL_SECONDS = 0.002
_SLOW_POLL_SECONDS = 1.0
_SET_CHILD_SUBREAPER = 36


def new_tree() -> "ProcessTree":
    """The surest kind of tree that this system has. A process can follow one tree at a time."""
    if sys.platform == "win32":
        return JobTree()
    return AdoptedTree() if _adopt_orphans() else MarkedTree()


def kill_group(leader: int) -> None:
    """End what a dead supervisor left behind. On Windows its Job Object has done that."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _adopt_orphans() -> bool:
    """Make this process the parent of its orphaned descendants, where the system can."""
    if sys.platform != "linux" or not os.access("/proc/self/stat", os.R_OK):
        return False
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError, AttributeError):
        return False


class ProcessTree(ABC):
    """A program and all that it starts."""

    root: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self._mark = os.urandom(8).hex()

    def start(
        self,
        arguments: list[str],
        folder: str | None,
        environment: Mapping[str, str],
        stdin: int,
        output: int,
    ) -> "subprocess.Popen[bytes]":
        """`output` is for both standard output and standard error."""
        self.root = subprocess.Popen(
            arguments,
            cwd=folder,
            env={**environment, MARK_VARIABLE: self._mark},
            stdin=stdin,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        return self.root

    def wait(self) -> int:
        """Block until the program exits. Returns its status, negative for a signal."""
        return self.root.wait()

    @abstractmethod
    def members(self) -> set[int]: ...

    def wait_for_all(self) -> int:
        """As `wait`, but until what the program left running has exited too."""
        status = self.wait()
        while self.members():
            time.sleep(_SLOW_POLL_SECONDS)
        return status

    def end(self) -> int:
        """End all members, and return how many there were.

        They get a moment to act on SIGTERM, which is when git removes its locks.
        """
        found = members = self.members()
        _send(members, signal.SIGTERM)
        began = time.monotonic()
        while members and (waited := time.monotonic() - began) < _KILLING_SECONDS:
            if waited >= _GRACE_SECONDS:
                _send(members, _KILL)
            time.sleep(_POLL_SECONDS)
            members = self.members()
        return len(found)


class AdoptedTree(ProcessTree):
    """All descendants of this process, which adopts their orphans."""

    def wait(self) -> int:
        # Orphans are reaped as they exit, or a script that waits for one to go would hang.
        with suppress(ChildProcessError):
            while self.root.returncode is None:
                self._reaped(*os.wait())
        return self.root.returncode or 0

    def wait_for_all(self) -> int:
        with suppress(ChildProcessError):
            while True:
                self._reaped(*os.wait())
        return self.root.returncode or 0

    def members(self) -> set[int]:
        try:
            while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                self._reaped(*exited)
        except ChildProcessError:
            return set()
        return _descendants(_children_by_parent(), {os.getpid()})

    def _reaped(self, process_id: int, status: int) -> None:
        if process_id == self.root.pid:
            self.root.returncode = os.waitstatus_to_exitcode(status)


class MarkedTree(ProcessTree):
    """The processes in the program's session or with its mark, and their descendants."""

    def __init__(self) -> None:
        import psutil

        super().__init__()
        self._began = time.time()
        self._older = set(psutil.pids())

    def members(self) -> set[int]:
        import psutil

        # Listing ids is one call, and looking at a process is several. So only new ones are looked
        # at, unless the command ran for so long that an id may have been given out again.
        older = self._older if time.time() - self._began < _NO_ID_REUSED_SECONDS else set()
        known = set()
        children: dict[int, list[int]] = {}
        for process_id in set(psutil.pids()) - older:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(process_id)
                # Start times are coarse, hence the slack.
                if process.create_time() < self._began - 5:
                    continue
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                children.setdefault(process.ppid(), []).append(process_id)
                in_session = os.getsid(process_id) == self.root.pid
                if in_session or process.environ().get(MARK_VARIABLE) == self._mark:
                    known.add(process_id)
        return known | _descendants(children, known)


if sys.platform == "win32":
    from zengine_lsp.system import windows

    class JobTree(ProcessTree):
        """The other members of a Job Object that this process is in. They cannot outlive it."""

        _job = 0

        def __init__(self) -> None:
            super().__init__()
            JobTree._job = JobTree._job or windows.enter_job()

        def members(self) -> set[int]:
            return windows.job_members(self._job) - {os.getpid()}


def _children_by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for entry in os.scandir("/proc"):
        if entry.name.isdigit():
            with suppress(OSError, IndexError):
                # pathlib is not imported, to keep the supervisor's start short.
                with open(f"{entry.path}/stat", "rb", buffering=0) as file:  # noqa: PTH123
                    after_name = file.read(512).rpartition(b")")[2]
                children.setdefault(int(after_name.split()[1]), []).append(int(entry.name))
    return children


def _descendants(children: dict[int, list[int]], ancestors: set[int]) -> set[int]:
    found: set[int] = set()
    pending = list(ancestors)
    while pending:
        offspring = children.pop(pending.pop(), [])
        found.update(offspring)
        pending.extend(offspring)
    return found


def _send(members: set[int], number: int) -> None:
    for process_id in sorted(members):
        with suppress(OSError):
            os.kill(process_id, number)
