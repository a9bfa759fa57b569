"""The calls into Windows that Python does not wrap. It can be imported only there."""

import ctypes
import os
import sys
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = c_void_p
_kernel.CreateJobObjectW.restype = c_void_p
_kernel.GetCurrentProcess.restype = c_void_p

_INVALID_HANDLE = c_void_p(-1).value
_READ_ATTRIBUTES = 0x80
_SHARE_ALL = 7
_OPEN_EXISTING = 3
_FOLDERS_AND_LINKS_THEMSELVES = 0x02000000 | 0x00200000
_FILE_BASIC_INFO = 0
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_TARGET_IS_GONE = (2, 1176, 1177)
_JOB_PROCESS_IDS = 3
_JOB_EXTENDED_LIMITS = 9
_KILL_ON_JOB_CLOSE = 0x2000
_MOST_PROCESSES = 4096


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set", c_size_t * 2),
        ("active_processes", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io_counters", c_uint64 * 6), ("memory", c_size_t * 4))


class _ProcessIds(ctypes.Structure):
    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _MOST_PROCESSES))


def replace_file(source: str, target: str) -> None:
    """Rename `source` to `target`, which keeps its access list, attributes and named streams."""
    if not _kernel.ReplaceFileW(target, source, None, 0, None, None):
        if (code := ctypes.get_last_error()) not in _TARGET_IS_GONE:
            raise ctypes.WinError(code)
        os.replace(source, target)  # noqa: PTH105


def change_time_ns(path: str) -> int | None:
    """None if the file cannot be opened, or its file system keeps no such time."""
    handle = _kernel.CreateFileW(
        path,
        _READ_ATTRIBUTES,
        _SHARE_ALL,
        None,
        _OPEN_EXISTING,
        _FOLDERS_AND_LINKS_THEMSELVES,
        None,
    )
    if handle == _INVALID_HANDLE:
        return None
    # The times of creation, access, writing and change, and then the attributes.
    info = (c_int64 * 5)()
    _kernel.GetFileInformationByHandleEx(
        c_void_p(handle), _FILE_BASIC_INFO, info, ctypes.sizeof(info)
    )
    _kernel.CloseHandle(c_void_p(handle))
    return (info[3] - _TICKS_BEFORE_1970) * 100 if info[3] else None


def enter_job() -> int:
    """Put this process, and so all that it starts, in a Job Object that ends when it does."""
    job: int = _kernel.CreateJobObjectW(None, None)
    limits = _ExtendedLimits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
    if not (
        job
        and _kernel.SetInformationJobObject(
            c_void_p(job), _JOB_EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        and _kernel.AssignProcessToJobObject(c_void_p(job), c_void_p(_kernel.GetCurrentProcess()))
    ):
        raise ctypes.WinError(ctypes.get_last_error())
    return job


def job_members(job: int) -> set[int]:
    found = _ProcessIds()
    _kernel.QueryInformationJobObject(
        c_void_p(job), _JOB_PROCESS_IDS, ctypes.byref(found), ctypes.sizeof(found), None
    )
    return set(found.ids[: found.listed])
