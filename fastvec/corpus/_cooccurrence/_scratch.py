"""Moving arrays to and from disk without their pages counting as this process's memory."""

import mmap
import os
import tempfile
import threading
import weakref
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastvec._files import StrPath, explain_os_errors

_COPY_BYTES = 1 << 21


class Scratch:
    """An array that grows on disk, for any number of threads. Its file has no name, so nothing can leave it behind."""

    def __init__(self, dtype: DTypeLike, folder: StrPath | None) -> None:
        self._dtype, self._folder = np.dtype(dtype), folder
        self._lock = threading.Lock()
        self._length = 0
        with self._explaining():
            self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    def append(self, items: NDArray[Any]) -> int:
        """Returns where they start."""
        data = items.reshape(-1).view(np.uint8).data
        with self._lock, self._explaining():
            start = self._length
            self._length += len(data) // self._dtype.itemsize
            self._file.seek(start * self._dtype.itemsize)
            while data:
                data = data[self._file.write(data) :]
        return start

    def read(self, start: int, out: NDArray[Any]) -> None:
        data, offset = out.reshape(-1).view(np.uint8).data, start * self._dtype.itemsize
        while data:
            size = self._read_at(offset, data)
            if size == 0:
                with self._explaining():
                    raise OSError("one was cut short")
            data, offset = data[size:], offset + size

    def mapped(self) -> NDArray[Any]:
        return np.memmap(self._file, self._dtype, "r")

    def _read_at(self, offset: int, data: memoryview) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self._file.fileno(), [data], offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.readinto(data)

    def _explaining(self) -> AbstractContextManager[None]:
        folder = self._folder or tempfile.gettempdir()
        return explain_os_errors(f"keep temporary files in {folder} (temp_dir chooses another folder)")


def copy_mapped(source: NDArray[Any], out: NDArray[Any]) -> None:
    """Copy from an array that maps a file, handing its pages back as they are passed."""
    owner: Any = source
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    step = _COPY_BYTES // source.itemsize
    for start in range(0, len(source), step):
        out[start : start + step] = source[start : start + step]
        if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)
