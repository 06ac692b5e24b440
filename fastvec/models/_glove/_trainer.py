"""GloVe's epochs: the tiles, diagonal by diagonal.

Piece d * blocks + i is the tile of word block i and context block i + d. The tiles of a diagonal share no row, and
a tile waits for the two on the diagonal before that share its rows. So every row sees its updates in one order,
however many threads or ranks there are.
"""

import dataclasses
import math
import threading
from collections.abc import Callable
from typing import Any

from fastvec import _kernels
from fastvec._io import Arrays
from fastvec._parallel import Team, run_pieces
from fastvec.corpus import Grid
from fastvec.models._base import Learned, Report
from fastvec.models._glove._options import GloVeOptions
from fastvec.models._glove._ring import Ring
from fastvec.models._glove._tiles import Tiles
from fastvec.models._glove._weights import Weights


class GloVeTrainer:
    """`vocabulary` is what will be learned, less its arrays."""

    unit = " records"
    loss_limit = 1e6  # Zero weights would do better on the largest count that a float64 holds.

    def __init__(
        self,
        vocabulary: Learned,
        fingerprint: str,
        tiles: Tiles,
        options: GloVeOptions,
        previous: Learned | None,
        team: Team,
    ) -> None:
        self._vocabulary, self._fingerprint, self._tiles = vocabulary, fingerprint, tiles
        self._options, self._team = options, team
        self._kernel = _kernels.load("training.glove", options.backend)
        grid = Grid(len(vocabulary.words))
        self._blocks, self.pieces = grid.blocks, grid.blocks**2
        self.words_per_epoch = sum(team.gather(tiles.total))
        mean_log_count = sum(team.gather(tiles.log_sum)) / self.words_per_epoch
        self._weights = Weights(vocabulary.words, grid, options, previous, mean_log_count)
        self._ring = Ring(self._weights, grid, team)
        # Multiples of this add up exactly, so an epoch's loss does not depend on which tile ends first.
        self._loss_step = 2.0 ** (self.words_per_epoch.bit_length() - 45)

    def advance(self, epoch: int, start: int, pause: Callable[[], bool], report: Report) -> int:
        if self._team.size == 1:
            return self._train_tiles(range(start, self.pieces), pause, report)
        for diagonal in range(start // self._blocks, self._blocks):
            first, own = diagonal * self._blocks, self._ring.own
            self._train_tiles(range(max(first + own.start, start), first + own.stop), lambda: False, report)
            self._ring.turn(diagonal)
            if pause():
                return first + self._blocks
        return self.pieces

    def identity(self) -> dict[str, Any]:
        return {"corpus": self._fingerprint, "the number of ranks": self._team.size}

    def state(self) -> Arrays:
        self._ring.agree()
        return self._weights.arrays()

    def learned(self, final: bool) -> Learned:
        self._ring.agree()
        if final:
            self._tiles.close()
        return dataclasses.replace(self._vocabulary, arrays=self._weights.by_word(in_place=final))

    def _train_tiles(self, pieces: range, pause: Callable[[], bool], report: Report) -> int:
        changed = threading.Condition()
        upcoming, running, failed = iter(pieces), set[int](), False

        def is_free(piece: int) -> bool:
            if piece < self._blocks:
                return True
            above = piece - self._blocks
            beside = above - above % self._blocks + (above + 1) % self._blocks
            return failed or running.isdisjoint((above, beside))

        def work(_: int, worker: int) -> None:
            nonlocal failed
            try:
                # The piece is taken in here, so that no Ctrl-C can leave others waiting for one that never runs.
                with changed:
                    running.add(piece := next(upcoming))
                    changed.wait_for(lambda: is_free(piece))
                if not failed:
                    self._train_tile(piece, worker, report)
                with changed:
                    running.remove(piece)
                    changed.notify_all()
            except BaseException:
                with changed:
                    failed = True
                    changed.notify_all()
                raise

        return run_pieces(work, pieces, min(self._tiles.threads, self._blocks), pause)

    def _train_tile(self, piece: int, worker: int, report: Report) -> None:
        diagonal, block = divmod(piece, self._blocks)
        weights, options = self._weights, self._options
        count, loss = 0, 0.0
        for records in self._tiles.read(block, (block + diagonal) % self._blocks, worker):
            loss += self._kernel.train(weights.rows, weights.biases, records, options.dim, options.learning_rate)
            count += len(records)
        report(count, count, loss - math.remainder(loss, self._loss_step) if math.isfinite(loss) else loss)
