"""What a file's name says, and errors that name a file."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastvec.errors import FastvecError, FileError, MissingFileError, OptionError

StrPath = str | os.PathLike[str]

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)(?:[^/?#]*@)?([^?#]*)")
_PACKING = re.compile(r"(?i)(\.zip|\.tar|\.tgz)?(\.gz|\.bz2|\.xz|\.zst|\.lz4)?$")


def parse_location(path: StrPath) -> tuple[str, bool]:
    """The name to show, without a URL's password and query, and whether it is a URL."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"expected a path or a URL, not {type(path).__name__}")
    location = os.fsdecode(path)
    if "\0" in location:
        raise OptionError("a path cannot hold a NUL character; pass a file's name, not its contents")
    url = _URL.match(location)
    return (url[1] + url[2], True) if url else (location, False)


def is_standard(path: StrPath | None) -> bool:
    """Whether it is "-": standard input to a reader, and standard output to a writer."""
    return path is not None and parse_location(path)[0] == "-"


def local_path(path: StrPath) -> Path:
    """A place to write to, with `~` and links followed."""
    name, remote = parse_location(path)
    if remote:
        raise OptionError("fastvec saves only to local files, not to URLs; save locally, then upload the file")
    return Path(os.path.expanduser(name)).resolve()


def split_packing(path: StrPath) -> tuple[str, str, str]:
    """A name's stem, then the suffixes of its archive and of its compression, each of which may be ""."""
    stem, archive, compression, *_ = _PACKING.split(parse_location(path)[0], 1)
    archive, compression = (archive or "").lower(), (compression or "").lower()
    return (stem, ".tar", ".gz") if archive == ".tgz" else (stem, archive, compression)


def is_archive(path: StrPath) -> bool:
    return bool(split_packing(path)[1])


def suffix_of(path: StrPath) -> str:
    """The suffix that tells the format: ".csv" for "a.CSV.gz"."""
    return os.path.splitext(split_packing(path)[0])[1].lower()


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
