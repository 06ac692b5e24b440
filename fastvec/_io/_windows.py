"""Replacing a file that is in use, which POSIX allows and Windows does not. It does let such a file be renamed."""

import ctypes
import errno
import msvcrt
import os
import sys
import time
from contextlib import suppress
from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPDWORD, LPVOID
from pathlib import Path

assert sys.platform == "win32"  # Type checkers read no further on other systems.

_GENERIC_READ, _DELETE = 0x80000000, 0x10000
_SHARE_READ_WRITE_DELETE = 7
_OPEN_EXISTING = 3
_BACKUP_SEMANTICS = 0x02000000  # Opens a folder too, which Python then reports as one.
_SHARING_VIOLATION, _IN_USE = 32, "another program has it open"
_DACL, _MAX_SECURITY_BYTES = 4, 1 << 17
_NAPS_S = [0.01 * 2**attempt for attempt in range(9)]  # Five seconds in all.

_create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
_create_file.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
_create_file.restype = HANDLE
_security = ctypes.WinDLL("advapi32")
_security.GetFileSecurityW.argtypes = LPCWSTR, DWORD, LPVOID, DWORD, LPDWORD
_security.SetFileSecurityW.argtypes = LPCWSTR, DWORD, LPVOID


def open_shared(path: str, _flags: int = 0, access: int = _GENERIC_READ) -> int:
    """An opener for reading. Unlike Python's own, it lets others rename the file while it is open or mapped."""
    handle = _create_file(path, access, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, _BACKUP_SEMANTICS, None)
    if handle == HANDLE(-1).value:
        code = ctypes.get_last_error()
        number = ctypes.WinError(code).errno or errno.EINVAL
        reason = _IN_USE if code == _SHARING_VIOLATION else os.strerror(number)
        raise OSError(number, reason, path)
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def copy_access(source: Path, destination: Path) -> None:
    """Copy the list of who may use a file, if it exists and its file system has such lists."""
    try:  # A list that forbids replacing the source would also forbid removing the destination.
        check_replaceable(source)
    except PermissionError as error:
        if error.strerror != _IN_USE:
            raise
    descriptor = ctypes.create_string_buffer(_MAX_SECURITY_BYTES)
    if _security.GetFileSecurityW(str(source), _DACL, descriptor, len(descriptor), DWORD()):
        _security.SetFileSecurityW(str(destination), _DACL, descriptor)


def check_replaceable(target: Path) -> None:
    with suppress(FileNotFoundError):
        os.close(open_shared(str(target), access=_DELETE))
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")


def replace(scratch: Path, target: Path, aside: Path) -> None:
    """As `os.replace`. A target that is in use takes the name `aside`, until its last reader closes it."""
    for nap_s in _NAPS_S:  # Virus scanners, indexers and backups hold a file for a moment after it is closed.
        with suppress(PermissionError):
            return _replace_now(scratch, target, aside)
        time.sleep(nap_s)
    _replace_now(scratch, target, aside)


def _replace_now(scratch: Path, target: Path, aside: Path) -> None:
    check_replaceable(scratch)
    check_replaceable(target)
    try:
        return os.replace(scratch, target)
    except PermissionError:
        if not target.exists():
            raise
    os.rename(target, aside)
    try:
        os.rename(scratch, target)
    finally:
        if not target.exists():
            os.rename(aside, target)
        with suppress(OSError):  # The next save tries again.
            os.close(os.open(aside, os.O_RDONLY | os.O_TEMPORARY))
