"""Confines a command's writes and its network: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import stat
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from zengine_lsp.policy.protected import protected_name
from zengine_lsp.system.facts import SANDBOX_PROGRAM
from zengine_lsp.system.files import lock_file
from zengine_lsp.system.paths import real_path
from zengine_lsp.system.programs import find_program

_OBEYED = (".z-engine", ".claude", ".mcp.json")
"""Z Engine runs what these name, so a command must not create them either."""
_GIT_SETTINGS = ("hooks", "config", "config.worktree", "commondir")
_PLACEHOLDER_MODE = stat.S_ISVTX | 0o755
"""The sticky bit tells a placeholder from an empty folder of the user's."""


@dataclass(frozen=True)
class Guarded:
    """The workspace, and the paths that stay read-only. Each method looks at the disk afresh."""

    roots: tuple[Path, ...]
    own_folders: tuple[Path, ...]

    def repositories(self) -> tuple[Path, ...]:
        """The `.git` folders. They are writable, or nothing could be committed."""
        return tuple((root / ".git").resolve() for root in self.roots if (root / ".git").is_dir())

    def paths(self) -> tuple[Path, ...]:
        """Real paths, which need not exist."""
        found = list(self.own_folders)
        for root in self.roots:
            found += _protected_in(root)
        for repository in self.repositories():
            submodules = (head.parent for head in repository.glob("modules/*/HEAD"))
            for folder in (repository, *submodules):
                found += (folder / name for name in _GIT_SETTINGS)
        return tuple(dict.fromkeys(real_path(path) for path in found))


def _protected_in(root: Path) -> Iterator[Path]:
    with suppress(OSError):
        for path in root.iterdir():
            is_repository = path.name == ".git" and path.is_dir()
            if not is_repository and protected_name(Path(path.name), writing=True):
                yield path


@contextmanager
def placeholders(roots: tuple[Path, ...]) -> Iterator[None]:
    """Only what exists can be mounted read-only, so empty folders stand in for what does not."""
    with ExitStack() as stack:
        for root in roots:
            for name in (*_OBEYED, ".git/hooks"):
                # Where we cannot make one, neither can the command.
                with suppress(OSError):
                    _hold(root / name, stack)
        yield


def _hold(path: Path, stack: ExitStack) -> None:
    """Removing a placeholder unmounts it for all commands, so the last one to end does that."""
    with suppress(FileExistsError):
        path.mkdir(_PLACEHOLDER_MODE)
        path.chmod(_PLACEHOLDER_MODE)
    if path.lstat().st_mode != stat.S_IFDIR | _PLACEHOLDER_MODE:
        return
    descriptor = os.open(path, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    lock_file(descriptor, exclusive=False)

    def release() -> None:
        with suppress(OSError):
            lock_file(descriptor, exclusive=True)
            path.rmdir()

    stack.callback(release)


def listening_sockets() -> list[Path]:
    """The real paths of the Unix sockets that are bound on this Linux system, and in our reach."""
    named = set()
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().splitlines():
            if (last := line.split(maxsplit=7)[-1]).startswith(b"/"):
                named.add(os.path.realpath(os.fsdecode(last)))
    # The sandbox has a /dev of its own.
    reachable = (name for name in named if os.access(name, os.W_OK) and name[:5] != "/dev/")
    return sorted(filter(Path.is_socket, map(Path, reachable)))


_PROBE_SECONDS = 10
_SEATBELT = "/usr/bin/sandbox-exec"
# Without its capabilities, even root cannot undo a mount.
_ISOLATION = (
    *("--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)


@dataclass(frozen=True)
class ReadOnly:
    """Real paths that one command may not change."""

    paths: tuple[Path, ...] = ()
    spared: tuple[Path, ...] = ()
    """What stays writable below them."""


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
    revoked: ReadOnly = field(default_factory=ReadOnly)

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

    @abstractmethod
    def protecting(self, revoked: ReadOnly) -> list[str]:
        """As `prefix`, for a command that may do anything but change these."""


@dataclass(frozen=True)
class Bubblewrap(Confiner):
    own_processes = 1
    program: str

    def prefix(self, limits: Limits, scratch: Path) -> list[str]:
        mounts = [("--bind-try", path) for path in limits.open_paths]
        # A mount point cannot be renamed, so nothing else can take the place of `.git`.
        mounts += [("--bind", path) for path in limits.guarded.repositories()]
        guarded = limits.guarded.paths()
        spared = (it for it in limits.revoked.spared if not any(map(it.is_relative_to, guarded)))
        mounts += [
            ("--bind-try", it) for it in spared if any(map(it.is_relative_to, limits.open_paths))
        ]
        read_only = (*guarded, *limits.revoked.paths, scratch.parent)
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

    def protecting(self, revoked: ReadOnly) -> list[str]:
        mounts = [("--ro-bind-try", path) for path in revoked.paths]
        mounts += [("--bind-try", path) for path in revoked.spared]
        arguments = [self.program, "--dev-bind", "/", "/"]
        for option, path in sorted(mounts, key=lambda each: each[1].parts):
            arguments += [option, str(path), str(path)]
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
            *_denials(limits.revoked),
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

    def protecting(self, revoked: ReadOnly) -> list[str]:
        return [_SEATBELT, "-p", "\n".join(["(version 1) (allow default)", *_denials(revoked)])]


def _denials(revoked: ReadOnly) -> list[str]:
    return [
        *_rules("deny file-write*", "subpath", revoked.paths),
        *_rules("allow file-write*", "subpath", revoked.spared),
    ]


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

    def protecting(self, revoked: ReadOnly) -> "Sandbox":
        return replace(self, limits=replace(self.limits, revoked=revoked))


@dataclass(frozen=True)
class Protection:
    """Keeps a command from some files, also where the sandbox is off."""

    confiner: Confiner
    revoked: ReadOnly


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
