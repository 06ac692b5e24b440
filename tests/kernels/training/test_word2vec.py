"""The kernels against plain float64 arithmetic."""

from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastvec import _kernels
from fastvec._kernels.training import word2vec
from fastvec._kernels.training.word2vec_plan import HIERARCHICAL, NEGATIVE, SOFTMAX, Plan, Weights
from fastvec.models._base._weights import padded
from fastvec.models._word2vec._huffman import build_tree, grow_tree, word_paths, word_probabilities
from fastvec.models._word2vec._ngram_rows import NgramRows
from fastvec.models._word2vec._sampling import keep_thresholds, negative_table

END, WORDS, RATE = 0xFFFFFFFF, 40, 0.05
NEGATIVE_WORD = 3
both_backends = pytest.mark.parametrize("backend", _kernels.BACKENDS)


def make_plan(ids, **changes):
    plan = Plan(
        ids=np.array(ids, np.uint32),
        keep=np.array([END], np.uint32),
        negatives=np.array([[0, 0, NEGATIVE_WORD]] * WORDS, np.uint32),
        dim=8,
        left=2,
        right=2,
        shrink=False,
        cbow=False,
        loss=NEGATIVE,
        negative=1,
        max_outputs=WORDS,
        max_parts=3,
    )
    plan.ids.flags.writeable = False
    return plan._replace(**changes)


def random_weights(dim, hot=0):
    inputs, outputs = np.zeros((2, WORDS, padded(dim)), np.float32)
    inputs[:, :dim], outputs[:, :dim] = np.random.default_rng(dim).normal(0, dim**-0.25, (2, WORDS, dim))
    return Weights(inputs, outputs, inputs[:hot].copy(), outputs[:hot].copy())


def train(plan, weights, backend="native", rate=RATE, span=None):
    return _kernels.load("training.word2vec", backend).train_chunk(
        plan, weights, *(span or (0, len(plan.ids))), 7, rate, rate
    )


def windows(plan, rotated=True):
    line = []
    for word in plan.ids.tolist():
        if word != END:
            line.append(word)
            continue
        for at, centre in enumerate(line):
            before = line[max(0, at - plan.left) : at]
            if rotated:  # The native kernel puts the first word in the centre's place.
                before = before[1:] + before[:1]
            if context := before + line[at + 1 : at + 1 + plan.right]:
                yield centre, context
        line = []


def gradient(scores, labels, softmax=False):
    if softmax:
        log_p = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return RATE * (labels - np.exp(log_p)), -(log_p @ labels).sum()
    return RATE * (labels - 1 / (1 + np.exp(-scores))), (np.logaddexp(0, scores) - labels * scores).sum()


def step(inputs, context, outputs, rows, labels, softmax):
    """Scores all the inputs, and then updates them two at a time."""
    scored = inputs[context]
    g, loss = gradient(scored @ outputs[rows].T, labels, softmax)
    for pair in (slice(i, i + 2) for i in range(0, len(context), 2)):
        x = scored[pair] if softmax else inputs[context[pair]]
        for j, row in enumerate(rows):
            np.add.at(inputs, context[pair], g[pair, j, None] * outputs[row])
            outputs[row] += g[pair, j] @ x
    return loss


def reference(plan, weights, inputs_at_once=12):
    inputs, outputs, loss = weights.inputs.astype(float), weights.outputs.astype(float), 0.0
    for centre, context in windows(plan, rotated=inputs_at_once > 1):
        if plan.loss == SOFTMAX:
            rows, labels = np.arange(WORDS), np.arange(WORDS) == centre
        elif plan.loss == HIERARCHICAL:
            rows, labels = np.divmod(plan.paths[plan.path_starts[centre] : plan.path_starts[centre + 1]], 2)
        else:
            rows = np.array([centre] + [NEGATIVE_WORD] * plan.negative * (centre != NEGATIVE_WORD))
            labels = np.arange(len(rows)) == 0
        mean, size = inputs[context].mean(0, keepdims=True), WORDS if plan.loss == SOFTMAX else 6
        x, used = (mean.copy(), [0]) if plan.cbow else (inputs, context)
        half = (len(used) + 2) // 4 * 2 if plan.loss == NEGATIVE and len(used) > 12 else len(used)
        for part, j in product((used[:half], used[half:]), range(0, len(rows), size)):
            for i in range(0, len(part), inputs_at_once):
                targets = rows[j : j + size], 1.0 * labels[j : j + size]
                loss += step(x, part[i : i + inputs_at_once], outputs, *targets, plan.loss == SOFTMAX)
        if plan.cbow:
            np.add.at(inputs, context, x - mean)
    return inputs, outputs, loss


def sharing_reference(plan, weights):
    """CBOW averages a batch of windows, and then takes four at once, a quarter of the batch apart, against up to five
    negatives at a time.
    """
    inputs, outputs, loss = weights.inputs.astype(float), weights.outputs.astype(float), 0.0
    every = list(windows(plan))
    rounds, before = -(-len(every) // 4), inputs.copy()
    for first in range(rounds):
        centres, contexts = map(list, zip(*every[first::rounds], strict=True))
        x = np.array([before[context].mean(0) for context in contexts])
        steps, others = np.zeros_like(x), np.array(centres) != NEGATIVE_WORD
        for drawn in range(0, plan.negative, 5):
            negatives, count = outputs[NEGATIVE_WORD].copy(), min(5, plan.negative - drawn)
            g_negative, negative_loss = gradient(x[others] @ negatives, 0)
            if drawn == 0:
                g, centre_loss = gradient((x * outputs[centres]).sum(1), 1)
                loss += centre_loss
                for i, centre in enumerate(centres):
                    steps[i] += g[i] * outputs[centre]
                    outputs[centre] += g[i] * x[i]
            steps[others] += count * g_negative[:, None] * negatives
            outputs[NEGATIVE_WORD] += count * g_negative @ x[others]
            loss += count * negative_loss
        for context, change in zip(contexts, steps, strict=True):
            np.add.at(inputs, context, change)
    return inputs, outputs, loss


def assert_agrees(plan, backend="native", **how):
    weights = random_weights(plan.dim)
    sharing = backend == "native" and plan.cbow and plan.loss == NEGATIVE
    inputs, outputs, loss = sharing_reference(plan, weights) if sharing else reference(plan, weights, **how)
    assert train(plan, weights, backend)[2] == pytest.approx(loss, rel=1e-4)
    # float32 rounding over some hundreds of steps; one step moves a weight by about 1e-2.
    np.testing.assert_allclose(weights.inputs, inputs, atol=5e-5)
    np.testing.assert_allclose(weights.outputs, outputs, atol=5e-5)


TEXT = [*range(25), END, 30, END, *range(39, 30, -1), END]


@pytest.mark.slow
@example(dim=20, reach=(13, 14), negative=7, cbow=False, loss=NEGATIVE)
@given(
    dim=st.integers(1, 130) | st.just(300),
    reach=st.tuples(st.integers(0, 9), st.integers(1, 9)),
    negative=st.integers(1, 20),
    cbow=st.booleans(),
    loss=st.sampled_from([NEGATIVE, HIERARCHICAL, SOFTMAX]),
)
def test_native_steps_match_float64(isa, dim, reach, negative, cbow, loss):
    starts, paths = word_paths(build_tree(np.int64(1.5 ** np.arange(WORDS, 0, -1) ** 0.8)))
    ids = [*TEXT, 7, 7, 8, 7, 7, 7, 9, END]
    plan = make_plan(ids, path_starts=starts, paths=paths, dim=dim, negative=negative, cbow=cbow, loss=loss)
    assert_agrees(plan._replace(left=reach[0], right=reach[1]))


@pytest.mark.parametrize("loss", [NEGATIVE, HIERARCHICAL])
def test_a_stand_in_for_each_row_changes_nothing(loss):
    """Over several stretches of a long chunk, with lines of one word between the others."""
    starts, paths = word_paths(build_tree(np.arange(WORDS, 0, -1)))
    plan = make_plan([*TEXT, *[5, END] * 20] * 250, path_starts=starts, paths=paths, loss=loss)
    plain, staged = random_weights(8), random_weights(8)
    expected = train(plan, plain, rate=1e-5)
    assert train(plan._replace(shares=np.ones(WORDS, np.float32)), staged, rate=1e-5) == pytest.approx(expected)
    np.testing.assert_allclose(staged.inputs, plain.inputs, atol=1e-4)
    assert np.abs(plain.inputs - random_weights(8).inputs).max() > 1e-2


def test_cbow_takes_a_batch_of_few_different_words_in_order(isa):
    plan, weights = make_plan([*[7, 8, 9] * 40, END], cbow=True), random_weights(8)
    inputs, outputs, _ = reference(plan, weights)
    train(plan, weights)
    np.testing.assert_allclose([weights.inputs, weights.outputs], [inputs, outputs], atol=5e-5)


def test_cbow_spreads_a_step_over_the_window_that_it_averaged(isa):
    """With an axis for each word, an output row shows its window, and an input row the windows that it is in."""
    plan = make_plan([*range(4, WORDS), END], dim=2 * WORDS, left=5, right=3, shrink=True, cbow=True)
    weights = random_weights(2 * WORDS)
    weights.inputs[:], weights.outputs[:] = np.eye(WORDS, 2 * WORDS), np.eye(WORDS, 2 * WORDS, WORDS)
    train(plan, weights)
    means, steps = weights.outputs[4:, 4:WORDS] / (RATE / 2), weights.inputs[4:, WORDS + 4 :].T / (RATE / 2)
    np.testing.assert_allclose(steps, steps > 0.5, atol=1e-5)
    np.testing.assert_allclose(means, steps / steps.sum(1, keepdims=True), atol=1e-5)
    assert len({round(steps[centre].sum()) for centre in (8, 24, 32)}) > 1  # The runs have reaches of their own.


@pytest.mark.parametrize("cbow", [False, True])
def test_numba_steps_match_float64(cbow):
    assert_agrees(make_plan(TEXT, dim=21, left=3, right=1, cbow=cbow), "numba", inputs_at_once=1)


def test_hot_rows_stand_in_for_the_first_rows(isa):
    plan, plain, split = make_plan(TEXT), random_weights(8), random_weights(8, hot=10)
    train(plan, plain), train(plan, split)
    assert np.array_equal(np.vstack([split.hot_inputs, split.inputs[10:]]), plain.inputs)
    assert np.array_equal(np.vstack([split.hot_outputs, split.outputs[10:]]), plain.outputs)
    assert np.array_equal(split.inputs[:10], random_weights(8).inputs[:10])


def test_each_part_of_a_word_gets_the_words_whole_change(isa):
    parts, starts = np.arange(24, dtype=np.uint32), np.arange(0, 25, 3)
    plan, weights = make_plan([*range(8), END]), random_weights(8)
    before = weights.inputs.copy()
    before_means = np.resize(before[:24].reshape(8, 3, -1).mean(1), before.shape)
    means, outputs, _ = reference(plan, weights._replace(inputs=before_means))
    train(plan._replace(parts=parts, part_starts=starts), weights)
    np.testing.assert_allclose((weights.inputs - before)[:24], np.repeat((means - before_means)[:8], 3, 0), atol=1e-5)
    np.testing.assert_allclose(weights.outputs, outputs, atol=1e-5)


def test_one_row_for_all_that_are_alike_learns_as_they_would(isa):
    """Bucket 0 is every word's, 1 and 2 are the first two words', and 6 is twice in the third."""
    buckets = [[0, 1, 2, 3, 4], [0, 1, 2, 5], [0, 6, 6, 7], [0, 8, 9]]
    layout = np.cumsum([0, *map(len, buckets)]), np.concatenate(buckets), np.array([9, 7, 5, 3])
    apart, joined = NgramRows(*layout), NgramRows(*layout)
    joined.join_alike()
    assert np.diff(joined.part_starts).tolist() == [3, 3, 4, 2]
    own, standing = ([*rows.word_rows, *rows.bucket_rows] for rows in (apart, joined))
    expected, weights = random_weights(8), random_weights(8)
    expected.inputs[own] = weights.inputs[standing]
    for rows, model in (apart, expected), (joined, weights):
        parts = {"part_starts": rows.part_starts, "parts": rows.parts, "part_weights": rows.part_weights}
        train(make_plan([0, 1, 2, 3, 1, 0, 2] * 5 + [END], max_parts=6, **parts), model)
    np.testing.assert_allclose(weights.inputs[standing], expected.inputs[own], atol=1e-5)
    np.testing.assert_allclose(weights.outputs, expected.outputs, atol=1e-5)


@both_backends
@given(lengths=st.lists(st.integers(1, 40), min_size=1, max_size=6), size=st.integers(1, 50), thinned=st.booleans())
def test_cutting_into_pieces_loses_no_word_or_pair(backend, lengths, size, thinned):
    ids = [word for length in lengths for word in [*range(length), END]]
    plan = make_plan(ids, left=3, right=2, keep=np.array([END // 3] * 20 * thinned + [END], np.uint32))
    spans = [(start, min(start + size, len(ids))) for start in range(0, len(ids), size)]
    words, pairs, loss = np.sum([train(plan, random_weights(8), backend, 0.0, span) for span in spans], axis=0)
    assert (words, pairs, loss) == pytest.approx(train(plan, random_weights(8), backend, 0.0), rel=1e-5)
    assert words == sum(lengths)
    assert thinned or pairs == sum(len(context) for _, context in windows(plan))


@both_backends
@pytest.mark.parametrize("cbow", [False, True])
def test_negatives_follow_count_to_the_three_quarters(backend, cbow):
    counts = np.array([0, *(10_000 // np.arange(1, WORDS))])
    plan = make_plan([0] * 20_000 + [END], negatives=negative_table(counts, 0.75), left=1, right=0, negative=10)
    weights = random_weights(8)
    weights.inputs[:], weights.outputs[:] = 1, 0
    train(plan._replace(cbow=cbow), weights, backend, 2**-30)  # So small a rate that each draw moves its row alike.
    drawn = -weights.outputs[1:, 0] * 2**31
    expected = counts[1:] ** 0.75 / (counts**0.75).sum() * 199_990
    # Four standard deviations, where each draw serves four windows.
    assert np.all(np.abs(drawn - expected) < 4 * np.sqrt(4 * expected))


@both_backends
def test_reach_is_uniform_and_frequent_words_are_thinned(backend):
    ids = [0] * 100_000 + [END]
    assert train(make_plan(ids, left=5, right=5, shrink=True), random_weights(8), backend, 0.0)[1] == pytest.approx(
        600_000, rel=0.01
    )
    keep = keep_thresholds(np.array([100, 1, 1] + [1] * 898), 1e-3)  # r = 100, so 11 in 100 stay.
    kept = train(make_plan(ids, keep=keep, cbow=True), random_weights(8), backend, 0.0)[1]
    assert kept == pytest.approx(11_000, rel=0.03)


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=50).filter(any))
def test_alias_table_holds_the_exact_probabilities(counts):
    table, size = negative_table(np.array(counts), 0.75), len(counts)
    own = table[:, 0] / 2**32
    weights = np.array(counts) ** 0.75
    np.testing.assert_allclose(
        (np.bincount(table[:, 1], own) + np.bincount(table[:, 2], 1 - own, size)) / size,
        weights / weights.sum(),
        atol=1e-8,
    )


def test_huffman_codes_are_the_shortest():
    starts, _ = word_paths(build_tree(np.array([5, 45, 13, 12, 16, 9])))
    assert np.diff(starts).tolist() == [4, 1, 3, 3, 3, 4]


@pytest.mark.parametrize("added", [0, 1, 4])
def test_a_grown_tree_keeps_the_old_words_odds(added):
    random = np.random.default_rng(0)
    old, scores, rows = build_tree(np.arange(9, 0, -1)), random.normal(size=8), random.permutation(9 + added)[:9]
    tree = grow_tree(old, rows, np.ones(9 + added, np.int64))
    probabilities = word_probabilities(tree, np.concatenate([scores, np.zeros(added)]))
    assert probabilities.sum() == pytest.approx(1)
    kept = np.sort(probabilities[rows] / word_probabilities(old, scores))
    np.testing.assert_allclose(kept, [0.5 if added else 1] + [1] * 8)


def test_an_empty_piece_is_harmless():
    assert word2vec.train_chunk(make_plan([]), random_weights(8), 0, 0, 1, RATE, RATE) == (0, 0, 0)
