"""How word2vec's work is shared out: among threads, deterministic shards or machines.

All three keep copies of rows, and merge them by the rule in _kernels/training/merge.h.
"""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from fastvec._kernels.training import Weights, apply_changes, collect_changes, merge_rows
from fastvec._parallel import Team, run_pieces
from fastvec.models._base import Matrix, aligned_zeros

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


def _pace(copies: int, piece_size: int) -> tuple[int, int]:
    """The ids that a whole copy trains on in a step, and the rows merged after each. More copies drift apart sooner."""
    paces = {2: (4, 1024), 4: (1, 2048), 8: (0.5, 1024), math.inf: (0.5, 2048)}
    pieces, hottest = next(pace for most, pace in paces.items() if copies <= most)
    return max(1, int(pieces * piece_size)), hottest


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
    TWIN_VALUES = 1 << 21  # Wide rows get fewer twins, which bounds the memory at 32 MiB.
    HOTTEST = 2048
    PIECES_PER_MERGE = 4

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, twin: bool) -> None:
        self._model, self._length, self._threads = model, length, threads
        self.pieces = -(-length // piece_size)
        rows = min(self.TWIN_ROWS, self.TWIN_VALUES // model[0].shape[1]) if twin and threads > 1 else 0
        self._hot = [matrix[:rows] for matrix in model]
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
    """A fixed number of whole copies take their steps together, so that threads cannot change the result.

    A step lasts only milliseconds, so the threads stay for the whole of `advance`, each with its own shards in cache.
    """

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, shards: int) -> None:
        self._model, self._length, self._threads, self._shards = model, length, min(threads, shards), shards
        step_size, self._hottest = _pace(shards, piece_size)
        self.pieces = -(-length // (shards * step_size))
        self._copies = [[_copy(matrix) for _ in range(shards)] for matrix in model]

    def advance(self, train: Train, start: int, pause: Pause) -> int:
        step, stopping = start, False

        def next_step() -> None:
            nonlocal step, stopping
            step += 1
            stopping = step == self.pieces or pause()

        trained, merged = threading.Barrier(self._threads), threading.Barrier(self._threads, next_step)

        def work(part: int, _worker: int) -> None:
            with suppress(threading.BrokenBarrierError):
                while not stopping:
                    for shard in range(part, self._shards, self._threads):
                        span = _part(self._length, step * self._shards + shard, self.pieces * self._shards)
                        train(_plain(*(copies[shard] for copies in self._copies)), *span)
                    trained.wait()
                    self._merge(step + 1, part)
                    merged.wait()

        def release() -> None:
            trained.abort()
            merged.abort()

        run_pieces(work, range(self._threads), self._threads, on_failure=release)
        return step

    def _merge(self, steps: int, part: int) -> None:
        for base, copies in zip(self._model, self._copies, strict=True):
            due = len(base) if steps == self.pieces else _rows_due(steps, self._hottest)
            merge_rows(base, copies, *_part(min(due, len(base)), part, self._threads))

    def state(self) -> list[Matrix]:
        return [*self._model, *self._copies[0], *self._copies[1]]


class Ranks:
    """Each rank trains a whole copy on its share of the corpus, and all merge after each step."""

    MERGE_BLOCK = 2048  # Rows in one message: few enough to stay in cache.

    def __init__(self, model: list[Matrix], length: int, piece_size: int, threads: int, team: Team, dim: int) -> None:
        self._model, self._length, self._threads, self._team = model, length, threads, team
        step_size, self._hottest = _pace(team.size, piece_size)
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
