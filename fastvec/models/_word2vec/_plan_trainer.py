"""What all runs of word2vec's kernel share, whoever made their tables and weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fastvec import _kernels
from fastvec._io import Arrays
from fastvec._kernels.training import Plan, Weights
from fastvec._parallel import Team
from fastvec.models._base import Matrix, Report, padded
from fastvec.models._word2vec._options import Word2VecOptions
from fastvec.models._word2vec._schedules import Hogwild, Ranks, Schedule, Shards

# Checkpoints count in pieces, so a change to their size needs a new checkpoint version.
_PIECE_IDS = 32_768
_PIECE_PRODUCTS = 4e8  # Multiply-adds of one piece's scores: some tens of milliseconds.


class PlanTrainer(ABC):
    """A subclass sets the plan and the two matrices, and then calls `_make_schedule`."""

    unit = " words"
    words_per_epoch: int
    _plan: Plan
    _inputs: Matrix
    _outputs: Matrix

    def __init__(self, options: Word2VecOptions, team: Team) -> None:
        self._options, self._team = options, team
        self._train_piece = _kernels.load("training.word2vec", options.backend).train_piece

    @abstractmethod
    def _rate(self, epoch: int, position: int) -> float:
        """The learning rate at a position among the ids."""

    def _key(self, epoch: int) -> int:
        return int(np.random.SeedSequence([self._options.seed, epoch, self._team.rank]).generate_state(1, np.uint64)[0])

    def _make_schedule(self) -> None:
        options, plan, is_softmax = self._options, self._plan, self._options.loss == "softmax"
        outputs = len(self._outputs) if is_softmax else plan.most_outputs
        context = plan.left + plan.right
        products = padded(plan.dim) * (context + outputs if plan.cbow else context * outputs)
        products *= 8 if options.backend == "numba" else 1
        # Short runs need short pieces, so that copies are merged some hundreds of times.
        longest = max(self._team.gather(len(plan.ids)))
        piece_size = max(1, int(min(_PIECE_IDS, _PIECE_PRODUCTS / products, max(256, longest / 128))))
        sharing = [self._inputs, self._outputs], len(plan.ids), piece_size, options.thread_count
        self._schedule: Schedule
        if self._team.size > 1:
            self._schedule = Ranks(*sharing, self._team, plan.dim)
        elif options.deterministic:
            self._schedule = Shards(*sharing, options.shards)
        else:
            self._schedule = Hogwild(*sharing, twin=options.backend == "native" and not is_softmax)
        self.pieces = self._schedule.pieces
        self.loss_limit = 2 * (
            math.log(outputs) if is_softmax else outputs * math.log(2)
        )  # Twice that of zero weights.

    def advance(self, epoch: int, start: int, pause: Callable[[], bool], report: Report) -> int:
        key = self._key(epoch)

        def train(weights: Weights, first: int, last: int) -> None:
            rates = self._rate(epoch, first), self._rate(epoch, last)
            report(*self._train_piece(self._plan, weights, first, last, key, *rates))

        return self._schedule.advance(train, start, pause)

    def state(self) -> Arrays:
        return {f"matrix{index}": matrix for index, matrix in enumerate(self._schedule.state())}
