import errno
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import fastvec
from fastvec import Cooccurrence, GloVe
from fastvec._kernels.training import glove, glove_numba
from fastvec._migrations._checkpoints import _regridded
from fastvec.corpus import Grid
from fastvec.corpus._cooccurrence import _grid, _spill
from fastvec.models._base._checkpoint import Checkpoint
from fastvec.models._glove import _weights


def outcome(model):
    return model.vectors.matrix.tobytes(), model.biases.tobytes(), [epoch.loss for epoch in model.history]


@pytest.fixture(scope="module")
def large_counts():
    """Twice as many records as `memory="16MB"` keeps in memory."""
    random = np.random.default_rng(0)
    return Cooccurrence.from_scipy(random.integers(1, 200, (1000, 1000)), [f"w{i}" for i in range(1000)])


def test_threads_and_memory_do_not_change_a_byte(large_counts):
    expected = outcome(GloVe(dim=20, epochs=2, threads=1).fit(large_counts))
    for threads, memory in ((2, "2GB"), (16, "2GB"), (1, "16MB"), (5, "16MB"), (40, "25MB")):
        assert outcome(GloVe(dim=20, epochs=2, threads=threads, memory=memory).fit(large_counts)) == expected


@pytest.mark.slow
def test_128_threads_give_the_bytes_of_one(monkeypatch):
    monkeypatch.setattr(_weights, "_MIN_CHUNK_BYTES", 100_000)
    text = np.random.default_rng(0).integers(4500, size=(3000, 20))
    expected = outcome(GloVe(dim=4, epochs=2, min_count=1, threads=1).fit(text))
    for threads in (3, 128):
        started, alive = threading.active_count(), []
        callbacks = [lambda model, alive=alive: alive.append((threading.enumerate(), outcome(model)))]
        assert outcome(GloVe(dim=4, epochs=2, min_count=1, threads=threads, callbacks=callbacks).fit(text)) == expected
        (first, _), (second, seen) = alive
        assert first == second and len(first) == started + threads - 1 and seen == expected
        assert threading.active_count() == started


@pytest.mark.parametrize("threads", [1, 5, 16])
def test_every_block_meets_the_others_diagonal_by_diagonal(lines, monkeypatch, threads):
    counts, tiles = fastvec.cooccurrence(lines), []
    grid = _grid.Grid(len(counts.words))

    def watched(rows, biases, records, *rest):
        tiles.append((records[0, :2] // grid.block_rows).tolist())
        return glove.train(rows, biases, records, *rest)

    monkeypatch.setattr(glove_numba, "train", watched)
    watched_model = GloVe(dim=4, epochs=2, threads=threads, backend="numba").fit(counts)
    for side, block in np.ndindex(2, grid.blocks):
        diagonals = [(tile[1] - tile[0]) % grid.blocks for tile in tiles if tile[side] == block]
        assert diagonals == [*range(grid.blocks)] * 2
    assert outcome(watched_model) == outcome(GloVe(dim=4, epochs=2).fit(counts))


def test_the_history_reports_the_objective(lines, monkeypatch):
    monkeypatch.setattr(_grid, "MAX_BLOCK_ROWS", 5)  # The grid of a large vocabulary.
    counts = fastvec.cooccurrence(lines)
    model = GloVe(dim=10, epochs=12, x_max=30, alpha=0.6, threads=3).fit(counts)
    cells = counts.to_scipy().tocoo()
    products = np.sum(model.word_vectors.matrix[cells.row] * model.context_vectors.matrix[cells.col], axis=1)
    errors = products + model.biases[cells.row] + model.context_biases[cells.col] - np.log(cells.data)
    objective = np.mean(np.minimum(cells.data / 30, 1) ** 0.6 * errors**2) / 2
    # The history averages over an epoch in which the weights still move.
    assert objective == pytest.approx(model.history[-1].loss, rel=0.15)
    assert objective < model.history[0].loss * 0.8 and model.history[0].words == len(counts)
    assert np.array_equal(model.vectors.matrix, model.word_vectors.matrix + model.context_vectors.matrix)


def test_counts_of_low_rank_are_recovered():
    random = np.random.default_rng(1)
    logs = random.normal(0, 0.7, (60, 3)) @ random.normal(0, 0.7, (3, 60)) + 6
    counts = Cooccurrence.from_scipy(np.exp(logs), [f"w{i}" for i in range(60)])
    model = GloVe(dim=6, epochs=60, threads=1).fit(counts)
    products = model.word_vectors.matrix @ model.context_vectors.matrix.T
    assert np.abs(products + model.biases[:, None] + model.context_biases - logs).mean() < 0.02


def test_numba_agrees_with_the_native_kernel(lines):
    native, numba = (GloVe(dim=10, epochs=2, backend=backend).fit(lines) for backend in ("native", "numba"))
    np.testing.assert_allclose(numba.vectors.matrix, native.vectors.matrix, atol=5e-3)  # Only rounding differs.


@pytest.mark.parametrize("count", [1e12, 1e300, 1e-300])
def test_fifty_words_with_extreme_counts_give_finite_vectors(count):
    matrix = np.random.default_rng(0).uniform(0.1, 1, (50, 50)) * count
    model = GloVe(dim=500).fit(Cooccurrence.from_scipy(matrix, [f"w{i}" for i in range(50)]))
    assert np.isfinite(model.vectors.matrix).all() and model.history[-1].loss < 0.5


@pytest.mark.parametrize("rate", [1e3, 1e30, 1e300])
def test_divergence_is_an_error_on_many_threads(lines, rate):
    with pytest.raises(fastvec.TrainingError, match="learning_rate"):
        GloVe(dim=10, learning_rate=rate, threads=8).fit(lines)


@pytest.mark.parametrize("by_caller", [True, False])
def test_a_tile_that_fails_releases_those_waiting_for_it(lines, monkeypatch, by_caller):
    raised, started = threading.Event(), threading.active_count()

    def interrupted(*_):
        if (threading.current_thread() is threading.main_thread()) == by_caller:
            raised.set()
            raise KeyboardInterrupt
        raised.wait(60)
        return 0.0

    monkeypatch.setattr(glove_numba, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        GloVe(dim=4, threads=8, backend="numba").fit(lines)
    assert threading.active_count() == started


def test_records_that_cannot_be_read_back_are_an_error(large_counts, monkeypatch):
    append, spills = _spill.SpillFiles.append, set()
    monkeypatch.setattr(_spill.SpillFiles, "append", lambda self, *given: spills.add(self) or append(self, *given))

    def cut(_):
        for spill in spills:
            spill._scratch[0].truncate(0)

    with pytest.raises(OSError, match="temp_dir") as caught:
        GloVe(dim=2, threads=3, memory="16MB", callbacks=[cut]).fit(large_counts)
    assert caught.value.errno == errno.EIO


def test_a_checkpoint_resumes_with_other_threads_and_memory(large_counts, tmp_path, monkeypatch):
    expected = outcome(GloVe(dim=4, epochs=1).fit(large_counts))
    save, chunks = Checkpoint.save, []

    def failing_once(self, trainer, position):
        save(self, trainer, position)
        chunks.append(position.chunk)
        if len(chunks) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", failing_once)
    options = {"dim": 4, "epochs": 1, "checkpoint": tmp_path / "run", "checkpoint_every": 0}
    with pytest.raises(KeyboardInterrupt):
        GloVe(threads=3, **options).fit(large_counts)
    assert outcome(GloVe(threads=2, memory="16MB", **options).fit(large_counts)) == expected
    assert chunks == [64, 128, 192, 0]


def test_a_checkpoint_of_the_first_release_moves_from_its_coarse_grid(tmp_path):
    """It was saved within a diagonal of the first epoch. The expected values are that release's, undisturbed."""
    text = [[f"w{(line * 7 + step * step) % 1030}" for step in range(8)] for line in range(1030)]
    path = shutil.copy(Path(__file__).parents[2] / "data" / "glove-coarse-v1.checkpoint", tmp_path)
    expected = pytest.approx([-0.168727, -0.308720, -0.173766], abs=0.06)  # The first epoch starts again.
    for _ in ("interrupted", "finished"):
        assert GloVe(dim=1, epochs=2, threads=3, checkpoint=path).fit(text).biases[[0, 500, 1029]] == expected


def test_every_word_keeps_its_weights_on_leaving_the_coarse_grid():
    words, grid = np.arange(1030), Grid(1030)
    coarse = np.zeros(16 * 65)
    coarse[words % 16 * 65 + words // 16] = words
    moved = _regridded(coarse, 16, np.zeros(grid.blocks * grid.block_rows), grid.blocks)
    assert moved[grid.slots(words)].tolist() == words.tolist()


def test_a_checkpoint_tells_counts_apart(tmp_path):
    GloVe(dim=2, checkpoint=tmp_path / "run").fit(Cooccurrence.from_scipy([[1, 2], [3, 4]], ["a", "b"]))
    with pytest.raises(fastvec.OptionError, match="another run"):
        GloVe(dim=2, checkpoint=tmp_path / "run").fit(Cooccurrence.from_scipy([[1, 2], [3, 5]], ["a", "b"]))


def test_frozen_words_stay_exact_through_counts_and_updates(lines):
    initial = fastvec.Vectors(["w1", "absent", "w2"], [[0, 1e-45, 0.3], [1, 2, 3], [-0.1, 0, 0]])
    model = GloVe(initial=initial, freeze=True, epochs=2).fit(fastvec.cooccurrence(lines))
    before = model.vectors
    assert np.array_equal(before[list(initial.words)], initial.matrix)
    after = model.update(lines).vectors
    assert np.array_equal(after[list(initial.words)], initial.matrix)
    assert not np.array_equal(after["w3"], before["w3"])


def test_an_option_that_the_counts_overrule_is_pointed_out(lines):
    counts = fastvec.cooccurrence(lines, window=3)
    with pytest.warns(fastvec.FastvecWarning, match="window=5 has no effect"):
        model = GloVe(dim=2, epochs=1, window=5).fit(counts)
    assert model.options["window"] == 3 and model.fit(lines).options["window"] == 5


@pytest.mark.parametrize("option", [{"x_max": 0}, {"alpha": -1}, {"weighting": "none"}, {"negative": 5}])
def test_bad_options_are_named(option):
    with pytest.raises(fastvec.OptionError, match=next(iter(option))):
        GloVe(**option)


MEASURED_RUN = """
import re, sys, fastvec

def peak_bytes():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024

fastvec.GloVe(dim=2, epochs=1, min_count=1).fit(["a b"])
before = peak_bytes()
model = fastvec.GloVe(dim=2, epochs=1, threads=2, memory="48MB").fit(sys.argv[1])
print(model.history[0].words * 16, peak_bytes() - before)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux: /proc")
def test_peak_memory_stays_within_the_limit(tmp_path):
    ids = np.random.default_rng(0).integers(3000, size=(2500, 200))
    (tmp_path / "text").write_text("".join(" ".join(map(str, line)) + "\n" for line in ids.tolist()) * 10)
    run = subprocess.run([sys.executable, "-c", MEASURED_RUN, tmp_path / "text"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    record_bytes, growth_bytes = map(int, run.stdout.split())
    assert growth_bytes < 48e6 < record_bytes / 1.5
