"""What a sandbox must close although it lies in the open: protected paths, and sockets."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.policy.protected import protected_name
from zengine_lsp.system.files import lock_file
from zengine_lsp.system.paths import real_path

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
