"""GloVe's records, dealt into the tiles of the grid: in memory as far as it reaches, and on disk beyond."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastvec._io import progress_bar
from fastvec._kernels.training import deal, split_strips
from fastvec._parallel import run_pieces
from fastvec.corpus import ENTRY, Grid, Rows, ScratchFile, SparseRows, split
from fastvec.models._glove._options import GloVeOptions

# `glove_record` in _kernels/training/glove.h: four 32-bit fields.
Records = NDArray[np.uint32]
_RECORD_BYTES = 16

# A tile is shuffled within strips of this many word rows, which stay in the first-level cache. Like the size of a
# batch, which cuts the strips of the longest rows short, it decides the order of the updates.
STRIP_ROWS = 16
_BATCH_ROWS_OF_FULL_LENGTH, _MIN_BATCH_RECORDS = 4, 1 << 18


@dataclass
class _Batch:
    """Strips of one block that are dealt together. Its records for context block j are `bounds[j : j + 2]`."""

    rows: Rows
    strips: NDArray[np.int64]
    size: int
    bounds: NDArray[np.int64] | None = None
    held: Records | None = None
    log_sum: int = 0


class Tiles:
    """The tiles in some blocks of rows. `threads` is how many workers the memory allows to read at once."""

    def __init__(
        self, matrix: SparseRows, grid: Grid, blocks: range, options: GloVeOptions, shown: bool | None
    ) -> None:
        capacity = max(_BATCH_ROWS_OF_FULL_LENGTH * grid.words, _MIN_BATCH_RECORDS)
        self._batches = {block: _plan(matrix, grid, block, capacity) for block in blocks}
        batches = [batch for planned in self._batches.values() for batch in planned]
        self.total = sum(batch.size for batch in batches)
        _hold(batches, options.memory_bytes // 2)
        self._scratch = ScratchFile(options.temp_dir)
        try:
            with progress_bar(shown, "shuffling", self.total, " records") as self._bar:
                self._deal(batches, matrix, grid, options)
        except BaseException:
            self.close()
            raise
        self.log_sum = sum(batch.log_sum for batch in batches)
        spilled = [batch.bounds for batch in batches if batch.held is None and batch.bounds is not None]
        longest = max((int(np.diff(bounds).max()) for bounds in spilled), default=1)
        self.threads = min(options.thread_count, max(options.memory_bytes // 4 // (longest * _RECORD_BYTES), 1))
        self._buffers = [np.empty((longest, 4), np.uint32) for _ in range(min(self.threads, grid.blocks))]

    def read(self, word_block: int, context_block: int, worker: int) -> Iterator[Records]:
        """The tile's records in training order, in parts that last until the next is asked for."""
        for batch in self._batches[word_block]:
            assert batch.bounds is not None
            start, stop = batch.bounds[context_block : context_block + 2].tolist()
            if start == stop:
                continue
            if batch.held is not None:
                yield batch.held[start:stop]
            else:
                yield self._scratch.read_into(start * _RECORD_BYTES, self._buffers[worker][: stop - start])

    def close(self) -> None:
        self._batches, self._buffers = {}, []
        self._scratch.close()

    def _deal(self, batches: list[_Batch], matrix: SparseRows, grid: Grid, options: GloVeOptions) -> None:
        largest = max((batch.size for batch in batches), default=1)
        affordable = options.memory_bytes // 4 // (largest * (ENTRY.itemsize + _RECORD_BYTES))
        threads = max(min(options.thread_count, affordable, len(batches)), 1)
        workers = [(np.empty(largest, ENTRY), np.empty((largest, 4), np.uint32)) for _ in range(threads)]
        layout = grid.blocks, grid.block_rows, float(matrix.unit), options.x_max, options.alpha, options.seed

        def work(piece: int, worker: int) -> None:
            batch, (entries, buffer) = batches[piece], workers[worker]
            out = buffer[: batch.size] if batch.held is None else batch.held
            lengths, first_slot = matrix.lengths[batch.rows], int(grid.slots(batch.rows[:1])[0])
            entries = matrix.read(batch.rows, entries)
            batch.bounds, batch.log_sum = deal(entries, lengths, batch.strips, first_slot, *layout, out)
            if batch.held is None:
                batch.bounds += self._scratch.append(out) // _RECORD_BYTES
            self._bar.update(batch.size)

        run_pieces(work, range(len(batches)), threads)


def _plan(matrix: SparseRows, grid: Grid, block: int, capacity: int) -> list[_Batch]:
    rows = grid.rows(range(block, block + 1))
    rows = rows[rows < matrix.size]
    lengths = matrix.lengths[rows]
    strips = split_strips(lengths, STRIP_ROWS, capacity)
    sizes = np.diff(np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])[strips])
    batches = []
    for piece in split(sizes, capacity):
        bounds = strips[piece.start : piece.stop + 1]
        if size := int(sizes[piece].sum()):
            batches.append(_Batch(rows[bounds[0] : bounds[-1]], bounds - bounds[0], size))
    return batches


def _hold(batches: list[_Batch], memory_bytes: int) -> None:
    """Give the batches that fit their places in one array."""
    ends = np.cumsum([batch.size for batch in batches], dtype=np.int64)
    ends = ends[ends * _RECORD_BYTES <= memory_bytes]
    records = np.empty((ends.max(initial=0), 4), np.uint32)
    for batch, end in zip(batches, ends.tolist(), strict=False):
        batch.held = records[end - batch.size : end]
