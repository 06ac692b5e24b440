"""The input rows of a model with subwords (Bojanowski et al. 2017)."""

import numpy as np
from numpy.typing import NDArray

from fastvec._text import ngram_buckets


class NgramRows:
    """A row for each word, and for each bucket that the words' n-grams fall in; other buckets would never be trained.

    Rows are ordered by how often they are used, since the first ones are merged most often between copies.
    Word w is the mean of the rows `parts[part_starts[w] : part_starts[w + 1]]`.
    """

    def __init__(self, words: list[str], counts: NDArray[np.int64], lengths: tuple[int, int], buckets: int) -> None:
        offsets, ids = ngram_buckets(words, *lengths, buckets)
        self.bucket_ids, ngrams = np.unique(ids, return_inverse=True)
        uses = np.bincount(ngrams, np.repeat(counts, np.diff(offsets)), len(self.bucket_ids))
        self.count = len(words) + len(self.bucket_ids)
        rows = np.empty(self.count, np.uint32)
        rows[np.argsort(-np.concatenate([counts, uses]), kind="stable")] = np.arange(self.count)
        self.word_rows, self.bucket_rows = rows[: len(words)], rows[len(words) :]
        self.part_starts = offsets + np.arange(len(offsets))
        self.parts = np.insert(self.bucket_rows[ngrams], offsets[:-1], self.word_rows)
