"""Exact top-k cosine search: when to build the 8-bit codes, and how to cut the work so that Ctrl-C is answered."""

import math
import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec import _kernels
from fastvec._kernels.search import MAX_DIM, PANEL, Codes, Search
from fastvec._parallel import usable_cpus
from fastvec.errors import FormatError, OutOfMemoryError

# A thread's work between two returns to Python, in matrix values. It is sized for the worst case, in which the
# codes rule out nothing and a row costs its dimensions, plus an overhead for its place in a heap.
_STEP_VALUES = 1 << 31
_ROW_OVERHEAD_VALUES = 400
_QUERIES_A_THREAD = 504
_HEAP_ENTRIES = 1 << 20
# Each further thread takes the caller about as long to start as reading this many codes.
_THREAD_START_VALUES = 1 << 20


def _useful_threads(values: int, threads: int | None) -> int:
    """With t threads a job takes values / t + t * start, which is least at t = sqrt(values / start)."""
    useful = math.isqrt(values // _THREAD_START_VALUES)
    return 1 if useful < 2 else min(useful, threads or usable_cpus())


def _steps(rows: int, dim: int, queries_a_thread: float) -> list[tuple[int, int]]:
    step = PANEL * math.ceil(_STEP_VALUES / (PANEL * queries_a_thread * (dim + _ROW_OVERHEAD_VALUES)))
    return [(start, min(rows, start + step)) for start in range(0, rows, step)]


class Engine:
    """Searches a matrix. Codes cost several plain scans to build, so the first lone query does without them."""

    def __init__(self, matrix: NDArray[np.float32]) -> None:
        self._matrix = matrix
        self._codes: Codes | None = None
        self._rows_scanned = 0
        # A lock for each process, since a fork would inherit one that is held for ever.
        self._building: dict[int, threading.Lock] = {}

    def prepare(self) -> None:
        self._build(len(self._matrix), None)

    def search(
        self,
        queries: NDArray[Any],
        k: int,
        rows: int | NDArray[np.int64],
        threads: int | None = None,
        backend: str = "native",
        multiply: bool = False,
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Search the first `rows`, or the rows with these sorted ids.

        With `multiply`, the three queries b, c and a are one question, scored by 3CosMul.
        """
        if not isinstance(rows, int):
            scores, ids = Engine(self._matrix[rows]).search(queries, k, len(rows), threads, backend, multiply)
            return scores, np.where(ids < 0, -1, rows[ids])

        k, questions, dim = min(k, rows), 1 if multiply else len(queries), self._matrix.shape[1]
        try:
            scores, ids = np.empty((questions, k), np.float32), np.empty((questions, k), np.int64)
        except MemoryError as cause:
            message = (
                f"{k:,} answers for each of {questions:,} queries do not fit in memory; lower k, or split the batch"
            )
            raise OutOfMemoryError(message) from cause
        if ids.size == 0:
            return scores, ids

        if backend == "native":
            kernel, codes = Search, self._codes_for(rows, questions, threads)
        else:
            kernel, codes = _kernels.load("search.search", backend).Search, None
        threads = _useful_threads(rows * dim * len(queries), threads)
        threads = min(threads, max(2, rows // k))  # Each may have its own heaps, which only a small k makes cheap.
        at_once = 3 if multiply else max(1, min(_QUERIES_A_THREAD * threads, _HEAP_ENTRIES // k))
        for first in range(0, questions, at_once):
            batch = slice(first, first + at_once)
            units = np.array(queries[batch], np.float64, order="C")
            search = kernel(self._matrix, codes, units, k, threads, multiply)
            for start, stop in _steps(rows, dim, len(units) / threads):
                if not search.scan(start, stop):
                    raise self.damaged()
            search.finish(scores[batch], ids[batch])
        return scores, ids

    def damaged(self) -> FormatError:
        return FormatError(
            "the vectors hold NaN or infinity: their file is damaged, or their matrix was changed while in use"
        )

    def _codes_for(self, rows: int, questions: int, threads: int | None) -> Codes | None:
        codes = self._codes
        if codes is not None and codes.rows >= rows:
            return codes
        self._rows_scanned += rows * questions
        if self._rows_scanned < 2 * rows:
            return None
        # Only the rows in use are coded; doubling bounds the cost of an `among` that keeps growing.
        return self._build(min(len(self._matrix), max(rows, 2 * codes.rows if codes else 0)), threads)

    def _build(self, rows: int, threads: int | None) -> Codes | None:
        dim = self._matrix.shape[1]
        if dim > MAX_DIM:
            return None
        with self._building.setdefault(os.getpid(), threading.Lock()):
            if self._codes is None or self._codes.rows < rows:
                codes, cost = Codes(self._matrix[:rows]), 16  # Coding a value costs about as much as 16 queries.
                threads = _useful_threads(rows * dim * cost, threads)
                for start, stop in _steps(rows, dim, cost / threads):
                    if not codes.encode(start, stop, threads):
                        raise self.damaged()
                self._codes = codes
            return self._codes
