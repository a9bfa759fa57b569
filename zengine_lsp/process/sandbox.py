"""Confines a command's writes and its network: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from zengine_lsp.process.sandbox_paths import Guarded, listening_sockets, placeholders
from zengine_lsp.system.facts import SANDBOX_PROGRAM
from zengine_lsp.system.programs import find_program

_PROBE_SECONDS = 10
_SEATBELT = "/usr/bin/sandbox-exec"
# Without its capabilities, even root cannot undo a mount.
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)


@dataclass(frozen=True)
class Limits:
    """What a sandboxed command may reach. All paths are real paths."""

    guarded: Guarded
    temporary: tuple[Path, ...]
    writable: tuple[Path, ...]
    """What the user has opened, beside the workspace. A socket here may be connected to."""
    hidden: tuple[Path, ...]
    """Folders that cannot even be read."""
    network: bool

    @property
    def open_paths(self) -> tuple[Path, ...]:
        return (*self.temporary, *self.guarded.roots, *self.writable)


class Confiner(ABC):
    """A program that can run a command within limits."""

    own_processes: ClassVar[int] = 0
    """How many of its processes outlast the command for a moment."""

    @abstractmethod
    def prefix(self, limits: Limits, scratch: Path) -> list[str]:
        """The arguments that go before a command's. Of its folder, only `scratch` is writable."""


@dataclass(frozen=True)
class Bubblewrap(Confiner):
    own_processes = 1
    program: str

    def prefix(self, limits: Limits, scratch: Path) -> list[str]:
        mounts = [("--bind-try", path) for path in limits.open_paths]
        # A mount point cannot be renamed, so nothing else can take the place of `.git`.
        mounts += [("--bind", path) for path in limits.guarded.repositories()]
        read_only = (*limits.guarded.paths(), scratch.parent)
        mounts += [("--ro-bind", path) for path in read_only if path.exists()]
        arguments = [self.program, *_ISOLATION, *([] if limits.network else ["--unshare-net"])]
        # A mount covers the earlier ones below it, so the shallowest go first.
        for option, path in sorted([*mounts, ("--bind", scratch)], key=lambda each: each[1].parts):
            arguments += [option, str(path), str(path)]
        # A read-only mount does not stop a connection, and Docker or an editor would act for it.
        reachable = (*limits.guarded.roots, *limits.writable)
        for socket in listening_sockets():
            if not any(map(socket.is_relative_to, reachable)):
                arguments += ["--ro-bind", os.devnull, str(socket)]
        for folder in filter(Path.is_dir, limits.hidden):
            arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
        return [*arguments, "--"]


@dataclass(frozen=True)
class Seatbelt(Confiner):
    def prefix(self, limits: Limits, scratch: Path) -> list[str]:
        """In a profile, the last rule that matches decides."""
        read_only = (*limits.guarded.paths(), scratch.parent)
        rules = [
            "(version 1) (allow default) (deny file-write*) (deny appleevent-send) (deny lsopen)",
            '(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|fd/.*)$"))',
            *_rules("allow file-write*", "subpath", limits.open_paths),
            *_rules("deny file-write*", "subpath", read_only),
            *_rules("deny file-write-unlink", "literal", limits.guarded.repositories()),
            *_rules("allow file-write*", "literal", (scratch,)),
            *_rules("deny file-read* file-write*", "subpath", limits.hidden),
            "(deny network*)",
            *_rules("allow network*", "subpath", (*limits.guarded.roots, *limits.writable)),
        ]
        if limits.network:
            rules.append('(allow network* (local ip "*:*") (remote ip "*:*"))')
            rules.append('(allow network-outbound (literal "/private/var/run/mDNSResponder"))')
        return [_SEATBELT, "-p", "\n".join(rules)]


def _rules(action: str, form: str, paths: tuple[Path, ...]) -> list[str]:
    return [f"({action} ({form} {json.dumps(str(path), ensure_ascii=False)}))" for path in paths]


@dataclass(frozen=True)
class Sandbox:
    confiner: Confiner
    limits: Limits
    auto_allow: bool

    @contextmanager
    def prefix(self, scratch: Path) -> Iterator[list[str]]:
        """The arguments that go before a command's. Stay in the block while the command runs."""
        with placeholders(self.limits.guarded.roots):
            yield self.confiner.prefix(self.limits, scratch)


def find_confiner(search_path: str) -> Confiner | str:
    """Find a sandbox program and try it out. Returns the reason if none works. It blocks."""
    if SANDBOX_PROGRAM == "sandbox-exec":
        probe = [_SEATBELT, "-p", "(version 1) (allow default)"]
        return _failure("sandbox-exec", probe) or Seatbelt()
    if SANDBOX_PROGRAM is None:
        return "there is none for this system. On Windows, work in WSL 2"
    program = find_program("bwrap", search_path)
    if program is None:
        return "bubblewrap is not installed. Install it with your package manager"
    return _failure("bubblewrap", [program, *_ISOLATION, "--unshare-net"]) or Bubblewrap(program)


def _failure(name: str, prefix: list[str]) -> str | None:
    try:
        probe = subprocess.run(
            [*prefix, "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            env={},
            cwd="/",
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{name} does not run here ({error})"
    said = " ".join(probe.stderr.decode(errors="replace").split())
    return f"{name} does not work here ({said})" if probe.returncode else None
