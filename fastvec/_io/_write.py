"""Writing files, packed as their suffixes say, so that a failure never damages what was there."""

import errno
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from fastvec._io._names import StrPath, explain_os_errors, local_path, split_packing
from fastvec.errors import OptionError


@contextmanager
def write_file(path: StrPath) -> Iterator[BinaryIO]:
    """Yield a file whose contents replace `path` only if the block succeeds."""
    target = local_path(path)
    with explain_os_errors(f"write {path}"), _scratch_beside(target) as scratch:
        with ExitStack() as stack:
            yield _packed(stack.enter_context(open(scratch, "wb")), os.path.basename(path), stack)
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        os.replace(scratch, target)


def write_folder(path: StrPath, files: Mapping[str, Callable[[BinaryIO], object]]) -> None:
    """No file is replaced until all are written. Other files in the folder stay."""
    folder = local_path(path)
    with explain_os_errors(f"write the folder {path}"), ExitStack() as on_failure:
        if not folder.is_dir():
            folder.mkdir()
            on_failure.callback(folder.rmdir)
        with ExitStack() as stack:
            for name, fill in files.items():
                fill(file := stack.enter_context(write_file(folder / name)))
                file.flush()
        on_failure.pop_all()


def check_writable(path: StrPath) -> None:
    """Fail now if `write_file(path)` could not start, so that no long job is wasted."""
    with explain_os_errors(f"write {path}"), _scratch_beside(local_path(path)):
        pass


@contextmanager
def locked(path: StrPath) -> Iterator[None]:
    """Keep other runs off a checkpoint, by a lock that ends with the process, and clear up after killed ones.

    Not by filelock: where it cannot lock, it leaves a marker file that outlives a killed run. It also imports slowly.
    """
    target = local_path(path)
    lock = target.with_name(f".{target.name}.lock")
    with explain_os_errors(f"write {target}"):
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that ended meanwhile has unlinked the file that this one opened.
            held = os.path.samestat(os.fstat(descriptor), lock.stat())
        except (BlockingIOError, PermissionError, FileNotFoundError):
            held = False
        if not held:
            raise OptionError(f"another run is using the checkpoint {target}; wait for it, or give another path")
        for leftover in target.parent.glob(f".????????{_scratch_mark(target)}*"):
            leftover.unlink(missing_ok=True)
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()
    finally:
        os.close(descriptor)


def _scratch_mark(target: Path) -> str:
    return f".{zlib.crc32(os.fsencode(target.name)):08x}."


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "it is a device or a pipe, which saving would replace; give the path of a file")
    scratch = target.with_name(f".{os.urandom(4).hex()}{_scratch_mark(target)}{target.name[-40:]}")
    try:
        scratch.touch(exist_ok=False)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _packed(file: Any, name: str, stack: ExitStack) -> Any:
    stem, archive, compression = split_packing(name)
    if compression == ".gz":
        import gzip

        # Named, because gzip records the name, which would otherwise be the temporary one.
        file = stack.enter_context(gzip.GzipFile(stem + archive, "wb", compresslevel=6, fileobj=file, mtime=0))
    elif compression:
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
