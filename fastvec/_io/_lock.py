"""Locks that end with the process, however it ends.

Not by filelock: where it cannot lock, it leaves a marker file that outlives a killed run. It also imports slowly.
"""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastvec._io._names import StrPath, explain_os_errors, local_path
from fastvec.errors import OptionError

_open_locks: dict[object, int] = {}


def take_lock(descriptor: int, path: Path) -> bool | None:
    """Whether this descriptor now holds the file at `path`; None on a file system that has no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have unlinked the file since it was opened here.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError as error:
        return False if error.errno in (errno.EAGAIN, errno.EACCES, errno.ENOENT) else None


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Keep other runs off a checkpoint, where its file system can."""
    target, key = local_path(path), object()
    lock = target.with_name(f".{target.name[-200:]}.lock")
    with explain_os_errors(f"write {target}"):
        _open_locks[key] = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if take_lock(_open_locks[key], lock) is False:
            raise OptionError(f"another run is using the checkpoint {target}; wait for it, or give another path")
        try:
            yield
        finally:
            if key in _open_locks:
                with suppress(OSError):
                    lock.unlink()
    finally:
        if key in _open_locks:
            os.close(_open_locks.pop(key))


def _leave_locks_to_parent() -> None:
    """A lock lasts while any copy of its descriptor does, and a forked worker may outlive the run."""
    while _open_locks:
        os.close(_open_locks.popitem()[1])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_locks_to_parent)
