"""Turning one space onto another, by orthogonal Procrustes (Schönemann 1966)."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import check_words, row_blocks
from fastvec._linalg import Floats, Ids, unit_rows
from fastvec._table import Debiasing, EmbeddingTable
from fastvec.errors import FormatError, OptionError
from fastvec.vectors._missing import warn_of_skipped

WordPairs = Iterable[Iterable[str]] | Mapping[str, str]


class _Space(Protocol):
    @property
    def words(self) -> list[str]: ...
    @property
    def matrix(self) -> NDArray[np.float32]: ...
    def ids(self, tokens: Iterable[str]) -> Ids: ...


def matching_rows(first: _Space, second: _Space, pairs: WordPairs | None) -> tuple[Ids, Ids]:
    """The rows in each space of the words that both have, or else of `pairs`; in the order of the first."""
    if pairs is None:
        own, other = np.arange(len(first.matrix)), second.ids(first.words)
    else:
        listed = _check_pairs(pairs)
        own, other = first.ids([word for word, _ in listed]), second.ids([word for _, word in listed])
    lacking = np.column_stack([own == len(first.matrix), other == len(second.matrix)])
    known = ~lacking.any(axis=1)
    if pairs is not None and not known.all():
        missing = list(dict.fromkeys(listed[pair][side] for pair, side in np.argwhere(lacking).tolist()))
        reason = f"{np.count_nonzero(~known):,} of {len(listed):,} pairs have a word that is not in its vocabulary"
        warn_of_skipped(reason, missing)
    order = np.argsort(own[known], kind="stable")
    return own[known][order], other[known][order]


def _check_pairs(pairs: object) -> list[tuple[str, ...]]:
    expected = "pairs must be a list of two words each, such as [('chat', 'cat'), ('chien', 'dog')]"
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise OptionError(f"{expected}, not {reprlib.repr(pairs)}")
    listed = []
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
        is_ordered = isinstance(pair, Iterable) and not isinstance(pair, str | Set)
        if not is_ordered or len(words := tuple(check_words("each of pairs", pair))) != 2:
            raise OptionError(f"{expected}, but it holds {reprlib.repr(pair)}")
        listed.append(words)
    return sorted(set(listed))


def rotation(first: Floats, second: Floats, own: Ids, other: Ids, by_pairs: bool) -> NDArray[np.float64]:
    """The orthogonal R that gives the highest mean cosine between `first[own] @ R` and `second[other]`.

    For unit rows X and Y, and U S V' = X' Y, it is U V'. It may reflect, since training fixes no handedness either.
    Between different dimensions it is a rectangle, and keeps the lengths of the narrower side.
    """
    moments, usable = np.zeros((first.shape[1], second.shape[1])), np.empty(len(own), bool)
    for block in row_blocks(np.broadcast_to(0, (len(own), max(moments.shape)))):
        x, y = first[own[block]], second[other[block]]
        _check_finite(x, y)
        usable[block] = x.any(axis=1) & y.any(axis=1)
        moments += unit_rows(x).T @ unit_rows(y)
    found, needed = min(len(np.unique(rows[usable])) for rows in (own, other)), min(moments.shape)
    if found < needed:
        cure = "list more pairs, each word on its own side" if by_pairs else "for two languages, give pairs="
        raise OptionError(
            f"too few shared words to align {needed} dimensions: {'the pairs match' if by_pairs else 'both have'} "
            f"{found:,} with a vector, and it takes at least {needed}; {cure}"
        )
    left, _, right = np.linalg.svd(moments, full_matrices=False)
    return np.asarray(left @ right)


def rotated_rows(matrix: Floats, turn: Floats) -> NDArray[np.float32]:
    result = np.empty((len(matrix), turn.shape[1]), np.float32)
    turn = turn.astype(np.float32)
    for block in row_blocks(matrix):
        with np.errstate(over="ignore", invalid="ignore"):
            np.dot(matrix[block], turn, out=result[block])
        _check_finite(result[block])
    return result


def rotated_table(table: EmbeddingTable, turn: Floats) -> EmbeddingTable:
    """The words turned, and with them all that makes the vectors of unseen words and of texts."""
    static = table.static
    if static is not None and static.half:  # The turned rows are no longer float16 values.
        static = replace(static, half=False)
    ngram_matrix = None if table.ngrams is None else rotated_rows(table.ngram_matrix, turn)
    debiasing = tuple(_rotated_step(step, turn) for step in table.debiasing)
    return table.with_rows(rotated_rows(table.matrix, turn), ngram_matrix, static=static, debiasing=debiasing)


def _rotated_step(step: Debiasing, turn: Floats) -> Debiasing:
    """R R' = I, so (x P' + b) R = (x R) (R' P R)' + b R."""
    return replace(
        step,
        projection=None if step.projection is None else (turn.T @ step.projection @ turn).astype(np.float32),
        offset=None if step.offset is None else (step.offset @ turn).astype(np.float32),
    )


def _check_finite(*matrices: Floats) -> None:
    if not all(np.isfinite(matrix).all() for matrix in matrices):
        raise FormatError("the vectors hold NaN, infinity or values too large to turn; their file may be damaged")
