"""Writing files so that a failure never damages what was there."""

import errno
import glob
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastvec.errors import FastvecError, FileError, MissingFileError

StrPath = str | os.PathLike[str]


@contextmanager
def explain_os_errors(action: str) -> Iterator[None]:
    """Turn an `OSError` into a `FileError` that reads "cannot <action>: <cause>" and keeps its errno."""
    try:
        yield
    except FastvecError:
        raise
    except OSError as cause:
        kind = MissingFileError if isinstance(cause, FileNotFoundError) else FileError
        error = kind(f"cannot {action}: {cause.strerror or cause}")
        error.errno = cause.errno
        raise error from cause


def _scratch_ending(target: Path) -> str:
    # Short enough for any name, and with the target's suffix, by which compression is told.
    return f".{zlib.crc32(os.fsencode(target.name)):08x}.{target.name[-40:]}"


def remove_leftovers(path: StrPath) -> None:
    """Remove the temporary files of killed writers. The caller must know that no writer is alive."""
    target = Path(path).resolve()
    for leftover in target.parent.glob(".????????" + glob.escape(_scratch_ending(target))):
        leftover.unlink(missing_ok=True)


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, "it is a folder")
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "it is a device or a pipe, which saving would replace; give the path of a file")
    scratch = target.with_name(f".{os.urandom(4).hex()}{_scratch_ending(target)}")
    try:
        scratch.touch(exist_ok=False)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: StrPath) -> None:
    """Fail now if `atomic_write(path)` could not start, so that no long job is wasted."""
    with explain_os_errors(f"write {path}"), _scratch_beside(Path(path).resolve()):
        pass


@contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    with explain_os_errors(f"write {path}"), _scratch_beside(target) as scratch:
        yield scratch
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        os.replace(scratch, target)
