"""Questions in words, turned into searches."""

from collections.abc import Iterable
from numbers import Number
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastvec._checks import check_choice, check_flag, check_int, check_queries, check_words
from fastvec._table import Vocabulary
from fastvec.errors import OptionError
from fastvec.search import Engine, damaged
from fastvec.vectors._missing import warn_of_skipped

Term = str | ArrayLike
Terms = Term | Iterable[Term]
Among = int | Iterable[str] | None
Exclude = str | Iterable[str] | None

_CANCELLED = 1e-12  # A sum of unit vectors that is shorter than this is only rounding error.


class Searchable(Protocol):
    """What these questions need of `Vectors`."""

    _engine: Engine
    _vocabulary: Vocabulary

    @property
    def dim(self) -> int: ...
    def __len__(self) -> int: ...
    def ids(self, tokens: Iterable[str]) -> NDArray[np.int64]: ...
    def _look_up(self, word: str) -> tuple[int | None, NDArray[np.float32]]: ...


def candidates(vectors: Searchable, among: Among) -> int | NDArray[np.int64]:
    """The rows that may be answers: how many from the top, or their sorted ids."""
    if among is None:
        return len(vectors)
    if not isinstance(among, Iterable):
        return min(check_int("among", among, 1), len(vectors))
    words = check_words("among", among)
    ids = vectors.ids(words)
    if missing := [words[i] for i in np.flatnonzero(ids == len(vectors))]:
        warn_of_skipped(f"among: {len(missing):,} of {len(words):,} words are not in the vocabulary", missing)
    return np.unique(ids[ids < len(vectors)])


def _excluded(vectors: Searchable, exclude: Exclude) -> set[int]:
    if exclude is None:
        return set()
    words = [exclude] if isinstance(exclude, str) else check_words("exclude", exclude)
    return set(vectors.ids(words).tolist()) - {len(vectors)}


def _listed(terms: Any) -> list[Any]:
    """A word, a vector, or several of either, as a list of words and vectors."""
    if isinstance(terms, str | bytes) or not isinstance(terms, Iterable):
        return [] if terms is None else [terms]
    if hasattr(terms, "__array__"):
        terms = np.asarray(terms)
        if terms.ndim == 0 or (terms.ndim == 1 and terms.dtype.kind in "fiub" and terms.size):
            return [terms]
    items = list(terms)
    return [items] if items and isinstance(items[0], Number) else items


def _unit(vectors: Searchable, term: Term) -> tuple[int | None, NDArray[np.float64] | None]:
    """A term's row if it has one, and its direction unless it is zero."""
    if isinstance(term, str):
        row, stored = vectors._look_up(term)
        vector = stored.astype(np.float64)
    else:
        given = check_queries("a query that is not a word", term, vectors.dim)
        if len(given) != 1:
            raise OptionError(f"expected a word or one vector, not {len(given)} vectors; `search` takes batches")
        row, vector = None, given[0].astype(np.float64)
        vector /= np.abs(vector).max() or 1  # The squares of float64 values may leave its range.
    length = float(vector.dot(vector)) ** 0.5
    if not length < np.inf:
        raise damaged()
    return row, vector / length if length else None


def _directions(vectors: Searchable, terms: list[Term]) -> tuple[set[int], list[NDArray[np.float64]]]:
    rows, units = set(), []
    for term in terms:
        row, unit = _unit(vectors, term)
        if unit is None:
            name = f"the vector of {term!r}" if isinstance(term, str) else "the query vector"
            raise OptionError(f"{name} is zero, so it has no neighbours")
        if row is not None:
            rows.add(row)
        units.append(unit)
    return rows, units


def _signed_sum(units: list[NDArray[np.float64]], positives: int) -> NDArray[np.float64]:
    total = units[0] if positives else -units[0]
    for i, unit in enumerate(units[1:], 1):
        total = total + unit if i < positives else total - unit
    if len(units) > 1 and total.dot(total) < _CANCELLED**2:
        raise OptionError("the positive and negative terms cancel out, so the query has no direction")
    return total[None]


def _answers(
    vectors: Searchable, queries: NDArray[Any], excluded: set[int], topn: int, among: Among, multiply: bool = False
) -> list[tuple[str, float]]:
    topn = check_int("topn", topn, 1)
    scores, ids = vectors._engine.search(queries, topn + len(excluded), candidates(vectors, among), multiply=multiply)
    words = vectors._vocabulary.sequence
    found = zip(ids[0].tolist(), scores[0].tolist(), strict=True)
    return [(words[row], score) for row, score in found if row not in excluded][:topn]


def similarity(vectors: Searchable, first: Term, second: Term) -> float:
    (_, a), (_, b) = _unit(vectors, first), _unit(vectors, second)
    return 0.0 if a is None or b is None else min(1.0, max(-1.0, float(a.dot(b))))


def most_similar(
    vectors: Searchable, positive: Terms, negative: Terms, topn: int, among: Among, exclude: Exclude
) -> list[tuple[str, float]]:
    if isinstance(topn, str | list | tuple):  # In gensim the second argument is `negative`.
        raise OptionError("topn, the second argument, must be a whole number; pass words to subtract as negative=")
    added, subtracted = _listed(positive), _listed(negative)
    if not added and not subtracted:
        raise OptionError("most_similar needs at least one word or vector")
    rows, units = _directions(vectors, added + subtracted)
    return _answers(vectors, _signed_sum(units, len(added)), rows | _excluded(vectors, exclude), topn, among)


def analogy(
    vectors: Searchable,
    a: Term,
    b: Term,
    c: Term,
    topn: int,
    method: str,
    allow_inputs: bool,
    among: Among,
    exclude: Exclude,
) -> list[tuple[str, float]]:
    """3CosAdd is the cosine with b + c - a; 3CosMul is from Levy and Goldberg (2014)."""
    multiply = check_choice("method", method, ("add", "mul")) == "mul"
    rows, units = _directions(vectors, [b, c, a])
    queries = np.array(units) if multiply else _signed_sum(units, 2)
    excluded = _excluded(vectors, exclude) | (set() if check_flag("allow_inputs", allow_inputs) else rows)
    return _answers(vectors, queries, excluded, topn, among, multiply)
