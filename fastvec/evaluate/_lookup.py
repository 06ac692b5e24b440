"""Finding a set's words among the vectors, as published figures do."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import check_flag, check_int
from fastvec.errors import OptionError
from fastvec.vectors import Vectors, check_vectors, unit_rows

TOP = 300_000


class Lookup:
    """The first `top` words. Of those that differ only in case, the first, the most frequent, stands for all."""

    def __init__(self, vectors: Vectors, top: int | None, fold_case: bool) -> None:
        check_vectors(vectors)
        self.vectors = vectors
        self.size = len(vectors) if top is None else min(check_int("top", top, 1), len(vectors))
        self._fold = str.casefold if check_flag("fold_case", fold_case) else str
        self._keys = list(map(self._fold, vectors.words[: self.size]))
        self._rows = dict(zip(reversed(self._keys), reversed(range(self.size)), strict=True))

    def rows(self, items: Sequence[Sequence[str]]) -> NDArray[np.int64]:
        """The rows of each item's words, or -1. A phrase is also tried with underscores."""
        keys = {word: self._fold(word) for word in set(chain.from_iterable(items))}
        found = {word: self._rows.get(key, self._rows.get(key.replace(" ", "_"), -1)) for word, key in keys.items()}
        return np.fromiter(map(found.__getitem__, chain.from_iterable(items)), np.int64).reshape(len(items), -1)

    def standard_rows(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each row, the one that stands for it; -1 stays."""
        standard = [self._rows[self._keys[row]] if row >= 0 else -1 for row in rows.ravel().tolist()]
        return np.array(standard, np.int64).reshape(rows.shape)

    def units(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """The rows at length 1; zero rows stay zero."""
        if not np.isfinite(values := self.vectors.matrix[rows]).all():
            raise OptionError("the vectors hold NaN or infinity; their file is damaged")
        return unit_rows(values)
