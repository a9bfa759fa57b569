"""Finds the files of a workspace that may hold secrets, and notices when one changes or appears.

Ignore files are not obeyed, as secrets are mostly in ignored files. Everything here blocks.
"""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.secrets.config_files import Format, format_of, secrets_in_file
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.skimming import skimmed
from zengine_lsp.text.encodings import decode
from zengine_lsp.text.regex import Regex
from zengine_lsp.workspace.git.ignoring import is_tool_folder

if TYPE_CHECKING:
    from zengine_lsp.workspace.checkpoints.scans.monitoring import ChangeMonitor

_OTHER_PEOPLES = frozenset(
    {".git", ".hg", ".svn", "node_modules", "site-packages", "vendor", "Pods", "__pycache__"}
)
_KERNELS = frozenset({"/proc", "/sys", "/dev"})
_SAMPLES = Regex(
    r"_*(?:tests?|specs?|testdata|fixtures?|snapshots?|mocks?|examples?|samples?|docs?|"
    r"locales?|langs?|i18n|l10n|translations?|messages)_*",
    re.IGNORECASE,
)
_IN_SAMPLES: dict[Format, Format] = {
    "secrets": "data",
    "config": "data",
    "data": "sample",
    "code": "sample code",
}
_LARGEST_BYTES = 64 * 1024 * 1024
_LARGEST_DATA_BYTES = 512 * 1024
"""A larger file that no call has named, and whose name does not suggest settings, is skimmed."""
_MOST_SKIMMED_BYTES = 128 * 1024 * 1024
"""Of a whole workspace, so that a folder of data sets does not hold up the first request."""
_SETTINGS_FOLDERS = ("config", "settings", "environments", "initializers")
_CODE_SUFFIXES = (".py", ".php", ".rb", ".js", ".ts", ".exs")
MANY_PATHS = 1000
"""With fewer, taking every stamp is about as fast as asking what has changed."""
_REFRESHES_BEFORE_WATCHING = 3
"""Placing the watches costs as much as a few refreshes, which a short run would not win back."""
_CLOCK_TICK_NS = 2_000_000_000

_Stamp = tuple[int, int, int, int]


@dataclass(slots=True)
class _Source:
    """A file or a folder that is followed."""

    file_format: Format | None
    """None for a folder."""
    is_sample: bool = False
    is_named: bool = False
    """It is a root, or a call has named it, so it is followed even while it is missing."""
    may_be_watched: bool = False
    """The folder that holds it is followed too. Otherwise that could be replaced unnoticed."""
    stamp: _Stamp | None = None
    """None has it read again."""
    identity: tuple[int, int] | None = None
    entries: set[str] = field(default_factory=set)
    """What is followed in a folder."""
    is_skimmed: bool = False


class SecretSources:
    """Each refresh notices every change. It takes the stamp of all that no monitor vouches for."""

    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}
        self._unwatched: set[str] = set()
        self._unread: deque[str] = deque()
        self._monitor: ChangeMonitor | None = None
        self._refreshes_until_watching = _REFRESHES_BEFORE_WATCHING
        self._bytes_to_skim = _MOST_SKIMMED_BYTES

    def refresh(self, roots: Iterable[Path], named: Iterable[Path] = ()) -> Iterator[Secret]:
        """The secrets of the files that are new or have changed.

        `named` files are followed from now on, wherever they are.
        """
        tops = tuple(map(os.fspath, roots))
        for root in tops:
            self._follow(root, _Source(None, is_named=True))
        for path in named:
            self._name(path)
        self._ask_monitor(tops)
        # A folder comes before what it holds, which goes with it if it was replaced.
        self._unread += sorted(filter(self._has_changed, self._unwatched))
        while self._unread:
            yield from self._check(self._unread.popleft())

    def watch_from_now(self) -> None:
        self._refreshes_until_watching = 1

    def close(self) -> None:
        if self._monitor is not None:
            self._monitor.close()
            self._monitor = None
            self._unwatched.update(self._sources)

    def _ask_monitor(self, roots: tuple[str, ...]) -> None:
        try:
            if self._monitor is not None and not self._monitor.serves(roots):
                self.close()
                self.watch_from_now()
            if self._monitor is not None:
                if (reported := self._monitor.in_doubt()) is None:
                    self._unread += sorted(self._sources)
                else:
                    self._unread += sorted(reported)
            elif len(self._sources) >= MANY_PATHS:
                self._refreshes_until_watching -= 1
                if self._refreshes_until_watching == 0:
                    from zengine_lsp.workspace.checkpoints.scans.monitoring import ChangeMonitor

                    self._monitor = ChangeMonitor(roots)
                    self._unread += sorted(self._sources)
        except OSError:
            self.close()

    def _follow(self, path: str, source: _Source) -> None:
        """What a call named before the walk came to it keeps its format, unless it is a folder."""
        known = self._sources.get(path)
        if known is not None and (known.file_format is None) == (source.file_format is None):
            known.may_be_watched |= source.may_be_watched
            known.is_named |= source.is_named
            return
        source.is_named |= known is not None and known.is_named
        self._forget_below(known)
        self._sources[path] = source
        self._unwatched.add(path)
        self._unread.append(path)

    def _name(self, named: Path) -> None:
        path = os.fspath(named)
        source = self._sources.get(path)
        if source is None:
            # A private key can have any name.
            folder = self._sources.get(os.fspath(named.parent))
            is_in_walk = folder is not None and folder.file_format is None
            file_format = (
                format_of(named.name) or _format_in(os.fspath(named.parent), named.name) or "other"
            )
            self._follow(path, _Source(file_format, is_named=True, may_be_watched=is_in_walk))
            if folder is not None and is_in_walk:
                folder.entries.add(path)
        elif source.file_format is not None and not source.is_named:
            source.is_named, source.stamp = True, None
            source.file_format = "data" if source.file_format == "sample" else source.file_format
            self._unread.append(path)

    def _has_changed(self, path: str) -> bool:
        source = self._sources[path]
        try:
            # This can run thousands of times for a request, and `Path` would take most of that.
            return _stamp(os.stat(path)) != source.stamp  # noqa: PTH116
        except (OSError, ValueError):
            return source.identity is not None

    def _check(self, path: str) -> Iterator[Secret]:
        if (source := self._sources.get(path)) is None:
            return
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            self._forget(path)
            return
        identity, stamp = (status.st_dev, status.st_ino), _stamp(status)
        if source.identity not in (None, identity):
            # When a folder takes another's place, nothing is reported of what is below either.
            self._forget_below(source)
        # The watch comes before the reading, so that no change falls between the two.
        if self._watch(path, source, status):
            self._unwatched.discard(path)
        else:
            self._unwatched.add(path)
        if stamp == source.stamp:
            return
        # A second change within one tick of the file system's clock would leave the same stamp.
        is_settled = abs(time.time_ns() - status.st_mtime_ns) > _CLOCK_TICK_NS
        source.stamp, source.identity = stamp if is_settled else None, identity
        try:
            if source.file_format is None and stat.S_ISDIR(status.st_mode):
                self._list(path, source)
            elif source.file_format and stat.S_ISREG(status.st_mode):
                found = self._read(path, source, source.file_format, status.st_size)
                yield from (it for it in found if not _is_in_path(it.pieces[0], path))
        except OSError:
            source.stamp = None
            self._unwatched.add(path)

    def _read(self, path: str, source: _Source, file_format: Format, size: int) -> Iterator[Secret]:
        if not 0 < size <= (_LARGEST_DATA_BYTES if file_format == "other" else _LARGEST_BYTES):
            return
        is_data = file_format in ("data", "sample") and not path.endswith(".tfstate")
        if source.is_named or not is_data or size <= _LARGEST_DATA_BYTES:
            decoded = decode(Path(path).read_bytes())
            yield from secrets_in_file(decoded.text if decoded else "", file_format)
        elif source.is_skimmed or size <= self._bytes_to_skim:
            self._bytes_to_skim -= 0 if source.is_skimmed else size
            source.is_skimmed = True
            yield from secrets_in_file(skimmed(Path(path).read_bytes()), "sample")

    def _watch(self, path: str, source: _Source, status: os.stat_result) -> bool:
        """The monitor refuses a link, whose own status differs from that of what it leads to."""
        monitor = self._monitor
        if monitor is None or not source.may_be_watched:
            return False
        folder = path if source.file_format is None else path.rpartition(os.sep)[0]
        return monitor.can_watch(folder) and monitor.watch(path, status, path)

    def _forget(self, path: str) -> None:
        """The folder that held it is listed again, and so finds whatever takes its place."""
        if (source := self._sources.get(path)) is None:
            return
        self._forget_below(source)
        if source.is_named:
            source.stamp, source.identity, source.may_be_watched = None, None, False
            self._unwatched.add(path)
            self._unread += [path] if os.path.exists(path) else []  # noqa: PTH110
        elif os.path.islink(path):  # noqa: PTH114
            source.stamp = source.identity = None
        else:
            del self._sources[path]
            self._unwatched.discard(path)

    def _forget_below(self, folder: _Source | None) -> None:
        while folder is not None and folder.entries:
            self._forget(folder.entries.pop())

    def _list(self, path: str, folder: _Source) -> None:
        with os.scandir(path) as listing:
            entries = list(listing)
        is_tools = is_tool_folder(entry.name for entry in entries)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if is_tools or entry.name in _OTHER_PEOPLES or entry.path in _KERNELS:
                    continue
                is_sample = folder.is_sample or bool(_SAMPLES.fullmatch(entry.name))
                source = _Source(None, is_sample, may_be_watched=True)
            elif file_format := format_of(entry.name) or _format_in(path, entry.name):
                if folder.is_sample:
                    file_format = _IN_SAMPLES.get(file_format, file_format)
                source = _Source(file_format, may_be_watched=True)
            else:
                continue
            folder.entries.add(entry.path)
            self._follow(entry.path, source)


def _format_in(folder: str, name: str) -> Format | None:
    """For a file whose folder says what it holds, as with `settings/production.py`."""
    if folder.rpartition(os.sep)[2] in _SETTINGS_FOLDERS and name.endswith(_CODE_SUFFIXES):
        return "code"
    # Docker and Kubernetes keep each secret in a file of its own, in a folder for them.
    return (
        "single" if folder.endswith("secrets") and name.partition(".")[2] in ("", "txt") else None
    )


def _is_in_path(value: str, path: str) -> bool:
    """A development password is often the project's name, which the model is told anyway."""
    if not value.isalpha():
        return False
    folders = path.lower().split(os.sep)[:-1]  # noqa: PTH206
    words = (re.split(r"[\W_]+", folder) for folder in folders)
    return any(value.lower() in (*each, "".join(each)) for each in words)


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
