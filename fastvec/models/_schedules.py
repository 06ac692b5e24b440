"""How word2vec's work is shared out: among threads, deterministic shards or machines.

All three keep copies of rows, and merge them by the rule in _kernels/simd/merge.h.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from fastvec._kernels.merge import apply_changes, collect_changes, merge_rows
from fastvec._kernels.word2vec_plan import Weights
from fastvec._team import Team
from fastvec._threads import run_pieces
from fastvec.models._weights import Matrix, aligned_zeros

# train(weights, start, stop) trains on that range of this process's ids.
Train = Callable[[Weights, int, int], None]
Pause = Callable[[], bool]


class Schedule(Protocol):
    pieces: int

    def advance(self, train: Train, start: int, pause: Pause) -> int:
        """As `Trainer.advance`. After an epoch's last piece, the model's own matrices hold all that was learned."""

    def state(self) -> list[Matrix]:
        """The matrices that a checkpoint must hold, to be read or overwritten."""


def _copy(matrix: Matrix) -> Matrix:
    copy = aligned_zeros(*matrix.shape)
    copy[...] = matrix
    return copy


def _plain(inputs: Matrix, outputs: Matrix) -> Weights:
    return Weights(inputs, outputs, inputs[:0], outputs[:0])


def _rows_due(step: int, hottest: int) -> int:
    """The top H rows are merged after every step, 2H after every second, 4H after every fourth, and so on."""
    return hottest * (step & -step)


def _part(length: int, index: int, count: int) -> tuple[int, int]:
    return length * index // count, length * (index + 1) // count


class Hogwild:
    """Threads train one model without locks.

    What limits them is the cache lines of frequent rows bouncing between cores, so every other thread works on a
    twin of those rows. There are only two copies, however many threads: more would cost quality.
    """

    TWIN_ROWS = 16_384  # On Zen 4, skip-gram on two threads takes nearly twice as long without.
    HOTTEST = 2048
    PIECES_PER_MERGE = 4

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, twin: bool) -> None:
        self._model, self._length, self._threads = model, length, threads
        self.pieces = -(-length // piece_size)
        self._hot = [matrix[: self.TWIN_ROWS if twin and threads > 1 else 0] for matrix in model]
        self._twin, self._base = ([aligned_zeros(*hot.shape) for hot in self._hot] for _ in range(2))
        self._merging = threading.Lock()

    def advance(self, train: Train, start: int, pause: Pause) -> int:
        for hot, twin, base in zip(self._hot, self._twin, self._base, strict=True):
            twin[...] = base[...] = hot
        weights = _plain(*self._model), Weights(*self._model, *self._twin)

        def work(piece: int, worker: int) -> None:
            train(weights[worker % 2], *_part(self._length, piece, self.pieces))
            step, phase = divmod(piece + 1, self.PIECES_PER_MERGE)
            if phase == 0:
                self._merge(_rows_due(step, self.HOTTEST))

        reached = run_pieces(work, range(start, self.pieces), self._threads, pause)
        self._merge(self.TWIN_ROWS)
        return reached

    def _merge(self, rows: int) -> None:
        with self._merging:
            for hot, twin, base in zip(self._hot, self._twin, self._base, strict=True):
                merge_rows(base, [hot, twin], 0, min(rows, len(base)))

    def state(self) -> list[Matrix]:
        return self._model


class Shards:
    """A fixed number of whole copies take their steps together, so that threads cannot change the result."""

    HOTTEST_PER_SHARD = 1024
    MERGE_BLOCK = 2048

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, shards: int) -> None:
        self._model, self._length, self._threads, self._shards = model, length, threads, shards
        self.pieces = -(-length // (self._shards * piece_size))
        self._copies = [[_copy(matrix) for _ in range(self._shards)] for matrix in model]

    def advance(self, train: Train, start: int, pause: Pause) -> int:
        for step in range(start, self.pieces):
            if pause():
                return step
            run_pieces(partial(self._train_shard, train, step), range(self._shards), self._threads)
            rows = len(self._model[0])
            if step + 1 < self.pieces:
                rows = min(rows, _rows_due(step + 1, self.HOTTEST_PER_SHARD * self._shards))
            run_pieces(self._merge_block, range(-(-rows // self.MERGE_BLOCK)), self._threads)
        return self.pieces

    def _train_shard(self, train: Train, step: int, shard: int, _worker: int) -> None:
        weights = _plain(*(copies[shard] for copies in self._copies))
        train(weights, *_part(self._length, step * self._shards + shard, self.pieces * self._shards))

    def _merge_block(self, block: int, _worker: int) -> None:
        for base, copies in zip(self._model, self._copies, strict=True):
            merge_rows(base, copies, block * self.MERGE_BLOCK, min((block + 1) * self.MERGE_BLOCK, len(base)))

    def state(self) -> list[Matrix]:
        return [*self._model, *self._copies[0], *self._copies[1]]


class Ranks:
    """Each rank trains a whole copy on its share of the corpus, and all merge after each step."""

    MERGE_BLOCK = 2048  # Rows in one message: few enough to stay in cache.

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, team: Team, dim: int) -> None:
        self._model, self._length, self._threads, self._team = model, length, threads, team
        # More ranks must merge sooner, or their copies drift too far apart.
        step_size = max(1, piece_size * 8 // team.size if team.size <= 4 else piece_size // 2)
        self._hottest = 1024 if team.size <= 2 else 4096 if team.size <= 4 else 2048
        self.pieces = -(-max(team.gather(length)) // step_size)
        self._base = [_copy(matrix) for matrix in model]
        self._changes = np.empty((self.MERGE_BLOCK, dim + 1), np.float32)

    def advance(self, train: Train, start: int, pause: Pause) -> int:
        for base, matrix in zip(self._base, self._model, strict=True):
            base[...] = matrix
        step, stopping = start, False
        while not stopping:
            run_pieces(partial(self._train_part, train, step), range(self._threads), self._threads)
            step += 1
            stopping = step == self.pieces or pause()
            self._merge(len(self._model[0]) if stopping else _rows_due(step, self._hottest))
        return step

    def _train_part(self, train: Train, step: int, part: int, _worker: int) -> None:
        train(_plain(*self._model), *_part(self._length, step * self._threads + part, self.pieces * self._threads))

    def _merge(self, rows: int) -> None:
        for base, matrix in zip(self._base, self._model, strict=True):
            for first in range(0, min(rows, len(base)), self.MERGE_BLOCK):
                changes = self._changes[: min(rows, len(base)) - first]
                collect_changes(changes, base[first:], matrix[first:])
                self._team.sum(changes)
                apply_changes(changes, base[first:], matrix[first:])

    def state(self) -> list[Matrix]:
        return self._model
