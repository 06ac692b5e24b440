"""The bytes of a local or remote file, decompressed, as a window that moves through them."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from fastvec._files import StrPath, explain_os_errors
from fastvec.errors import FastvecError, FileError, FormatError, OptionError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
BLOCK_BYTES = 1 << 23  # Also the longest row.
HEAD_BYTES = 1 << 16

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+://)(?:[^/?#]*@)?([^?#]*)")


class Source:
    """`data` is the window, which starts at byte `offset`; `at_end` says that nothing follows it."""

    def __init__(self, file: Any, name: str, *, path: str | None = None, remote: bool = False) -> None:
        self.name = name
        self.path = path  # Set only for an uncompressed regular file, and so is the size.
        self.size = os.fstat(file.fileno()).st_size if path else None
        self.offset = 0
        self.data = memoryview(b"")
        self.at_end = False
        self._file = file
        self._remote = remote
        self._buffer = np.empty(BLOCK_BYTES + 1, np.uint8).data
        self.fill(HEAD_BYTES)

    def consume(self, count: int) -> None:
        self.data = self.data[count:]
        self.offset += count

    def fill(self, wanted: int | None = None) -> None:
        """Read until the window holds `wanted` bytes, by default a block."""
        wanted = min(wanted or BLOCK_BYTES, BLOCK_BYTES)
        held = len(self.data)
        if self.at_end or held >= wanted:
            return
        self._buffer[:held] = self.data
        with _explain_stream_errors(self.name, self._remote):
            while held < wanted and not self.at_end:
                count = self._file.readinto(self._buffer[held:wanted])
                held += count
                self.at_end = not count
        self.data = self._buffer[:held]

    def end_last_line(self) -> None:
        """Supply the line feed that the last line may lack."""
        if self.at_end and self.data and self.data[-1] != ord("\n"):
            held = len(self.data)
            self._buffer[:held] = self.data
            self._buffer[held] = ord("\n")
            self.data = self._buffer[: held + 1]

    def blocks(self, count: int | None = None) -> Iterator[memoryview]:
        """Consume the next `count` bytes, or all the rest. Each block is valid until the next."""
        stop = None if count is None else self.offset + count
        while stop is None or self.offset < stop:
            if not self.data:
                self.fill()
            if not self.data:
                if stop is None:
                    return
                raise self.cut_short()
            block = self.data[: None if stop is None else stop - self.offset]
            self.consume(len(block))
            yield block

    def cut_short(self) -> FormatError:
        end = self.size or self.offset + len(self.data)
        return FormatError(f"{self.name}, byte {end}: the file is cut short; download or export it again")

    def transcoded(self, encoding: str) -> "Source":
        """The rest of this source, which is text in `encoding`, as UTF-8."""
        import codecs

        chunks = codecs.iterdecode(map(bytes, self.blocks()), encoding)
        return Source(_Chunks(chunk.encode() for chunk in chunks), self.name)


class _Chunks:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._current = io.BytesIO()

    def readinto(self, buffer: memoryview) -> int:
        if not (count := self._current.readinto(buffer)):
            self._current = io.BytesIO(next(self._chunks, b""))
        return count or self._current.readinto(buffer)


@contextmanager
def _explain_stream_errors(name: str, remote: bool) -> Iterator[None]:
    try:
        yield
    except (FastvecError, MemoryError):
        raise
    except UnicodeError as cause:
        raise FormatError(f"{name} is not in the encoding given ({cause}); pass the right encoding=") from cause
    except Exception as cause:  # Each decompressor and each transport has exceptions of its own.
        if getattr(cause, "errno", None):
            with explain_os_errors(f"read {name}"):
                raise
        if remote and not isinstance(cause, EOFError):
            reason = re.sub(r"(?<=://)[^/ ]*@|\?[^ ]*", "", " ".join(str(cause).split()))
            raise FileError(f"cannot read {name}: {reason}") from cause
        raise FormatError(
            f"{name} cannot be decompressed ({cause}); it is cut short, damaged, or not what its suffix says"
        ) from cause


def compression_of(name: str) -> str:
    """The suffix that says how a file is compressed, or ""."""
    suffix = os.path.splitext(name)[1].lower()
    return suffix if suffix in COMPRESSIONS else ""


@contextmanager
def open_source(path: StrPath, member: str | None = None) -> Iterator[Source]:
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"expected a path or a URL, not {type(path).__name__}")
    location = os.fsdecode(path)
    if "\0" in location:
        raise OptionError("a path cannot hold a NUL character; pass a file's name, not its contents")
    url = _URL.match(location)
    name = url[1] + url[2] if url else location  # A URL's password and query stay out of messages.
    compression = compression_of(name)
    if member is not None and compression != ".zip":
        raise OptionError(f"member= picks a file inside a .zip, which {name} is not")
    with ExitStack() as stack:
        with _explain_stream_errors(name, bool(url)):
            file = stack.enter_context(_open_url(location) if url else _open_local(location))
            if url and compression == ".zip":
                file = _download(file, stack)
        plain = not url and not compression and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        with _explain_stream_errors(name, False):
            if compression == ".zip":
                file, name = _open_member(file, name, member, stack)
            elif compression:
                from smart_open.compression import compression_wrapper

                file = stack.enter_context(compression_wrapper(file, "rb", compression))
        yield Source(file, name, path=file.name if plain else None, remote=bool(url) and compression != ".zip")


def _open_local(location: str) -> Any:
    return open(os.path.expanduser(location), "rb", buffering=0)


def _open_url(url: str) -> Any:
    import smart_open

    options = {"timeout": 60} if url.lower().startswith("http") else {}
    return smart_open.open(url, "rb", compression="disable", transport_params=options)


def _download(file: Any, stack: ExitStack) -> Any:
    """A zip is read from its end, and not every server can seek."""
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy, 1 << 20)
    return copy


def _open_member(file: Any, name: str, member: str | None, stack: ExitStack) -> tuple[Any, str]:
    import zipfile

    archive = stack.enter_context(zipfile.ZipFile(file))
    # Folders, and the hidden files that macOS adds, are not what the user packed.
    members = [entry for entry in archive.namelist() if entry.rpartition("/")[2][:1] not in ("", ".")]
    if not members:
        raise FormatError(f"{name} holds no files")
    listing = ", ".join(members[:20]) + (f" and {len(members) - 20} more" if len(members) > 20 else "")
    if member is None and len(members) > 1:
        raise FormatError(f"{name} holds several files ({listing}); choose one with member= or --member")
    if member is not None and member not in archive.namelist():
        raise FormatError(f"{name} holds no {member!r}; member= must be one of {listing}")
    member = member or members[0]
    return stack.enter_context(archive.open(member)), f"{name} ({member})"
