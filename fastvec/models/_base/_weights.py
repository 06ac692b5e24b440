"""Allocating weights, and carrying earlier ones into a new vocabulary."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import aligned_matrix
from fastvec._parallel import run_pieces, usable_memory_bytes
from fastvec._text import Phrases
from fastvec.errors import OutOfMemoryError
from fastvec.models._base._options import TrainingOptions
from fastvec.models._base._trainer import Learned

Matrix = NDArray[np.float32]

BLOCK_ROWS = 1024  # Rows to handle at once, where a whole temporary matrix would raise the peak of memory.
_THREAD_ROWS = 2048
_LINE_FLOATS = 16


def padded(dim: int) -> int:
    """The floats in a row that is padded to whole cache lines."""
    return -(-dim // _LINE_FLOATS) * _LINE_FLOATS


def check_fits(size_bytes: int, rows: int, dim: int) -> None:
    """Refuse a model that the system would promise memory for and then kill."""
    if size_bytes > (total := usable_memory_bytes()):
        raise OutOfMemoryError(
            f"a model of {rows:,} rows and {dim:,} dimensions needs {size_bytes / 1e9:,.1f} GB of memory, but this "
            f"machine has {total / 1e9:,.1f} GB; lower dim or max_vocab, or raise min_count"
        )


def aligned_zeros(rows: int, width: int) -> Matrix:
    try:
        return aligned_matrix(rows, width)
    except MemoryError as cause:
        raise OutOfMemoryError(
            f"not enough memory for {rows:,} rows of {width:,} weights; lower dim or max_vocab, or raise min_count"
        ) from cause


def random_rows(rows: Matrix, seed: int, width: float, threads: int, skipped: int = 0) -> None:
    """Draw values between -width / 2 and width / 2: those of `default_rng(seed)` after the first `skipped`."""

    def draw(start: int, _worker: int) -> None:
        block = rows[start * _THREAD_ROWS : (start + 1) * _THREAD_ROWS]
        draws, odd = divmod(skipped + start * _THREAD_ROWS * rows.shape[1], 2)  # Each draw gives two floats.
        random = np.random.Generator(np.random.PCG64(seed).advance(draws))
        random.random(odd, np.float32)
        block[...] = (random.random(block.shape, np.float32) - 0.5) * np.float32(width)

    run_pieces(draw, range(-(-len(rows) // _THREAD_ROWS)), threads)


def unpadded(matrix: Matrix, dim: int, in_place: bool, threads: int) -> Matrix:
    """The first `dim` columns, contiguous. `in_place` spares a second matrix, and spoils the given one."""
    rows, width = matrix.shape
    if in_place and dim == width:
        return matrix
    result = matrix.reshape(-1)[: rows * dim].reshape(-1, dim) if in_place else np.empty((rows, dim), np.float32)
    read = [threading.Event() for _ in range(0, rows, _THREAD_ROWS)]

    def move(index: int, _worker: int) -> None:
        block = slice(index * _THREAD_ROWS, (index + 1) * _THREAD_ROWS)
        values = matrix[block, :dim].copy()
        read[index].set()
        for overwritten in read[index * dim // width : min(index, (index + 1) * dim // width + 1)]:
            overwritten.wait()
        result[block] = values

    run_pieces(move, range(len(read)), threads, on_failure=lambda: [event.set() for event in read], independent=True)
    return result


def known_words(options: TrainingOptions, previous: Learned | None) -> dict[str, int] | None:
    """The words that stay in the vocabulary whatever the corpus holds, with their counts so far."""
    if previous is not None and previous.counts is not None:
        return dict(zip(previous.words, previous.counts.tolist(), strict=True))
    source = previous if previous is not None else options.initial
    return None if source is None else dict.fromkeys(source.words, 0)


def known_phrases(options: TrainingOptions, previous: Learned | None) -> Phrases | None:
    """The phrases that are joined in place of learning any."""
    if previous is not None:
        return previous.phrases
    return options.initial._extras.phrases if options.phrases and options.initial is not None else None


def rows_of(words: Sequence[str], vocabulary: Sequence[str]) -> NDArray[np.int64]:
    """The row in `vocabulary` of each of `words`, all of which it holds."""
    row = {word: index for index, word in enumerate(vocabulary)}
    return np.fromiter(map(row.__getitem__, words), np.int64, len(words))


def all_finite(array: NDArray[Any]) -> bool:
    # The extremes carry any NaN, and need no temporary array.
    return array.size == 0 or bool(np.isfinite(array.min()) and np.isfinite(array.max()))
