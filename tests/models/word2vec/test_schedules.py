"""Sharing word2vec's work among many threads, shards and ranks."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from fastvec import CBOW, SkipGram
from fastvec._kernels.training import NEGATIVE, HotRows, Plan, Steps, word2vec
from fastvec._parallel import Communicator
from fastvec.models._base import _hogwild, _weights
from fastvec.models._word2vec import _plan_trainer, _shards
from fastvec.models._word2vec._ranks import Ranks
from fastvec.models._word2vec._schedule import EpochWork, Work, plain
from fastvec.models._word2vec._threads import Threads, share_among_threads


@pytest.fixture(autouse=True)
def as_text(monkeypatch):
    """The made-up words of these tests are as evenly frequent as a graph's nodes."""
    monkeypatch.setattr(_plan_trainer, "is_flat", lambda counts: False)


def zeros(rows=300):
    return list(np.zeros((2, rows, 16), np.float32))


def epoch_of(train):
    return EpochWork(train, 0, lambda _: 0.0, lambda *_: None)


@pytest.mark.parametrize(("threads", "copies"), [(1, 0), (2, 2), (16, 2), (17, 3), (64, 8), (1024, 128)])
def test_copies_of_the_hot_rows_grow_with_the_threads(threads, copies):
    hogwild, weights = share_among_threads(Work(zeros(), 1000, 10, 1, threads), hot_copies=True)
    assert len(hogwild.copies) == copies
    assert len({id(hogwild.copy_for(worker)) for worker in range(threads)}) == len(weights) == max(1, copies)


def test_skip_gram_merges_its_copies_eight_times_as_often_with_subwords(monkeypatch, lines):
    periods, hot_rows = [], _hogwild.HotRows
    monkeypatch.setattr(_hogwild, "HotRows", lambda *given: periods.append(given[3]) or hot_rows(*given))
    for subwords in None, (2, 3):
        SkipGram(dim=8, epochs=1, threads=2, subwords=subwords).fit(lines)
    assert periods[0] == 8 * periods[1]


@pytest.mark.parametrize(
    ("kind", "options", "limit"),
    [
        (CBOW, {}, 1.9),
        (CBOW, {"deterministic": True}, 1.33),
        (SkipGram, {"loss": "hierarchical"}, 1.33),
        (SkipGram, {"learning_rate": 0.05}, 1.33),
    ],
)
def test_rows_that_settle_between_merges_get_a_lower_limit(monkeypatch, lines, kind, options, limit):
    mergers = []
    monkeypatch.setattr(_shards, "_MIN_STRETCH", 3)
    for module in _hogwild, _shards:
        monkeypatch.setattr(module, "HotRows", lambda *given: mergers.append(HotRows(*given)) or mergers[-1])
    kind(dim=8, epochs=1, threads=2, **options).fit(lines)
    assert [merger.limit for merger in mergers] == pytest.approx([limit])


@pytest.mark.parametrize(("cbow", "parts", "stretch"), [(False, 0, 3072), (False, 2, 1024), (True, 2, 2048)])
def test_skip_grams_shards_take_shorter_steps_with_subwords(monkeypatch, cbow, parts, stretch):
    monkeypatch.setattr(_shards, "Steps", lambda *_: None)
    monkeypatch.setattr(_shards, "max_rows", lambda *_: 0)
    plan = SimpleNamespace(cbow=cbow, dim=16, loss=NEGATIVE, tags=None, parts=range(parts), part_starts=[0, parts])
    length = 32 * 6144 * 100
    assert _shards.SparseShards(Work(zeros(), length, 32_768, 1, 2), plan).chunks == length // (32 * stretch)


@pytest.mark.parametrize("start", [0, 5, 99])
def test_tasks_cover_the_rest_of_an_epoch_once(start):
    seen = np.zeros(1000, int)

    def train(_weights, first, last):
        seen[first:last] += 1

    assert Threads(Work(zeros(), 1000, 10, 16, 3), True).advance(epoch_of(train), start, lambda: False) == 100
    assert seen.tolist() == [0] * (10 * start) + [1] * (1000 - 10 * start)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [SkipGram, CBOW])
@pytest.mark.parametrize("options", [{}, {"loss": "hierarchical"}, {"loss": "softmax"}, {"subwords": (2, 3)}])
def test_32_stretches_learn_the_same_on_any_threads(monkeypatch, kind, options, lines, purity):
    monkeypatch.setattr(_shards, "_MIN_STRETCH", 3)  # So that this short text gets them all.
    monkeypatch.setattr(_shards, "_HOT_VALUES", 20 * 32)  # And some rows are not hot.
    shards = []
    monkeypatch.setattr(_shards, "Steps", lambda *given: shards.append(given[2]) or Steps(*given))
    runs = [kind(dim=20, epochs=3, sample=0, deterministic=True, threads=n, **options).fit(lines) for n in (1, 40)]
    assert shards == [32, 32]
    assert len({(run.vectors.matrix.tobytes(), run.history[-1].loss) for run in runs}) == 1
    assert purity(runs[0].vectors) > 0.9


@pytest.mark.parametrize("hot_rows", [0, 10, 300])
@pytest.mark.parametrize("cbow", [False, True])
def test_a_step_merges_what_each_shard_learns_alone(isa, cbow, hot_rows):
    random = np.random.default_rng(0)
    ids = np.append(random.zipf(1.3, 199) % 300, [2**32 - 1]).astype(np.uint32)
    tables = np.array([2**32 - 1], np.uint32), np.array([[0, 0, 7]], np.uint32)
    plan = Plan(ids, *tables, 16, 2, 2, False, cbow, NEGATIVE, 2, 3)
    model = random.normal(0, 0.5, (2, 300, 16)).astype(np.float32)
    alone = np.array([model] * (3 if hot_rows else 5))
    reports = [
        word2vec.train_chunk(
            plan, plain(list(alone[stretch % len(alone)])), 40 * stretch, 40 * stretch + 40, 1, 0.1, 0.1
        )
        for stretch in range(5)
    ]
    d = alone.astype(float) - model
    scale = np.minimum(1, 1.9 * (d**2).sum((0, 3)) / np.maximum((d.sum(0) ** 2).sum(2), 1e-300))
    expected = model + scale[..., None] * d.sum(0)
    assert 0 < scale[1, 7] < 1

    first = model[:, :hot_rows]
    hot = HotRows(list(first), [list(first.copy()) for _ in alone], 16, 1) if hot_rows else None
    (report,) = Steps(plan, plain(list(model)), 5, 1, 3, hot).take(0, np.array([0.1]), 1, np.array([300], np.int64))
    np.testing.assert_allclose(model, expected, atol=1e-5)
    np.testing.assert_allclose(report, np.sum(reports, 0))


def test_shards_with_hot_rows_pause_only_when_the_model_holds_all_that_they_learned(monkeypatch):
    for name, value in {"_MIN_STRETCH": 8, "_HOTTEST": 16, "_MAX_CYCLE": 8}.items():
        monkeypatch.setattr(_shards, name, value)
    random = np.random.default_rng(0)
    ids = np.append(random.integers(300, size=9999), 2**32 - 1).astype(np.uint32)
    tables = np.array([2**32 - 1], np.uint32), np.array([[0, 0, 7]], np.uint32)
    plan = Plan(ids, *tables, 16, 2, 2, False, True, NEGATIVE, 2, 3)
    whole = random.normal(0, 0.5, (2, 300, 16)).astype(np.float32)
    resumed, epoch, stops = whole.copy(), epoch_of(None)._replace(rate=lambda _: 0.05), [0]

    def schedule(model, threads):
        return _shards.SparseShards(Work(list(model), len(ids), 30, 1, threads), plan)

    steps = schedule(whole, 1).advance(epoch, 0, lambda: False)
    while stops[-1] < steps:
        stops.append(schedule(resumed, 2).advance(epoch, stops[-1], [True, False].pop))
    assert stops == [*range(0, steps, 8), steps]
    assert np.array_equal(resumed, whole)


def test_a_rank_keeps_its_threads_and_trains_during_a_merge():
    trainers, second_step, overlapped = set(), threading.Event(), []
    merging = threading.Event()

    class SlowCommunicator(Communicator):
        def allreduce(self, array):
            merging.set()
            overlapped.append(second_step.wait(10))

    def train(weights, first, last):
        trainers.add(threading.current_thread())
        if first >= 40:
            merging.wait(10)
            second_step.set()
        weights.inputs[first // 20] += 1

    model = zeros()
    schedule = Ranks(Work(model, 400, 10, 1, 2), False, SlowCommunicator(), 16)
    assert schedule.advance(epoch_of(train), 0, lambda: False) == 10
    assert all(overlapped)
    assert len(trainers) <= 2
    assert model[0][:, 0].tolist() == [1] * 20 + [0] * 280


def test_a_rank_takes_each_step_once_if_a_thread_starts_after_the_last(monkeypatch):
    started, awaited = [], threading.Event()

    class LateThread(threading.Thread):
        def run(self):
            started.append(self)
            if started[0] is not self:
                awaited.wait(10)
            super().run()

        def join(self):
            awaited.set()
            super().join()

    def train(weights, first, last):
        weights.inputs[first // 20] += 1

    monkeypatch.setattr(threading, "Thread", LateThread)
    model, pauses = zeros(), [False] * 9
    assert Ranks(Work(model, 400, 10, 1, 2), False, Communicator(), 16).advance(epoch_of(train), 0, pauses.pop) == 10
    assert model[0][:, 0].tolist() == [1] * 20 + [0] * 280


@pytest.mark.parametrize("failing", ["train", "merge"])
def test_a_failure_ends_all_of_a_ranks_threads(failing):
    def fail(*_):
        raise ZeroDivisionError

    comm, before = Communicator(), threading.active_count()
    comm.allreduce = fail if failing == "merge" else comm.allreduce
    epoch = epoch_of(fail if failing == "train" else lambda *_: None)
    with pytest.raises(ZeroDivisionError):
        Ranks(Work(zeros(), 400, 10, 1, 3), True, comm, 16).advance(epoch, 0, lambda: False)
    assert threading.active_count() == before


def test_the_rate_holds_for_half_an_epoch_and_then_falls(monkeypatch, lines):
    rates, train = [], word2vec.train_chunk

    def note(plan, weights, first, last, key, first_rate, last_rate):
        if first_rate:
            rates.append((last / len(plan.ids), last_rate))
        return train(plan, weights, first, last, key, first_rate, last_rate)

    monkeypatch.setattr(word2vec, "train_chunk", note)
    SkipGram(dim=4, epochs=1, threads=1, learning_rate=0.02).fit(lines)
    progress, seen = np.transpose(rates)
    np.testing.assert_allclose(seen, np.interp(progress, [0.5, 1], [0.02, 2e-6]))
    assert progress[0] < 0.5


def test_one_long_word_does_not_make_the_shards_too_large_for_memory(monkeypatch):
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (4000, 6))]
    text = [words, [words[0], "".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 300))]]
    monkeypatch.setattr(_shards, "_MIN_STRETCH", 1)
    monkeypatch.setattr(_weights, "usable_memory_bytes", lambda: 30_000_000)  # The model takes 4 MB.
    options = {"dim": 16, "epochs": 1, "min_count": 1, "subwords": (3, 6), "deterministic": True, "window": 20}
    assert len({SkipGram(threads=n, **options).fit(text).vectors.matrix.tobytes() for n in (1, 3)}) == 1


@pytest.mark.parametrize("options", [{"window": 200}, {"window": 50, "negative": 30}, {"learning_rate": 0.2}])
def test_cbow_takes_large_steps_one_window_at_a_time(options):
    text = [np.random.default_rng(0).choice(list("abc"), 20_000).tolist()]
    model = CBOW(dim=32, epochs=2, threads=1, sample=0, **options).fit(text)
    assert model.history[-1].loss < 4.5


@pytest.mark.parametrize(("rows", "share", "limit"), [(300, 1, 1.33), (2000, 1, 1.9), (2000, 0.7, 1.33)])
def test_agreeing_threads_and_ranks_overshoot_only_once(rows, share, limit):
    both, sent = threading.Barrier(2), []

    class FourAlike(Communicator):
        def allreduce(self, array):
            sent.append(array[0, 0])
            array *= 4

    def train(weights, first, _last):
        if first < 40:
            both.wait(10)  # So that each thread takes one part.
            weights.hot_inputs[0] = 1
            both.wait(10)

    work = Work(zeros(rows), 80, 10, 1, 2, share_of_limit=share)
    Ranks(work, True, FourAlike(), 16).advance(epoch_of(train), 0, lambda: False)
    assert sent[0] == pytest.approx(1)  # In the first merge, though the threads themselves merged nothing.
    np.testing.assert_allclose(work.model[0][0], limit, rtol=1e-5)
