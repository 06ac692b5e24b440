"""Writing files, packed as their suffixes say, so that a failure never damages what was there."""

import errno
import os
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from fastvec._checks import naming_missing
from fastvec._io._names import StrPath, explain_os_errors, is_standard, local_path, split_packing
from fastvec.errors import OptionError

if sys.platform == "win32":
    from fastvec._io import _windows

_ACL = "system.posix_acl_access"
_ABANDONED_S = 3600  # Without locks, a partial file that nothing has written to for so long counts as a killed save's.


@contextmanager
def write_file(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file whose contents replace `path` only if the block succeeds. "-" is standard output."""
    if is_standard(path):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = local_path(path)
    with explain_os_errors(f"write {path}"), _scratch_beside(target) as (scratch, raw):
        with ExitStack() as stack:
            file = stack.enter_context(open(raw.fileno(), "wb", closefd=False))
            yield _packed(file, os.path.basename(path), stack)
        try:
            os.fsync(raw.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):  # Those say that it has no fsync.
                raise
        if sys.platform == "win32":
            raw.close()
            _windows.replace(scratch, target, aside=_hidden_beside(target))
        else:
            os.replace(scratch, target)


def write_folder(path: StrPath, files: Mapping[str, Callable[[BinaryIO], object] | None]) -> None:
    """No file is replaced until all are written. Those that are None are then removed, and all others stay."""
    check_writable(path, folder=True)
    folder = local_path(path)
    with explain_os_errors(f"write the folder {path}"), ExitStack() as on_failure:
        if not folder.is_dir():
            folder.mkdir()
            on_failure.callback(folder.rmdir)
        with ExitStack() as stack:
            for name, fill in files.items():
                if fill is not None:
                    file = stack.enter_context(write_file(folder / name))
                    fill(file)
                    file.flush()
        on_failure.pop_all()
        for stale in (folder / name for name, fill in files.items() if fill is None):
            if stale.is_file() and not stale.parent.is_symlink():
                stale.unlink()
                with suppress(OSError):  # Its folder holds more.
                    stale.parent.rmdir()


def check_writable(path: StrPath, folder: bool = False) -> None:
    """Fail now if `write_file` or `write_folder` could not start, so that no long job is wasted."""
    if is_standard(path):
        if folder:
            raise OptionError("this format is a folder, which cannot go to standard output; give a path")
        return
    target = local_path(path)
    with explain_os_errors(f"write the folder {path}" if folder else f"write {path}"):
        if folder and target.exists():
            target /= "trial"
        with _scratch_beside(target):
            if sys.platform == "win32":
                _windows.check_replaceable(target)


def _hidden_beside(target: Path) -> Path:
    """A new name, of which all but the first nine characters follow from the target's."""
    return target.with_name(f".{os.urandom(4).hex()}.{zlib.crc32(os.fsencode(target.name)):08x}.{target.name[-40:]}")


@contextmanager
def _scratch_beside(target: Path) -> Iterator[tuple[Path, BinaryIO]]:
    """A new hidden file. It stays locked while it is written, so one that is not was left by a killed save."""
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "it is a device or a pipe, which saving would replace; give the path of a file")
    ending = _hidden_beside(target).name[9:]
    with suppress(OSError):
        for name in os.listdir(target.parent):
            if name[9:] == ending and name[0] == ".":
                _remove_if_abandoned(target.with_name(name))
    mode = 0o600 if target.exists() else 0o666
    while True:
        scratch = _hidden_beside(target)
        file = open(scratch, "xb", buffering=0, opener=partial(os.open, mode=mode))  # noqa: SIM115
        try:
            if _take_lock(file.fileno(), scratch) is not False:  # Another save may have just taken it for abandoned.
                _copy_access(target, scratch, file.fileno())
                yield scratch, file
                return
        finally:
            file.close()
            scratch.unlink(missing_ok=True)


def _copy_access(target: Path, scratch: Path, descriptor: int) -> None:
    """Give a new file the owner, group and permissions of the one that it will replace, as far as is allowed."""
    if sys.platform == "win32":
        return _windows.copy_access(target, scratch)
    with suppress(OSError):  # There is no such file yet, or its file system has no permissions.
        status = target.stat()
        mode = stat.S_IMODE(status.st_mode)
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(descriptor, owner, group)
        if os.fstat(descriptor).st_gid != status.st_gid:  # Another group gets no more than everyone had.
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        elif sys.platform == "linux":
            with suppress(OSError):  # Where there is an ACL, the group's bits are only its mask.
                os.setxattr(descriptor, _ACL, os.getxattr(target, _ACL))
        os.chmod(descriptor, mode)


def _take_lock(descriptor: int, path: Path) -> bool | None:
    """Whether this descriptor now holds the file at `path`; None without locks. filelock is too slow to import."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have unlinked the file since it was opened here.
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except OSError as error:
        return False if error.errno in (errno.EAGAIN, errno.EACCES, errno.ENOENT) else None


def _remove_if_abandoned(scratch: Path) -> None:
    with suppress(OSError):
        if sys.platform == "win32":  # There, a file that is being written cannot be removed.
            return scratch.unlink()
        with open(scratch, "rb+" if os.access(scratch, os.W_OK) else "rb") as file:
            is_abandoned = _take_lock(file.fileno(), scratch)
            if is_abandoned is None:
                is_abandoned = time.time() - scratch.stat().st_mtime > _ABANDONED_S
            if is_abandoned:
                scratch.unlink()


def _packed(file: Any, name: str, stack: ExitStack) -> Any:
    stem, archive, compression = split_packing(name)
    if compression == ".gz":
        import gzip

        # Named, because gzip records the name, which would otherwise be the temporary one.
        file = stack.enter_context(gzip.GzipFile(stem + archive, "wb", compresslevel=6, fileobj=file, mtime=0))
    elif compression:
        with naming_missing():
            from smart_open.compression import compression_wrapper

        file = stack.enter_context(compression_wrapper(file, "wb", compression))
    if archive == ".zip":
        import zipfile

        zipped = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
        return stack.enter_context(zipped.open(stem.lstrip("."), "w", force_zip64=True))
    return stack.enter_context(_tar_member(file, stem.lstrip("."))) if archive else file


@contextmanager
def _tar_member(file: Any, name: str) -> Iterator[Any]:
    """A tar states a member's size before its bytes."""
    import tarfile
    import tempfile

    with tempfile.TemporaryFile() as contents, tarfile.open(fileobj=file, mode="w|") as tarred:
        yield contents
        entry = tarfile.TarInfo(name)
        entry.size = contents.tell()
        contents.seek(0)
        tarred.addfile(entry, contents)
