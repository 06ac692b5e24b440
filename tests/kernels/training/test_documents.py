"""Doc2Vec's training and inference against plain float64 arithmetic."""

import numpy as np
import pytest

from fastvec._kernels.training import HIERARCHICAL, NEGATIVE, Frozen, Plan, Tags, Weights, infer_rows, word2vec
from fastvec.models._base import padded
from fastvec.models._word2vec._huffman import build_tree, word_paths

END, WORDS, NEGATIVE_WORD = 0xFFFFFFFF, 30, 3
ALWAYS = np.array([END], np.uint32)
NEGATIVES = np.array([[0, 0, NEGATIVE_WORD]] * WORDS, np.uint32)
PATH_STARTS, PATHS = word_paths(build_tree(np.arange(WORDS, 0, -1)))
RANDOM = np.random.default_rng(0)
LINES = [RANDOM.integers(WORDS, size=size).tolist() for size in [0, 5, 1, 0, 0, 90, 2, *[17] * 9, 0]]
TAG_LISTS = [[line, 17 + line % 2, 19][: line % 4] for line in range(len(LINES))]


def targets(word, loss):
    if loss == HIERARCHICAL:
        return np.divmod(PATHS[PATH_STARTS[word] : PATH_STARTS[word + 1]], 2)
    rows = np.array([word] + [NEGATIVE_WORD] * 2 * (word != NEGATIVE_WORD))
    return rows, np.arange(len(rows)) == 0


def errors(scores, labels):
    return labels - 1 / (1 + np.exp(-scores))


def context_of(line, at, reach):
    return line[max(0, at - reach) : at] + line[at + 1 : at + 1 + reach]


def gradients(inputs, outputs, tag_lists, reach, cbow, loss):
    """The sum of all steps, each taken from the same weights."""
    to_inputs, to_outputs = np.zeros(inputs.shape), np.zeros(outputs.shape)
    for line, tags in zip(LINES, tag_lists, strict=True):
        for at, word in enumerate(line):
            if used := context_of(line, at, reach) + [WORDS + tag for tag in tags]:
                rows, labels = targets(word, loss)
                hidden = inputs[used].mean(0, keepdims=True) if cbow else inputs[used]
                g = errors(hidden @ outputs[rows].T, labels)
                np.add.at(to_inputs, used, g @ outputs[rows])
                np.add.at(to_outputs, rows, g.T @ hidden)
    return to_inputs, to_outputs


@pytest.mark.parametrize("loss", [NEGATIVE, HIERARCHICAL])
@pytest.mark.parametrize(("reach", "cbow"), [(0, False), (0, True), (2, False), (2, True)])
@pytest.mark.parametrize("listed", [False, True])
def test_tags_are_further_inputs_of_their_lines_windows(isa, listed, reach, cbow, loss):
    """At so low a rate that the order of the steps hardly counts, in chunks that cut lines."""
    dim, rate, tag_lists = 20, 1e-5, TAG_LISTS if listed else [[line] for line in range(len(LINES))]
    ids = np.array([word for line in LINES for word in [*line, END]], np.uint32)
    starts = np.cumsum([0, *map(len, tag_lists)])[: None if listed else 0]
    tags = Tags(np.flatnonzero(ids == END), WORDS, starts, np.concatenate(tag_lists).astype(np.uint32), 3)
    plan = Plan(ids, ALWAYS, NEGATIVES, dim, reach, reach, False, cbow, loss, 2, WORDS, PATH_STARTS, PATHS, tags=tags)
    before = np.zeros((2, WORDS + 20, padded(dim)), np.float32)
    before[..., :dim] = np.random.default_rng(1).normal(0, 0.3, (2, WORDS + 20, dim))
    inputs, outputs = after = before.copy()
    for span in (0, 3), (3, 7), (7, 60), (60, len(ids)):
        word2vec.train_chunk(plan, Weights(inputs, outputs, inputs[:0], outputs[:0]), *span, 7, rate, rate)
    for moved, expected in zip(after - before, gradients(*before, tag_lists, reach, cbow, loss), strict=True):
        # One step is about 0.2 here. The weights drift meanwhile, which changes a row's sum by up to 3%.
        assert np.all(np.abs(moved / rate - expected).max(1) <= 0.02 + 0.03 * np.abs(expected).max(1))


def inferred(line, inputs, outputs, reach, loss, rates):
    document = np.zeros(inputs.shape[1])
    for rate in rates:
        if reach:
            for at, word in enumerate(line):
                rows, labels = targets(word, loss)
                hidden = np.mean([document, *inputs[context_of(line, at, reach)]], axis=0)
                document += rate * errors(outputs[rows] @ hidden, labels) @ outputs[rows]
            continue
        for first in range(0, len(line), 256):  # DBOW takes 16 output rows at a time, from batches of words.
            rows, labels = np.hstack([targets(word, loss) for word in line[first : first + 256]])
            for step in (slice(start, start + 16) for start in range(0, len(rows), 16)):
                document += rate * errors(outputs[rows[step]] @ document, labels[step]) @ outputs[rows[step]]
    return document


@pytest.mark.parametrize("dim", [1, 7, 16, 37])
@pytest.mark.parametrize(("reach", "loss"), [(0, NEGATIVE), (2, NEGATIVE), (0, HIERARCHICAL), (1, HIERARCHICAL)])
def test_inference_matches_float64(isa, dim, reach, loss):
    inputs, outputs = np.random.default_rng(dim).normal(0, dim**-0.5, (2, WORDS, dim)).astype(np.float32)
    model = Frozen(ALWAYS, 7, outputs, NEGATIVES, 2, inputs, reach, reach, False)
    if loss == HIERARCHICAL:
        model = model._replace(negative=0, nodes=outputs, path_starts=PATH_STARTS, paths=PATHS, longest_path=WORDS)
    lines, rates = [*LINES[:5], LINES[5] * 3, LINES[6]], np.array([0.1, 0.05])
    rows = np.full((len(lines), dim), np.nan, np.float32)
    infer_rows(model, np.concatenate(lines).astype(np.uint32), np.cumsum([0, *map(len, lines)]), rates, rows)
    np.testing.assert_allclose(rows, [inferred(line, inputs, outputs, reach, loss, rates) for line in lines], atol=5e-5)
