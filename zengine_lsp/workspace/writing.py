"""Replaces a file's bytes and nothing else about it."""

import errno
import os
import secrets
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from zengine_lsp.workspace import overwriting

_DRAFT = ".zengine-{}.tmp"
_DESCRIPTORS = "/proc/self/fd"


def write_bytes(path: Path, data: bytes) -> None:
    """Write `data`, making missing folders. Raises `OSError` and leaves the old bytes in place.

    The write is atomic unless that would cost the file a hard link, its owner or an attribute.
    Either way, a kill leaves the old bytes or the new.
    """
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
    except FileNotFoundError:
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, data, None)
        return

    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    # A rename needs no right to the file itself, so it would get round a read-only mode.
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    # Where Python cannot copy extended attributes, only the same inode keeps them.
    if status.st_nlink == 1 and hasattr(os, "listxattr"):
        try:
            _replace(target, data, status)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
        else:
            return
    _overwrite(target, data, status)


def left_beside(path: Path) -> list[Path]:
    """The drafts that a kill left in this file's folder, or that are being written there."""
    return list(path.parent.glob(_DRAFT.format("*")))


def _replace(target: Path, data: bytes, status: os.stat_result | None) -> None:
    draft = target.with_name(_DRAFT.format(secrets.token_hex(6)))
    mode = 0o666 if status is None else 0o600
    nameless = _open_nameless(target.parent, mode)
    opened = draft if nameless is None else nameless
    try:
        with open(opened, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if status is not None:
                _copy_metadata(target, file.fileno(), status)
                os.fsync(file.fileno())
            if nameless is not None:
                # Only with a folder's descriptor does Python make the call that follows the link.
                os.link(f"{_DESCRIPTORS}/{nameless}", draft, src_dir_fd=nameless)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _open_nameless(folder: Path, mode: int) -> int | None:
    """A file that a kill cannot leave behind half written, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and os.access(_DESCRIPTORS, os.R_OK):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _copy_metadata(source: Path, copy: int, status: os.stat_result) -> None:
    # Changing the owner clears the set-id bits, so the mode comes last.
    os.chown(copy, status.st_uid, status.st_gid)
    wanted = _attributes(source)
    inherited = _attributes(copy)
    for name in inherited.keys() - wanted.keys():
        os.removexattr(copy, name)
    for name, value in wanted.items() - inherited.items():
        os.setxattr(copy, name, value)
    os.chmod(copy, stat.S_IMODE(status.st_mode))


def _attributes(path: Path | int) -> dict[str, bytes]:
    try:
        names = os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _overwrite(target: Path, data: bytes, status: os.stat_result) -> None:
    command = [sys.executable, "-I", "-S", overwriting.__file__, str(target), str(len(data))]
    ended = subprocess.run(command, input=data, capture_output=True, start_new_session=True)
    # Writing clears the set-id bits.
    if target.stat().st_mode != status.st_mode:
        with suppress(PermissionError):
            target.chmod(stat.S_IMODE(status.st_mode))
    if ended.returncode != 0:
        number = ended.returncode if ended.returncode > 0 else errno.EINTR
        raise OSError(number, os.strerror(number), str(target))
