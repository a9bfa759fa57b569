"""Finds and ends every process that a command started. It runs in the keeper.

On Linux the keeper adopts orphans, so the tree is exactly its descendants. Elsewhere a process is
known by its ancestry, its session, or a variable that it inherited.
"""

import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress

MARK_VARIABLE = "ZENGINE_COMMAND"

_GRACE_SECONDS = 0.05
_KILLING_SECONDS = 1.0
_POLL_SECONDS = 0.002
_SLOW_POLL_SECONDS = 1.0
_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> bool:
    """Make this process the parent of its orphaned descendants, where the system can."""
    if sys.platform != "linux" or not os.access("/proc/self/stat", os.R_OK):
        return False
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, OSError, AttributeError):
        return False


class ProcessTree(ABC):
    def __init__(self, shell: "subprocess.Popen[bytes]") -> None:
        self._shell = shell

    @abstractmethod
    def wait(self) -> int:
        """Block until the shell exits. Returns its status, negative for a signal."""

    @abstractmethod
    def members(self) -> set[int]: ...

    def wait_for_all(self) -> int:
        """As `wait`, but until what the shell left running has exited too."""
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
                _send(members, getattr(signal, "SIGKILL", signal.SIGTERM))
            time.sleep(_POLL_SECONDS)
            members = self.members()
        return len(found)


class AdoptedTree(ProcessTree):
    """All descendants of this process, which must have called `adopt_orphans`."""

    def wait(self) -> int:
        # Orphans are reaped as they exit, or a script that waits for one to go would hang.
        with suppress(ChildProcessError):
            while self._shell.returncode is None:
                self._reaped(*os.wait())
        return self._shell.returncode or 0

    def wait_for_all(self) -> int:
        with suppress(ChildProcessError):
            while True:
                self._reaped(*os.wait())
        return self._shell.returncode or 0

    def members(self) -> set[int]:
        try:
            while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                self._reaped(*exited)
        except ChildProcessError:
            return set()
        return _descendants(_children_by_parent(), {os.getpid()})

    def _reaped(self, process_id: int, status: int) -> None:
        if process_id == self._shell.pid:
            self._shell.returncode = os.waitstatus_to_exitcode(status)


class MarkedTree(ProcessTree):
    """The shell, which leads a session and has `mark` in its environment, and its offspring."""

    def __init__(self, shell: "subprocess.Popen[bytes]", mark: str) -> None:
        super().__init__(shell)
        self._mark = mark
        self._began = time.time()

    def wait(self) -> int:
        return self._shell.wait()

    def members(self) -> set[int]:
        import psutil

        known = set()
        children: dict[int, list[int]] = {}
        for process_id in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(process_id)
                # Start times are coarse, hence the slack.
                if process.create_time() < self._began - 5:
                    continue
                if process.status() == psutil.STATUS_ZOMBIE:
                    continue
                children.setdefault(process.ppid(), []).append(process_id)
                in_session = hasattr(os, "getsid") and os.getsid(process_id) == self._shell.pid
                if in_session or process.environ().get(MARK_VARIABLE) == self._mark:
                    known.add(process_id)
        return known | _descendants(children, known)


def _children_by_parent() -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for entry in os.scandir("/proc"):
        if entry.name.isdigit():
            with suppress(OSError, IndexError):
                # pathlib is not imported, to keep the keeper's start short.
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
