"""Each kernel beside NumPy and Numba, on small inputs: pytest benchmarks [-k search]."""

from itertools import islice

import numpy as np
import pytest

import fastvec
from data import DEFAULT_FOLDER
from harness import baselines
from harness.jobs.kernels import IMPLEMENTATIONS, QUERIES, workload

ROWS = 50_000


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernels") / "corpus.txt"
    with open(DEFAULT_FOLDER / "corpus/mix-small.txt", "rb") as lines:
        path.write_bytes(b"".join(islice(lines, 4_000)))
    return path


@pytest.mark.parametrize(
    ("kernel", "implementation"), [(kernel, name) for kernel, names in IMPLEMENTATIONS.items() for name in names]
)
def test_kernel(benchmark, corpus, kernel, implementation):
    call = workload(kernel, implementation, corpus, ROWS, threads=2)
    result = benchmark.pedantic(call, rounds=3, warmup_rounds=1)

    words, counts = baselines.cooccurrence(corpus)
    if kernel == "counting":
        found = result if implementation == "numpy" else result.to_scipy()
        assert (found.nnz, found.sum()) == (counts.nnz, pytest.approx(counts.sum(), rel=1e-4))
    elif kernel == "search":
        assert result[:, 0].tolist() == list(range(QUERIES))  # Each query is a row, and so its own nearest.
    elif kernel == "parsing":
        assert result.shape == (ROWS, 50)
        assert result[0, :2].tolist() == pytest.approx([0.418, 0.24968])
    else:
        assert result.shape == (len(words), 100)
        assert 0.02 < np.abs(result).max() < 10  # Rows start within 0.01 of zero.


@pytest.mark.parametrize("model", ["skipgram", "cbow", "glove"])
def test_numpy_baseline_learns_which_words_share_lines(tmp_path, model):
    random = np.random.default_rng(0)
    corpus = tmp_path / "topics.txt"
    # One word in twenty is off topic, since GloVe learns nothing from pairs that never occur.
    topics = np.arange(1_500)[:, None] % 2 ^ (random.random((1_500, 20)) < 0.05)
    corpus.write_text("\n".join(" ".join(f"{'ab'[topic]}{random.integers(60)}" for topic in line) for line in topics))
    if model == "glove":
        words, counts = baselines.cooccurrence(corpus)
        matrix = baselines.glove(counts, epochs=20)
    else:
        words, matrix = baselines.word2vec(corpus, model, epochs=3)
    vectors = fastvec.Vectors(words, matrix)
    assert all(vectors.most_similar(word)[0][0][0] == word[0] for word in words)
