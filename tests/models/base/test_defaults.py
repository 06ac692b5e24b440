"""The defaults that are chosen from the corpus, and the finishing step."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import fastvec
from fastvec import CBOW, GloVe, SkipGram
from fastvec._io import open_store, save_store
from fastvec.models._base import Finishing, finished

SMALL = {"dim": 16, "threads": 1}
TEXTBOOK = {
    SkipGram: {"epochs": 5, "learning_rate": 0.025, "sample": 1e-3, "ns_exponent": 0.75},
    CBOW: {"epochs": 5, "learning_rate": 0.05, "sample": 1e-3, "ns_exponent": 0.75},
    GloVe: {"epochs": 15, "learning_rate": 0.05, "x_max": 100, "alpha": 0.75},
}
every_model = pytest.mark.parametrize("kind", TEXTBOOK)


@pytest.fixture(scope="module")
def text(zipf_lines):
    return zipf_lines(1500, words=900)


@pytest.fixture
def real_lines(real_data):
    """Random words have too little to learn for the weights to grow and overshoot."""
    with open(real_data("corpus/mix-small.txt"), encoding="utf-8") as file:
        words = file.read(700_000).split()[:100_000]
    return [words[i : i + 20] for i in range(0, len(words), 20)]


def chosen(model):
    return {name: model.options[name] for name in TEXTBOOK[type(model)]}


@every_model
def test_textbook_gives_the_published_options_and_the_plain_weights(kind, text):
    model = kind(textbook=True, **SMALL).fit(text)
    assert chosen(model) == TEXTBOOK[kind]
    rows = model._parameters.table.storage.rows()
    assert np.array_equal(model.vectors.matrix, rows + model.context_vectors.matrix if kind is GloVe else rows)


@every_model
def test_an_option_that_is_given_is_used_and_the_others_are_chosen(kind, text):
    model = kind(epochs=3, **SMALL).fit(text)
    assert len(model.history) == 3 and model.options["textbook"] is False
    assert model.options["learning_rate"] > TEXTBOOK[kind]["learning_rate"]
    assert model.get_params()["learning_rate"] is None and clone(model).get_params() == model.get_params()


def test_a_smaller_corpus_gets_more_epochs_and_less_subsampling():
    counts = 1 / np.arange(1, 1001)
    sizes = [SkipGram()._options.settled((counts / counts.sum() * n).astype(int)) for n in (3e4, 1.4e6, 1.4e7, 1e10)]
    assert [(options.epochs, options.sample) for options in sizes] == [(12, 1e-3), (7, 1e-4), (4, 1e-4), (4, 1e-4)]
    wide = SkipGram(window=15)._options.settled((counts * 1e6).astype(int))
    assert 0.025 < wide.learning_rate < sizes[0].learning_rate
    huge = GloVe()._options.settled((counts * 1e10).astype(int))
    assert (huge.learning_rate, huge.x_max) == (0.05, 100)


def test_many_rare_words_raise_the_exponent_and_few_epochs_the_sample():
    def settled(words, **options):
        return SkipGram(**options)._options.settled(2_000_000 // np.arange(1, words + 1))

    assert [settled(words).ns_exponent for words in (50_000, 1_000_000)] == [0.4, 0.75]
    assert [settled(50_000, epochs=epochs).sample for epochs in (1, 2, 4, 9)] == [1e-3, 4e-4, 1e-4, 1e-4]


@every_model
def test_walks_a_few_words_and_given_vectors_are_trained_by_the_textbook(kind, text, zipf_lines):
    walks = np.random.default_rng(0).integers(600, size=(700, 40)).astype(str).tolist()
    given = fastvec.Vectors(["w1", "w2"], np.eye(2, 16))
    for options, corpus in ({}, walks), ({}, zipf_lines(200)), ({"initial": given}, text):
        model = kind(epochs=1, **SMALL, **options).fit(corpus)
        assert model.options["textbook"] and chosen(model) == TEXTBOOK[kind] | {"epochs": 1}


def test_skipgram_survives_lines_of_words_that_share_their_ngrams(text):
    random, lines = np.random.default_rng(0), list(text)
    for i in range(30):
        lines.insert(50 * i, [f"product_{n}" for n in random.permutation(300)[:100]])
    model = SkipGram(epochs=4, subwords=(3, 6), sample=0, **SMALL).fit(lines)
    assert model.history[-1].loss < 3


@pytest.mark.slow
def test_glove_settles_on_repeated_text(real_lines):
    losses = [epoch.loss for epoch in GloVe(dim=50, threads=1).fit(real_lines[:1000] * 30).history]
    assert losses == sorted(losses, reverse=True)


def test_finishing_centres_and_shortens_the_leading_components_to_the_next():
    random = np.random.default_rng(0)
    rows, contexts = (random.standard_normal((2, 3000, 16)) * np.linspace(3, 1, 16) + 5).astype(np.float32)
    counts = np.arange(3000, 0, -1)
    arrays = Finishing(context_share=2, count_power=0.5, components=2).measure(rows, contexts, counts)

    summed = rows + 2 * contexts.astype(np.float64)
    variances, axes = np.linalg.eigh(np.cov(summed.T, aweights=counts**0.5, bias=True))
    gains = np.sqrt(np.minimum(variances[-3] / variances, 1))
    expected = (summed - np.average(summed, 0, counts**0.5)) @ (axes * gains) @ axes.T
    np.testing.assert_allclose(finished(rows, contexts, arrays, 2), expected, atol=1e-4)  # float32, on values to 30.


@pytest.mark.parametrize("rows", [np.ones((600, 16)), np.arange(600.0)[:, None] * np.ones(16), np.ones((600, 1))])
def test_finishing_rows_of_low_rank_gives_finite_vectors(rows):
    rows = rows.astype(np.float32)
    assert np.isfinite(finished(rows, None, Finishing(1, 1, 2).measure(rows, None, np.ones(600, int)), 1)).all()


@every_model
def test_a_saved_or_pickled_model_keeps_its_vectors_and_what_was_left_open(kind, text, tmp_path):
    model = kind(epochs=2, **SMALL).fit(text)
    model.save(tmp_path / "model")
    for opened in fastvec.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(opened.vectors.matrix, model.vectors.matrix) and chosen(opened) == chosen(model)
        assert opened.get_params()["learning_rate"] is None and opened.get_params()["epochs"] == 2


@every_model
def test_an_update_is_gentle_and_leaves_other_words_where_they_were(kind, text):
    model = kind(epochs=2, **SMALL).fit(text)
    before = model.vectors
    after = model.update([["w1", "zorb", "w2"] * 10] * 50).vectors
    others = [word for word in before.words if word not in ("w1", "w2")]
    assert np.array_equal(after[others], before[others]) and "zorb" in after
    assert model._parameters.table.training["updates"][0]["learning_rate"] == TEXTBOOK[kind]["learning_rate"]


def test_words_composed_from_ngrams_are_finished_like_the_others(text):
    model = SkipGram(epochs=2, subwords=(2, 2), **SMALL).fit(text)
    arrays, unseen = model._parameters.arrays, "w1212"
    assert unseen not in model.vectors.words
    expected = finished(model._parameters.table.compose([unseen]), None, arrays, 1)[0]
    np.testing.assert_allclose(model.vectors[unseen], expected, atol=1e-6)
    assert np.abs(np.average(model.vectors.matrix, 0, model.vectors.counts**0.25)).max() < 1e-5


def test_context_words_come_from_the_weights_as_they_were_trained(text):
    model = SkipGram(epochs=1, loss="softmax", **SMALL).fit(text)
    scores = model.context_vectors.matrix @ model._parameters.table.matrix[0].astype(np.float64)
    probabilities = dict(model.context_words(model.vectors.words[0]))
    expected = np.exp(scores) / np.exp(scores).sum()
    np.testing.assert_allclose([probabilities[word] for word in model.vectors.words], expected, rtol=1e-4)


@every_model
def test_a_resumed_run_decays_its_weights_as_a_whole_one_does(kind, text, tmp_path, fit_until_crash):
    options = {"epochs": 3, "checkpoint": tmp_path / "run", **SMALL}
    fit_until_crash(kind(checkpoint_every=0, **options), text, saves=2)
    with pytest.raises(fastvec.OptionError, match="learning_rate was"):
        kind(learning_rate=0.01, **options).fit(text)
    assert np.array_equal(kind(**options).fit(text).vectors.matrix, kind(epochs=3, **SMALL).fit(text).vectors.matrix)


@every_model
def test_a_checkpoint_of_the_former_defaults_resumes_with_the_same_call(kind, text, tmp_path, fit_until_crash):
    options = {"checkpoint": tmp_path / "run", **SMALL}
    fit_until_crash(kind(textbook=True, checkpoint_every=0, **options), text, saves=2)
    with open_store(tmp_path / "run", "checkpoint", 3) as (metadata, arrays):
        stored = {name: metadata[name] for name in ("run", "position")}, {k: v.copy() for k, v in arrays.items()}
    del stored[0]["run"]["textbook"], arrays
    save_store(tmp_path / "run", "checkpoint", 3, *stored)

    fit_until_crash(kind(checkpoint_every=0, **options), text, saves=2)
    resumed = kind(**options).fit(text)
    assert np.array_equal(resumed.vectors.matrix, kind(textbook=True, **SMALL).fit(text).vectors.matrix)


def test_version_3_model_opens_with_its_finishing():
    model = fastvec.load_model(Path(__file__).parents[2] / "data/word2vec-v3.model")
    np.testing.assert_allclose(model.vectors["w1"][:4], [0.33763, 0.107105, 0.0905882, -0.103589], rtol=1e-4)
    assert model.get_params()["sample"] is None and "zorb" in model.update([["w1", "zorb"] * 50] * 9).vectors


@pytest.mark.slow
@pytest.mark.parametrize("kind", [SkipGram, CBOW])
def test_the_defaults_beat_the_textbook_on_real_text(kind, real_data):
    scores = [
        fastvec.evaluate.similarity(
            kind(textbook=textbook).fit(real_data("corpus/mix-small.txt")).vectors, real_data("eval/men.tsv")
        ).spearman
        for textbook in (True, False)
    ]
    assert scores[1] > scores[0] + 0.1  # The gain is about 0.2, and seeds differ by 0.01.


@pytest.mark.parametrize("kind", [SkipGram, CBOW])
@pytest.mark.parametrize("run", [["*"], ["<", "br", "/", ">"]])
def test_runs_of_repeated_tokens_do_not_inflate_the_weights(kind, run, zipf_lines):
    lines = zipf_lines(6000, words=900)
    lines[::20] = [run * 40] * 300
    table = kind(dim=32, epochs=3, sample=0, threads=1).fit(lines)._parameters.table
    assert np.linalg.norm(table.matrix, axis=1).max() < 30  # Without damping, skip-gram diverges.
