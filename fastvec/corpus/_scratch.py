"""Temporary files that have no name, so that nothing is left however the process ends."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastvec._files import StrPath
from fastvec.corpus._wordlist import WordList
from fastvec.errors import FileError


class ScratchFile:
    """Holds arrays. They are written by system calls: through a map, a full disk would be a crash."""

    def __init__(self, folder: StrPath | None) -> None:
        self._folder = folder
        self.size = 0
        with self._explained():
            self._file = tempfile.TemporaryFile(buffering=0, prefix="fastvec-", dir=folder)  # noqa: SIM115

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            error = FileError(
                f"cannot keep temporary files in {self._folder or tempfile.tempdir}: {cause.strerror or cause}; "
                "set temp_dir to a folder with free space"
            )
            error.errno = cause.errno
            raise error from cause

    def write(self, position: int, values: NDArray[Any]) -> None:
        rest = values.view(np.uint8).data
        with self._explained():
            self._file.seek(position)
            while rest:
                rest = rest[self._file.write(rest[: 1 << 24]) :]
        self.size = max(self.size, position + values.nbytes)

    def append(self, values: NDArray[Any]) -> None:
        self.write(self.size, values)

    def read(self, position: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
        values = np.empty(count, dtype)
        rest = values.view(np.uint8).data
        with self._explained():
            self._file.seek(position)
            while rest:
                if not (filled := self._file.readinto(rest[: 1 << 24])):
                    raise OSError("a file ended early")
                rest = rest[filled:]
        return values

    def append_words(self, words: WordList) -> None:
        for values in np.array([len(words), len(words.text)], np.int64), words.offsets, words.counts, words.text:
            self.append(values)

    def word_lists(self) -> Iterator[WordList]:
        """What `append_words` wrote, in order."""
        position = 0
        while position < self.size:
            count, text_bytes = self.read(position, 2, np.int64).tolist()
            text_start = position + 8 * (2 * count + 3)
            numbers = self.read(position + 16, 2 * count + 1, np.int64)
            yield WordList(self.read(text_start, text_bytes, np.uint8), numbers[: count + 1], numbers[count + 1 :])
            position = text_start + text_bytes

    def truncate(self, size: int) -> None:
        with self._explained():
            self.size = self._file.truncate(size)

    def map(self, dtype: DTypeLike) -> NDArray[Any]:
        """The contents, read-only. They stay valid after `close`."""
        with self._explained():
            data = mmap.mmap(self._file.fileno(), self.size, access=mmap.ACCESS_READ) if self.size else b""
        return np.frombuffer(data, dtype)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
