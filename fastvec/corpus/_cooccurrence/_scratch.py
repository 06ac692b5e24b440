"""Moving arrays to and from disk without their pages counting as this process's memory."""

import mmap
import os
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastvec._files import StrPath
from fastvec.corpus._scratch import ScratchFile

_COPY_BYTES = 1 << 21


class ScratchArray(ScratchFile):
    """A scratch file of items of one type, which any number of threads may extend and read."""

    def __init__(self, dtype: DTypeLike, folder: StrPath | None) -> None:
        super().__init__(folder)
        self._item_bytes = np.dtype(dtype).itemsize
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def extend(self, items: NDArray[Any]) -> int:
        """Returns the index of the first."""
        with self._lock:
            start = self.size // self._item_bytes
            self.append(items.reshape(-1))
        return start

    def read_into(self, start: int, out: NDArray[Any]) -> None:
        rest, position = out.reshape(-1).view(np.uint8).data, start * self._item_bytes
        with self._explained():
            while rest:
                if not (filled := self._read_at(position, rest[: 1 << 24])):
                    raise OSError("a file ended early")
                rest, position = rest[filled:], position + filled

    def _read_at(self, position: int, out: memoryview) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(self._file.fileno(), [out], position)
        with self._lock:
            self._file.seek(position)
            return self._file.readinto(out)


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
