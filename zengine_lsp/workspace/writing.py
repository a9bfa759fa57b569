"""Replaces a file's bytes and nothing else about it."""

import errno
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path


def write_bytes(path: Path, data: bytes) -> None:
    """Write `data`, making missing folders. Raises `OSError` and leaves the old bytes in place.

    The write is atomic unless that would cost the file a hard link, its owner or an attribute.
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


def _replace(target: Path, data: bytes, status: os.stat_result | None) -> None:
    temporary = target.with_name(f".zengine-{secrets.token_hex(6)}.tmp")
    mode = 0o666 if status is None else 0o600
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if status is not None:
                _copy_metadata(target, temporary, status)
                os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_metadata(source: Path, copy: Path, status: os.stat_result) -> None:
    # Changing the owner clears the set-id bits, so the mode comes last.
    os.chown(copy, status.st_uid, status.st_gid)
    wanted = _attributes(source)
    inherited = _attributes(copy)
    for name in inherited.keys() - wanted.keys():
        os.removexattr(copy, name)
    for name, value in wanted.items() - inherited.items():
        os.setxattr(copy, name, value)
    copy.chmod(stat.S_IMODE(status.st_mode))


def _attributes(path: Path) -> dict[str, bytes]:
    try:
        names = os.listxattr(path)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {name: os.getxattr(path, name) for name in names}


def _overwrite(target: Path, data: bytes, status: os.stat_result) -> None:
    old = target.read_bytes()
    try:
        _fill(target, data)
    except OSError:
        # The old bytes still have their blocks, so this works even on a full disk.
        with suppress(OSError):
            _fill(target, old)
        raise
    finally:
        # Writing clears the set-id bits.
        if target.stat().st_mode != status.st_mode:
            with suppress(PermissionError):
                target.chmod(stat.S_IMODE(status.st_mode))


def _fill(target: Path, data: bytes) -> None:
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
