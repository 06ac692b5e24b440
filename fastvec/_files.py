"""Writing files so that a failure never damages what was there."""

import os
import shutil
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


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    # The name ends as the target's does, since compression is told by suffix.
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name[-60:]}")
    try:
        if target.is_dir():
            raise IsADirectoryError(21, "it is a folder")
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
