"""Many words with their counts, held in three arrays rather than as Python objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text import WordTable, decode_words, hash_words, rank_words, take_words

MISSING = 0xFFFFFFFF  # The id of a word that a table lacks.
PIECE_WORDS = 1 << 15


@dataclass(frozen=True)
class WordList:
    """Word i is `text[offsets[i]:offsets[i + 1]]`."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, words: Sequence[str]) -> "WordList":
        encoded = [word.encode("utf-8", "surrogatepass") for word in words]
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets, np.zeros(len(encoded), np.int64))

    @classmethod
    def concatenate(cls, lists: Sequence["WordList"]) -> "WordList":
        lists = [cls.of([]), *lists]
        lengths = np.concatenate([[0], *(np.diff(words.offsets) for words in lists)])
        text = np.concatenate([words.text for words in lists])
        return cls(text, np.cumsum(lengths, dtype=np.int64), np.concatenate([words.counts for words in lists]))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def spans(self) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
        return self.text, self.offsets[:-1], self.offsets[1:]

    def decode(self) -> list[str]:
        return [word for piece in self.pieces() for word in decode_words(piece.text, piece.offsets)]

    def hashes(self, seed: int) -> NDArray[np.uint64]:
        return hash_words(self.text, self.offsets, seed)

    def between(self, start: int, stop: int) -> "WordList":
        offsets = self.offsets[start : stop + 1]
        return WordList(self.text[offsets[0] : offsets[-1]], offsets - offsets[0], self.counts[start:stop])

    def pieces(self) -> Iterator["WordList"]:
        for start in range(0, len(self), PIECE_WORDS):
            yield self.between(start, start + PIECE_WORDS)

    def take(self, chosen: NDArray[Any]) -> "WordList":
        return WordList(*take_words(self.text, self.offsets, chosen.astype(np.int64, copy=False)), self.counts[chosen])

    def ranking(self) -> NDArray[np.int64]:
        """The indices by falling count, then by bytes."""
        return rank_words(self.text, self.offsets, self.counts)

    def deal(self, hands: int, seed: int) -> list["WordList"]:
        """Split by hash, so that a word always goes to the same hand."""
        hand = ((self.hashes(seed) >> np.uint64(32)) * np.uint64(hands) >> np.uint64(32)).astype(
            np.min_scalar_type(hands)
        )
        dealt = self.take(np.argsort(hand, kind="stable"))
        bounds = [0, *np.cumsum(np.bincount(hand, minlength=hands))]
        return [dealt.between(start, stop) for start, stop in pairwise(bounds)]

    def to_table(self) -> WordTable:
        """A table in which each of these words, all distinct, has its index as its id."""
        table = WordTable()
        for piece in self.pieces():
            table.insert(*piece.spans)
        return table

    def ids_in(self, table: WordTable) -> NDArray[np.uint32]:
        return np.concatenate([np.empty(0, np.uint32), *(table.find(*piece.spans) for piece in self.pieces())])
