import numpy as np
import pytest

import fastvec
from fastvec.corpus import CorpusOptions, encode

WALKS = np.random.default_rng(0).integers(120, size=(400, 12))
WALKS[::3, 7:] = WALKS[5] = WALKS[7, 2] = -1


def as_text(rows):
    return [" ".join(str(token) for token in row if token != -1) for row in rows]


def encoded(corpus):
    with encode(corpus, CorpusOptions(min_count=1)) as result:
        return result.words, result.counts.tolist(), result.ids.tolist()


@pytest.mark.parametrize(
    "corpus",
    [
        WALKS,
        WALKS.astype(np.int8),
        WALKS.astype(">i4"),
        WALKS.astype(object),
        np.asfortranarray(WALKS),
        WALKS.tolist(),
        list(WALKS),
        [tuple(row) for row in WALKS],
    ],
    ids=["int64", "int8", "big-endian", "object", "fortran", "lists", "rows", "numpy-scalars"],
)
def test_integers_are_the_words_that_spell_them(corpus):
    assert encoded(corpus) == encoded(as_text(WALKS))


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_integers_give_the_vectors_of_their_text(model):
    ours, text = (fastvec.train(corpus, model, dim=8, epochs=1, threads=1) for corpus in (WALKS, as_text(WALKS)))
    assert ours.words == text.words
    assert np.array_equal(ours.matrix, text.matrix)


@pytest.mark.parametrize(
    "corpus",
    [
        np.array([[0, 9, 10, 10**18 - 1, 10**18, 2**63 - 1]]),
        np.array([[2**64 - 1, 5]], np.uint64),
        [[10**30, 2**63, 1], range(9000)],
        np.arange(140_000).reshape(2, -1) % 1000,
    ],
    ids=["int64", "uint64", "python", "wide"],
)
def test_ids_and_rows_of_any_size(corpus):
    assert encoded(corpus) == encoded(as_text(corpus))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (WALKS.astype(float), "convert ids to integers"),
        ([[1, 2.0]], "convert ids to integers"),
        (WALKS - 1, "only -1 is padding"),
        ([[1, -2]], "only -1 is padding"),
        ([[1, -(10**30)]], "only -1 is padding"),
        ([[1, "2"]], "mixes str and integer"),
        ([*WALKS.tolist() * 50, ["a", "b"]], "mixes str and integer"),
        (["a b", [1, 2]], "mixes str and integer"),
        ([[1, 2], "a b"], "mixes str and integer"),
        ([[True, False]], "bool"),
        (np.arange(5), "2-D array"),
        (np.zeros((2, 2, 2), int), "ndarray"),
        (np.ma.masked_equal(WALKS, -1), "filled"),
        (np.full((3, 4), -1), "empty"),
        (np.zeros((3, 0), int), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_id_is_refused(corpus, message):
    with pytest.raises(fastvec.CorpusError, match=message):
        fastvec.train(corpus, min_count=1)
