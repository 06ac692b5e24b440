"""Gathering the rows of a file whose length is not known, or not to be trusted, until it has been read."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastvec._checks import warn
from fastvec._table import EmbeddingTable
from fastvec.errors import FormatError
from fastvec.formats._source import Source

MAX_DIM = 100_000

_HEADER = re.compile(rb"[ \t]*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*")


def parse_header(line: bytes) -> tuple[int, int] | None:
    """The two integers of a line `ROWS DIM`."""
    match = _HEADER.fullmatch(line)
    return (int(match[1]), int(match[2])) if match else None


def check_dim(source: Source, dim: int) -> None:
    if not 1 <= dim <= MAX_DIM:
        raise FormatError(f"{source.name}, line 1: found {dim} dimensions; fastvec reads from 1 to {MAX_DIM:,}")


def check_room(source: Source, rows: int, dim: int, value_bytes: int) -> None:
    """Refuse a header whose rows cannot fit in the file."""
    if source.size is not None and rows * dim * value_bytes > source.size:
        raise FormatError(
            f"{source.name}, line 1: the header announces {rows} rows of {dim} values, more than the file's "
            f"{source.size} bytes can hold; it is cut short, so download or export it again"
        )


class Rows:
    """Words and a matrix that grow with what the file really holds."""

    def __init__(self, source: Source, dim: int, limit: int | None, encoding: str, *, lenient: bool = False) -> None:
        self.words: list[str] = []
        self.matrix = np.empty((0, dim), np.float32)
        self._source = source
        self._limit = limit or 1 << 62
        self._encoding = encoding
        self._lenient = lenient
        self._broken: list[str] = []

    @property
    def wanted(self) -> int:
        return self._limit - len(self.words)

    def room_for(self, count: int, row_bytes: float) -> NDArray[np.float32]:
        """The next `count` rows of the matrix, to be filled before the next call; `row_bytes` is their mean size."""
        start, dim = len(self.words), self.matrix.shape[1]
        if start + count > len(self.matrix):
            if not start:  # Pages that are never written cost nothing, so guess high.
                guess = int((self._source.size or 0) / row_bytes * 1.05)
                self.matrix = np.empty((min(max(count, guess), self._limit), dim), np.float32)
            else:
                self.matrix.resize((min(start + count + start // 4, self._limit), dim), refcheck=False)
        return self.matrix[start : start + count]

    def add_words(self, joined: bytes, where: Callable[[int], str]) -> None:
        """Decode words that each end in a line feed; `where(i)` names the place of the i-th."""
        try:
            self.words += joined.decode(self._encoding).split("\n")[:-1]
        except UnicodeError:
            self.words += [self._decode(word, i, where) for i, word in enumerate(joined.split(b"\n")[:-1])]

    def _decode(self, word: bytes, index: int, where: Callable[[int], str]) -> str:
        try:
            return word.decode(self._encoding)
        except UnicodeDecodeError as cause:
            if cause.reason != "unexpected end of data" and not self._lenient:
                raise FormatError(
                    f"{self._source.name}, {where(index)}: the word {word[:60]!r} is not valid {self._encoding}; "
                    "pass the file's encoding, such as encoding='latin-1'"
                ) from cause
        # Escapes keep two words apart that differ only in the broken character.
        self._broken.append(word.decode(self._encoding, "backslashreplace"))
        return self._broken[-1]

    def finish(self, counts: NDArray[np.int64] | None = None) -> EmbeddingTable:
        name, words, matrix = self._source.name, self.words, self.matrix
        if not words:
            raise FormatError(f"{name} holds no vectors")
        if self._broken:
            warn(
                f"{name}: {len(self._broken):,} word(s), such as '{self._broken[0][-60:]}', are cut in the middle of "
                "a UTF-8 character, whose bytes are kept as escapes; if the file is not UTF-8, pass encoding="
            )
        if repeats := _repeated_rows(words):
            warn(
                f"{name}: {len(repeats):,} duplicate word(s), such as {words[repeats[0]]!r}; "
                "the first row of each is kept"
            )
            kept = np.delete(np.arange(len(words)), repeats)
            words = [words[row] for row in kept.tolist()]
            for start in range(0, len(kept), 4096):  # In place: rows only move up.
                block = kept[start : start + 4096]
                matrix[start : start + len(block)] = matrix[block]
            counts = None if counts is None else counts[kept]
        matrix.resize((len(words), matrix.shape[1]), refcheck=False)
        return EmbeddingTable.of(words, matrix, counts)


def _repeated_rows(words: list[str]) -> list[int]:
    """Sorting the hashes is several times quicker than building a set of the words."""
    hashes = np.fromiter(map(hash, words), np.int64, len(words))
    ordered = np.sort(hashes)
    suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    first: dict[str, int] = {}
    return [row for row in suspects.tolist() if first.setdefault(words[row], row) != row]
