"""The programs that confine a command: bubblewrap on Linux, and sandbox-exec on macOS."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from zengine_lsp.process.confinement.guarded import is_empty_placeholder
from zengine_lsp.process.confinement.limits import Limits, ReadOnly
from zengine_lsp.system.files import write_file
from zengine_lsp.system.programs import python_command

_SEATBELT = "/usr/bin/sandbox-exec"
# Without its capabilities, even root cannot undo a mount.
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)


class Confiner(ABC):
    """A program that can run a command within limits."""

    own_processes: ClassVar[int] = 0
    """How many of its processes outlast the command for a moment."""
    needs_placeholders: ClassVar[bool] = False
    """It can guard only a path that exists."""

    def monitoring(self, rules: Mapping[str, object]) -> list[str]:
        """The arguments that go after `prefix` to put a `Monitor` above the command, if it can."""
        return []

    @abstractmethod
    def prefix(self, limits: Limits, scratch: Path, entry: Sequence[str] = ()) -> list[str]:
        """Blocking. The arguments that go before a command's.

        Of its folder, only `scratch` is writable. `entry` joins a loopback that commands share.
        """

    @abstractmethod
    def protecting(self, revoked: ReadOnly) -> list[str]:
        """As `prefix`, for a command that may do anything but change these."""


@dataclass(frozen=True)
class Bubblewrap(Confiner):
    own_processes = 1
    needs_placeholders = True
    program: str
    nsenter: str | None = None
    """Present if the self-test showed that commands can share a loopback."""
    has_overlays: bool = False
    """They need bubblewrap 0.11, and a file system that takes them."""
    has_monitor: bool = False
    """The self-test showed that a command's system calls can be intercepted."""

    def monitoring(self, rules: Mapping[str, object]) -> list[str]:
        program, *arguments = python_command("zengine_lsp.process.confinement.monitor")
        # If it wrote bytecode, it would wait for its own answer.
        return [program, "-S", "-B", *arguments, json.dumps(rules)] if self.has_monitor else []

    def prefix(self, limits: Limits, scratch: Path, entry: Sequence[str] = ()) -> list[str]:
        own_network = [] if limits.network or entry else ["--unshare-net"]
        arguments = [*entry, self.program, *_ISOLATION, *own_network]
        mounts = [
            (
                path,
                [
                    "--bind" if is_writable else "--ro-bind",
                    str(_source(path, limits, scratch)),
                    str(path),
                ],
            )
            for path, is_writable in limits.layers(scratch)
            if path.exists()
        ]
        mounts += [
            (path, ["--overlay-src", str(path), "--tmp-overlay", str(path)])
            for path in limits.shared_caches
            if path.is_dir()
        ]
        # A mount covers the earlier ones below it, so the shallowest go first.
        for _, mount in sorted(mounts, key=lambda each: each[0].parts):
            arguments += mount
        # A read-only mount does not stop a connection, and Docker or an editor would act for it.
        reachable = (*limits.guarded.roots, *limits.writable)
        for socket in _listening_sockets():
            if not any(map(socket.is_relative_to, reachable)):
                arguments += ["--ro-bind", os.devnull, str(socket)]
        for path in limits.all_hidden():
            arguments += _hiding(path, limits, scratch)
        return [*arguments, "--"]

    def protecting(self, revoked: ReadOnly) -> list[str]:
        mounts = [("--ro-bind-try", path) for path in revoked.paths]
        mounts += [("--bind-try", path) for path in revoked.spared]
        arguments = [self.program, "--dev-bind", "/", "/"]
        for option, path in sorted(mounts, key=lambda each: each[1].parts):
            arguments += [option, str(path), str(path)]
        return [*arguments, "--"]


def lost_a_mount(prefix: Sequence[str], output: str) -> bool:
    """Whether bubblewrap ran nothing, as a path had gone since it was listed. Sockets often do."""
    if not output.startswith("bwrap: Can't ") or output.count("\n") != 1:
        return False
    return any(it[:1] == "/" and f"{it}: " in output and not os.path.lexists(it) for it in prefix)


def _source(path: Path, limits: Limits, scratch: Path) -> Path:
    """`git stash -u` would fail to remove a placeholder, so to a command it looks ignored."""
    if path.parent not in limits.guarded.roots or not is_empty_placeholder(path):
        return path
    ignored = scratch.with_name("ignored") / ".gitignore"
    if not ignored.exists():
        write_file(ignored, b"*\n", sync=False)
    return ignored.parent


def _hiding(path: Path, limits: Limits, scratch: Path) -> list[str]:
    """Tools take an empty settings file better than one that cannot be opened.

    In the workspace it is the other way round, as git would commit the emptiness.
    """
    is_in_workspace = any(map(path.is_relative_to, limits.guarded.roots))
    if path.is_dir():
        mode = "0000" if is_in_workspace else "0500"
        return ["--perms", mode, "--tmpfs", str(path), "--remount-ro", str(path)]
    empty = scratch.with_name("empty")
    empty.touch()
    return ["--ro-bind", os.devnull if is_in_workspace else str(empty), str(path)]


def _listening_sockets() -> list[Path]:
    """The real paths of the Unix sockets that are bound on this Linux system, and in our reach."""
    named = set()
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().splitlines():
            if (last := line.split(maxsplit=7)[-1]).startswith(b"/"):
                named.add(os.path.realpath(os.fsdecode(last)))
    # The sandbox has a /dev of its own.
    reachable = (name for name in named if os.access(name, os.W_OK) and name[:5] != "/dev/")
    return sorted(filter(Path.is_socket, map(Path, reachable)))


@dataclass(frozen=True)
class Seatbelt(Confiner):
    def prefix(self, limits: Limits, scratch: Path, entry: Sequence[str] = ()) -> list[str]:
        """In a profile, the last rule that matches decides."""
        layers = limits.layers(scratch)
        rules = [
            "(version 1) (allow default) (deny file-write*) (deny appleevent-send) (deny lsopen)",
            '(allow file-write* (regex #"^/dev/(null|zero|tty.*|ptmx|dtracehelper|fd/.*)$"))',
        ]
        for path, is_writable in layers:
            rules += _rules(f"{'allow' if is_writable else 'deny'} file-write*", "subpath", [path])
        rules += [
            *_rules("deny file-write-unlink", "literal", (path for path, _ in layers)),
            *_rules("deny file-read* file-write*", "subpath", limits.all_hidden()),
            "(deny network*)",
            *_rules("allow network*", "subpath", (*limits.guarded.roots, *limits.writable)),
        ]
        if limits.network:
            rules.append('(allow network* (local ip "*:*") (remote ip "*:*"))')
            rules.append('(allow network-outbound (literal "/private/var/run/mDNSResponder"))')
        return [_SEATBELT, "-p", "\n".join(rules)]

    def protecting(self, revoked: ReadOnly) -> list[str]:
        return [_SEATBELT, "-p", "\n".join(["(version 1) (allow default)", *_denials(revoked)])]


def _denials(revoked: ReadOnly) -> list[str]:
    return [
        *_rules("deny file-write*", "subpath", revoked.paths),
        *_rules("allow file-write*", "subpath", revoked.spared),
    ]


def _rules(action: str, form: str, paths: Iterable[Path]) -> list[str]:
    return [f"({action} ({form} {json.dumps(str(path), ensure_ascii=False)}))" for path in paths]
