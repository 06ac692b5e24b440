"""How far each word has moved between two spaces (Hamilton, Leskovec and Jurafsky 2016)."""

import os
from typing import Any, NamedTuple

import numpy as np

from fastvec._checks import check_int
from fastvec._io import Number, StrPath, Table, Tabular
from fastvec._linalg import Floats, Ids, unit_rows
from fastvec._pickling import reduce_tuple
from fastvec.evaluate._sets import read_translations
from fastvec.vectors import Vectors, WordPairs, check_vectors, matching_rows, rotation, warn_of_skipped

_WORDS_AT_ONCE = 1024


class Shift(NamedTuple):
    """How far one word has moved.

    Attributes
    ----------
    word : str
        The word, as the old vectors have it.
    distance : float
        1 - cosine: 0 for a word that stayed, and about 1 for one that is unrelated to what it was.
    """

    word: str
    distance: float

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_tuple(self)


class Shifts(Tabular, list[Shift]):
    """A list of `(word, distance)`, largest first, that prints and saves as a table."""

    def _table(self) -> Table:
        return Table([Shift._fields, *((word, Number(distance, ".4f")) for word, distance in self)])


def shifts(
    old: Vectors,
    new: Vectors,
    top: int | None = 10_000,
    *,
    pairs: WordPairs | StrPath | None = None,
    encoding: str = "utf-8",
) -> Shifts:
    """Measure semantic shift: align two spaces on all the words that they share, and see which still differ.

    A shift means something only if it is larger than those between two seeds, for words as frequent.

    Parameters
    ----------
    old, new : Vectors
        The two spaces. They must share at least as many words as they have dimensions, and better many times more.
    top : int or None, default 10,000
        How many of the shared words are measured, in the order of `old`. None is all.
    pairs : list of (str, str), str or path, optional
        For two languages, translations (old word, new word), or a file with two words on each line. A word then
        has the distance to the nearest of its translations.
    encoding : str, default "utf-8"
        The encoding of that file.

    Returns
    -------
    Shifts
        Largest first. A word with a zero vector is left out, and named in a `MissingWordsWarning`.
    """
    check_vectors(old, "old")
    check_vectors(new, "new")
    top = None if top is None else check_int("top", top, 1)
    if isinstance(pairs, str | os.PathLike):
        pairs = read_translations(pairs, encoding)
    before, after = matching_rows(old, new, pairs)
    transform = rotation(old.matrix, new.matrix, before, after, pairs is not None)
    rows = np.unique(before)[:top]
    measured = np.searchsorted(before, rows[-1], side="right")
    distances = _distances(old.matrix, new.matrix, before[:measured], after[:measured], transform)
    distances = np.minimum.reduceat(distances, np.searchsorted(before, rows))
    words = [old.words[row] for row in rows.tolist()]
    if empty := [words[i] for i in np.flatnonzero(np.isinf(distances))]:
        warn_of_skipped(f"{len(empty):,} of the words have a vector of zeros", empty)
    order = np.argsort(-distances, kind="stable")[len(empty) :]
    return Shifts(Shift(words[i], float(distances[i])) for i in order.tolist())


def _distances(old: Floats, new: Floats, before: Ids, after: Ids, transform: Floats) -> Floats:
    """Infinite where a row is zero. Rows are scaled first, so a narrower space lies within the wider."""
    distances = np.empty(len(before))
    for start in range(0, len(before), _WORDS_AT_ONCE):
        block = slice(start, start + _WORDS_AT_ONCE)
        x, y = unit_rows(old[before[block]]), unit_rows(new[after[block]])
        cosines = np.einsum("ij,ij->i", x @ transform, y).clip(-1, 1)
        distances[block] = np.where(x.any(axis=1) & y.any(axis=1), 1 - cosines, np.inf)
    return distances
