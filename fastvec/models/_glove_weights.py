"""GloVe's weights and AdaGrad sums, laid out for the kernel."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastvec._store import Arrays
from fastvec.corpus._cooccurrence._grid import Grid
from fastvec.models._glove_options import GloVeOptions
from fastvec.models._trainer import Learned
from fastvec.models._weights import Matrix, aligned_zeros, check_fits, padded, rows_of

SIDES = ("word", "context")

# AdaGrad divides a step by the root of this, which leaves it far below a weight's last bit.
_FROZEN_SUM = 1e36


def shapes(words: int, dim: int) -> dict[str, tuple[int, ...]]:
    """The arrays of a learned model, in the order of its vocabulary."""
    parts = {"weights": (words, dim), "sums": (words, dim), "biases": (words,), "bias_sums": (words,)}
    return {f"{side}_{part}": shape for side in SIDES for part, shape in parts.items()}


class Weights:
    """`rows` is [side][slot][weights | sums][padded dim], and `biases` is [side][slot][bias | sum].

    So a block's rows are contiguous, and each row's sums follow its weights.
    """

    def __init__(self, words: Sequence[str], grid: Grid, options: GloVeOptions, previous: Learned | None) -> None:
        self._grid, self._dim = grid, options.dim
        self._slots = grid.slots(np.arange(grid.words))
        slots, width = grid.blocks * grid.block_rows, padded(options.dim)
        check_fits(slots * width * 16, grid.words, options.dim)
        self.rows = aligned_zeros(4 * slots, width).reshape(2, slots, 2, width)
        self.biases = np.ones((2, slots, 2), np.float32)
        self._randomize(options.seed)
        self._frozen: tuple[NDArray[np.int64], Matrix] | None = None
        if previous is not None:
            known = self._slots[rows_of(previous.words, words)]
            for name, array in self.arrays().items():
                array[known] = previous.arrays[name]
        elif options.initial is not None:
            given = rows_of(options.initial.words, words)
            # A word's vector is the sum of its two rows.
            self.rows[:, self._slots[given], 0, : self._dim] = options.initial.matrix / 2
            if options.freeze:
                self.rows[:, self._slots[given], 1] = _FROZEN_SUM
                self._frozen = given, options.initial.matrix

    def arrays(self) -> Arrays:
        """Views of the parts, by slot."""
        views: Arrays = {}
        for side, rows, biases in zip(SIDES, self.rows, self.biases, strict=True):
            views[f"{side}_weights"], views[f"{side}_sums"] = rows[:, 0, : self._dim], rows[:, 1, : self._dim]
            views[f"{side}_biases"], views[f"{side}_bias_sums"] = biases[:, 0], biases[:, 1]
        return views

    def block(self, side: int, block: int) -> tuple[Matrix, Matrix]:
        span = self._grid.span(block)
        return self.rows[side, span], self.biases[side, span]

    def by_word(self, in_place: bool) -> Arrays:
        """The parts in the order of the vocabulary. `in_place` spares a copy, and ends training."""
        arrays = self.arrays()
        for name, array in arrays.items():
            if in_place:
                array[: len(self._slots)] = array[self._slots]
            arrays[name] = array[: len(self._slots)] if in_place else array[self._slots]
        if self._frozen is not None:
            rows, vectors = self._frozen
            arrays["word_weights"][rows] = vectors / 2
            arrays["context_weights"][rows] = vectors - vectors / 2
            arrays["word_sums"][rows] = arrays["context_sums"][rows] = 1  # A later `update` may move them.
        return arrays

    def _randomize(self, seed: int) -> None:
        """Weights and biases start uniform in +-0.5 / dim, and sums at 1."""
        generator = np.random.default_rng(seed)
        for side in range(2):
            for block in range(self._grid.blocks):
                rows, biases = self.block(side, block)
                values = (generator.random((len(rows), self._dim + 1), np.float32) - 0.5) / self._dim
                rows[:, 0, : self._dim], rows[:, 1], biases[:, 0] = values[:, :-1], 1, values[:, -1]
