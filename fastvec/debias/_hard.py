"""Hard debiasing (Bolukbasi et al. 2016)."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from fastvec._checks import check_flag, row_blocks, warn
from fastvec._linalg import Floats, Ids, lengths, unit_rows
from fastvec.bias import ConceptLike, LocatedConcept, Lookup, Tuples, Words, grow_seed, load_concept
from fastvec.debias._removal import Removal, debiased
from fastvec.errors import OptionError
from fastvec.vectors import NEGLIGIBLE, Vectors, as_basis, name_some


def _removal(basis: Floats) -> Removal:
    if len(basis) >= basis.shape[1]:
        raise OptionError(f"the subspace fills all {basis.shape[1]} dimensions, so nothing would be left; use fewer")
    return Removal.orthogonal(basis)


def _restore(matrix: Floats, original: Floats, ids: Ids) -> None:
    for span in row_blocks(matrix[: len(ids)]):
        matrix[ids[span]] = original[ids[span]]


def _equalize_rows(vectors: Vectors, matrix: Floats, tuples: list[Ids], basis: Floats) -> None:
    """In place, w <- nu + sqrt(1 - |nu|^2) (w_B - mu_B) / |w_B - mu_B|.

    mu is the mean of a tuple's unit rows, _B the part in the subspace, and nu = mu - mu_B.
    """
    uses = Counter(i for ids in {frozenset(ids.tolist()) for ids in tuples} for i in ids)
    if shared := [vectors.words[i] for i, count in uses.items() if count > 1]:
        message = f"only the last tuple of a word that is in several ends up symmetric: {name_some(shared)}"
        warn(message)
    for ids in tuples:
        rows = unit_rows(matrix[ids])
        mean = rows.mean(axis=0)
        outside = mean - (basis @ mean) @ basis
        inside = (rows - mean) @ basis.T
        if (np.linalg.norm(inside, axis=1) < NEGLIGIBLE).any():
            raise OptionError(
                f"cannot equalize {name_some([vectors.words[i] for i in ids])}: they do not differ along the "
                "direction; drop this tuple, or keep its words out of neutralize"
            )
        equalized = outside + np.sqrt(max(0.0, 1 - outside @ outside)) * unit_rows(inside) @ basis
        matrix[ids] = equalized * lengths(matrix[ids])[:, None]


def neutralize(vectors: Vectors, direction: ArrayLike, words: Words | None = None, keep: Words = ()) -> Vectors:
    """Remove a direction from words: e becomes e - (e.g / |g|^2) g.

    Parameters
    ----------
    vectors : Vectors
        The word vectors.
    direction : array of shape (dim,) or (k, dim)
        A direction, as from `bias.direction`, or a subspace, as from `bias.subspace`.
    words : list of str, optional
        Change only these rows, one for each word, so list "Nurse" beside "nurse" where the vectors have both. By
        default every word changes, also those composed from n-grams.
    keep : list of str, optional
        Rows to leave as they are.

    Returns
    -------
    Vectors
        A copy with the same order, counts and tokenizer.
    """
    with Lookup(vectors) as lookup:
        removal = _removal(as_basis(direction, vectors.dim))
        kept = lookup.words("keep", keep, required=False)
        chosen = None if words is None else lookup.words("words", words)
    matrix = removal.apply(vectors.matrix)
    if chosen is not None:
        kept = np.union1d(kept, np.delete(np.arange(len(vectors)), chosen))
    _restore(matrix, vectors.matrix, kept)
    details = {"rank": len(removal.read), "keep_length": False}
    return debiased(vectors, matrix, "neutralize", details, removal if chosen is None else None)


def equalize(vectors: Vectors, pairs: Tuples, direction: ArrayLike) -> Vectors:
    """Make the words of each tuple differ only along a direction, by equal amounts. Rows keep their lengths.

    Parameters
    ----------
    vectors : Vectors
        The word vectors.
    pairs : list of tuples of str
        A word that is in several tuples is symmetric only in the last, and a warning names it.
    direction : array of shape (dim,) or (k, dim)
        A direction, as from `bias.direction`, or a subspace, as from `bias.subspace`.

    Returns
    -------
    Vectors
        A copy with the same order, counts and tokenizer.
    """
    with Lookup(vectors) as lookup:
        basis = as_basis(direction, vectors.dim)
        tuples = lookup.tuples("pairs", pairs)
    matrix = vectors.matrix.copy()
    _equalize_rows(vectors, matrix, tuples, basis)
    details = {"tuples": len(tuples), "keep_length": True}
    return debiased(vectors, matrix, "equalize", details, None, [vectors.words[i] for ids in tuples for i in ids])


def hard(vectors: Vectors, concept: ConceptLike = "gender", *, grow: bool = False) -> Vectors:
    """Hard debiasing (Bolukbasi et al. 2016).

    It finds the concept's subspace, neutralizes all but its definitional words, and equalizes its tuples. Rows keep
    their lengths.

    Parameters
    ----------
    vectors : Vectors
        The word vectors.
    concept : str, path or Concept, default "gender"
        A built-in concept's name, a TOML file or a `bias.Concept`; see `bias.load_concept`.
    grow : bool, default False
        First extend the definitional words to the whole vocabulary, by a linear classifier.

    Returns
    -------
    Vectors
        A copy with the same order, counts and tokenizer. Out-of-vocabulary words that it composes from n-grams are
        debiased too.
    """
    concept = load_concept(concept)
    grow = check_flag("grow", grow)
    with Lookup(vectors) as lookup:
        located = LocatedConcept(lookup, concept)
    removal = _removal(located.basis)
    kept = grow_seed(vectors.matrix, located.definitional) if grow else located.definitional
    matrix = removal.apply(vectors.matrix, on_unit_rows=True)
    _restore(matrix, vectors.matrix, kept)
    _equalize_rows(vectors, matrix, located.equalize, located.basis)
    details = {"concept": concept.name, "rank": len(located.basis), "kept": len(kept), "keep_length": True}
    return debiased(vectors, matrix, "hard", details, removal, [vectors.words[i] for i in located.own])
