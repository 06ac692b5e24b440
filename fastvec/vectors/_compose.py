"""Vectors for words outside the vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastvec.formats import Extras
from fastvec.vectors._rows import lengths, unit_rows


def compose(words: Sequence[str], extras: Extras, dim: int) -> NDArray[np.float32]:
    """The words' n-gram means, debiased as the vocabulary was. A zero row means that nothing is known of a word."""
    if extras.subwords is None:
        return np.zeros((len(words), dim), np.float32)
    rows = extras.subwords.compose(words).astype(np.float64)
    known = rows.any(axis=1, keepdims=True)
    for step in extras.debiasing:
        before, rows = lengths(rows)[:, None], unit_rows(rows)
        if step.projection is not None:
            rows = rows @ step.projection.T
        if step.offset is not None:
            rows = rows + step.offset
        rows = before * (unit_rows(rows) if step.details.get("keep_length") else rows)
    return np.where(known, rows, 0).astype(np.float32)
