"""Text to rows for one vocabulary: sets up the native reader, and resolves the runs that it leaves to Python."""

from collections.abc import Callable
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import LINE_END_TOKEN, RowReader, WordRows, pack_words
from fastvec._text._phrases import DELIMITER, Phrases
from fastvec._text._spelling import Spelling, is_word
from fastvec._text._tokenizers import split_words

Matrix = NDArray[np.float32]
Compose = Callable[[list[str]], Matrix]
Answer = tuple[NDArray[np.int32], NDArray[np.int64], Matrix]

_MISSING, _LINE_END, _FIRST_VECTOR = -1, -2, -3  # As in textrows.pxd.


def as_answer(items: list[list[int]], vectors: Matrix) -> Answer:
    """What a `RowReader` asks for, from each run's items."""
    offsets = np.array([0, *accumulate(map(len, items))], np.int64)
    return np.array([*chain.from_iterable(items)], np.int32), offsets, vectors


class _Resolver:
    def __init__(self, spelling: Spelling, splitting: str, respells: bool, compose: Compose | None, dim: int) -> None:
        self._spelling, self._splitting, self._respells, self._compose = spelling, splitting, respells, compose
        self._no_vectors = np.empty((0, dim), np.float32)
        self.others: dict[str, int] = {}  # The items of the phrases' words that the vocabulary lacks.

    def __call__(self, runs: list[str], are_tokens: bool) -> Answer:
        find = self._spelling.find if self._respells else self._spelling.rows.find
        unseen: dict[str, int] = {}

        def item(token: str) -> int:
            if (row := find(token)) >= 0 or (row := self.others.get(token, _MISSING)) >= 0:
                return row
            if token == LINE_END_TOKEN:
                return _LINE_END
            return _FIRST_VECTOR - unseen.setdefault(token, len(unseen)) if self._compose else _MISSING

        listed = [list(map(item, [run] if are_tokens else self._split(run))) for run in runs]
        if not (unseen and self._compose):
            return as_answer(listed, self._no_vectors)
        items, offsets, vectors = as_answer(listed, self._compose(list(unseen)))
        composed, known = np.flatnonzero(items <= _FIRST_VECTOR), np.count_nonzero(vectors, axis=1) > 0
        items[composed[~known[_FIRST_VECTOR - items[composed]]]] = _MISSING
        return items, offsets, vectors

    def _split(self, run: str) -> list[str]:
        if self._splitting == "auto":
            return list(filter(is_word, self._spelling.split(run)))
        return split_words(run) if self._splitting == "words" else [run]


def mean_reader(
    spelling: Spelling, matrix: Matrix, splitting: str, respells: bool, phrases: Phrases | None, compose: Compose | None
) -> RowReader:
    """`splitting` is a tokenizer's name, or "auto" for the rule. With `respells`, the rule finds each token.

    `compose` gives vectors for unknown words, or zeros.
    """
    resolver = _Resolver(spelling, splitting, respells, compose, matrix.shape[1])
    reader = RowReader(spelling.rows, matrix, resolver, splitting=splitting, respells=respells, composes=bool(compose))
    if phrases is not None and len(phrases):
        size, others = len(matrix), resolver.others

        def item(word: str) -> int:
            return row if (row := spelling.rows.find(word)) >= 0 else others.setdefault(word, size + len(others))

        triples = np.array(sorted((item(a), item(b), item(a + DELIMITER + b)) for a, b in phrases.pairs), np.int32)
        starts = np.searchsorted(triples[:, 0], np.arange(size + len(others) + 1)).astype(np.int64)
        rows = compose(list(others)) if compose else np.zeros((len(others), 1), np.float32)
        table, known = WordRows(pack_words(others), len(others)), np.array(rows.any(axis=1), np.uint8)
        reader.join_phrases(table, rows, known, starts, np.ascontiguousarray(triples[:, 1:]))
    return reader
