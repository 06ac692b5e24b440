"""Character n-grams, which give vectors to words that training never saw (Bojanowski et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import hash_ngrams, sum_rows
from fastvec.errors import OptionError

MAX_WORD_BYTES = 1 << 24  # As in a corpus.
_WORDS_AT_ONCE = 4096


def ngram_buckets(
    words: Sequence[str], min_n: int, max_n: int, buckets: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """`(offsets, ids)`: the n-grams of word i fall in the buckets `ids[offsets[i]:offsets[i + 1]]`."""
    bracketed = [f"<{word}>".encode(errors="surrogatepass") for word in words]
    if max(map(len, bracketed), default=0) > MAX_WORD_BYTES:
        word = max(words, key=len)
        raise OptionError(f"the word {word[:30]!r}... is over {MAX_WORD_BYTES >> 20} MiB; put spaces in it")
    bounds = np.cumsum([0, *map(len, bracketed)], dtype=np.int64)
    return hash_ngrams(b"".join(bracketed), bounds, min_n, max_n if buckets > 0 else 0, buckets)


@dataclass(frozen=True, eq=False)
class Subwords:
    """The vectors of hashed n-grams.

    `matrix` has a row per bucket or, with the sorted `bucket_ids`, only those buckets' rows; the rest count as zero.
    """

    min_n: int
    max_n: int
    buckets: int
    matrix: NDArray[np.float32]
    bucket_ids: NDArray[np.int64] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", np.require(self.matrix, np.float32, ["C", "A"]))

    def compose(self, words: Sequence[str]) -> NDArray[np.float32]:
        """The mean of each word's n-gram rows; zeros for a word too short to have any."""
        composed = np.empty((len(words), self.matrix.shape[1]), np.float32)
        for start in range(0, len(words), _WORDS_AT_ONCE):
            batch = slice(start, start + _WORDS_AT_ONCE)
            offsets, ids = ngram_buckets(words[batch], self.min_n, self.max_n, self.buckets)
            composed[batch] = sum_rows(self.matrix, self._rows(ids), offsets) / np.maximum(np.diff(offsets), 1)[:, None]
        return composed

    def _rows(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each bucket's row, or -1."""
        if self.bucket_ids is None or len(self.bucket_ids) == 0:
            return ids
        rows = np.searchsorted(self.bucket_ids, ids)
        return np.where(self.bucket_ids.take(rows, mode="clip") == ids, rows, -1).astype(np.int64, copy=False)
