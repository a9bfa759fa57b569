"""The namespace that the agents run in, and the processes that they start. Linux only."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_SET_CHILD_SUBREAPER = 36
_FORKED_WITHOUT_EXEC = 0x40


def run_isolated(arguments: Sequence[str]) -> NoReturn:
    """Become Python with these arguments, in a new network namespace, with no variable but PATH."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", "--net", *as_root, sys.executable, *arguments]
    os.execvpe("unshare", command, {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"})


def prepare_namespace() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This network namespace has more than loopback, so no agent is started in it.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Daemons stay our descendants, so that they are counted and ended.
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # The model's threads must not wait long for the one that samples memory.
    sys.setswitchinterval(0.0005)


def memory_of_descendants() -> float:
    """The sum of their resident sets, in MiB."""
    pages = 0
    for pid in _descendants(os.getpid()):
        with suppress(OSError, IndexError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            # A bare fork would count its parent twice.
            pages += 0 if int(fields[6]) & _FORKED_WITHOUT_EXEC else int(fields[21])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def end_descendants() -> None:
    while left := _descendants(os.getpid()):
        for pid in left:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _descendants(pid: int) -> list[int]:
    children: list[int] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (thread / "children").read_text().split())
    return children + [below for child in children for below in _descendants(child)]
