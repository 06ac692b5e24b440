"""Quotas, threads that cannot start, and other machines than the one at hand."""

import importlib
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import fastvec
from fastvec import _kernels
from fastvec._kernels.training import PairCounter, RowStore, Windows, index_places
from fastvec._parallel import _limits, ordered_map, usable_cpus, usable_memory_bytes
from fastvec.corpus import ENTRY, LINE_END


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """A machine of 64 CPUs, with the given control groups."""

    def install(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        _limits._cpu_quota.cache_clear()

    monkeypatch.setattr(_limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(_limits, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    yield install
    _limits._cpu_quota.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/", {"cpu.max": ""}, 64),
        ("0::/jobs/7", {"jobs/cpu.max": "400000 100000", "jobs/7/cpu.max": "800000 100000"}, 4),
        ("0::/jobs/7", {"jobs/8/cpu.max": "400000 100000"}, 64),
        ("3:cpu,cpuacct:/docker/ab", {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ("3:cpu,cpuacct:/a", {"cpu,cpuacct/a/cpu.cfs_quota_us": "50", "cpu,cpuacct/a/cpu.cfs_period_us": "10"}, 5),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ("nonsense", {}, 64),
    ],
)
def test_the_default_threads_follow_a_quota(groups, membership, files, cpus):
    groups(membership, files)
    assert usable_cpus() == fastvec.SkipGram()._options.thread_count == cpus


def test_a_scheduler_limits_memory_as_a_container_does(groups):
    groups("0::/jobs/7", {"jobs/memory.max": "5000", "jobs/7/memory.max": "max"})
    assert usable_memory_bytes() == 5000


def test_without_a_limit_the_memory_is_the_machines(groups):
    groups("", {})
    assert 1 << 28 < usable_memory_bytes() < 1 << 46


@pytest.fixture(params=[0, 1])
def few_threads(request, monkeypatch):
    start = threading.Thread.start
    most = threading.active_count() + request.param

    def refusing(thread):
        if threading.active_count() >= most:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", refusing)


def test_refused_threads_leave_each_item_done_once(few_threads):
    done = []
    assert ordered_map(lambda item, _, turn: done.append((item, turn(lambda n: n + 1))), range(50), 4, 0) == 50
    assert sorted(done) == [(item, item) for item in range(50)]


def test_training_goes_on_with_the_threads_that_start(few_threads, lines, tmp_path):
    alone, helped = (fastvec.train(lines, "glove", dim=4, epochs=1, threads=threads) for threads in (1, 4))
    assert np.array_equal(alone.matrix, helped.matrix)
    fastvec.train(lines, dim=4, epochs=1, threads=4).save(tmp_path / "v.txt")
    assert len(fastvec.load(tmp_path / "v.txt")) == len(alone)
    with pytest.raises(fastvec.OptionError, match="cannot start 4 threads; use threads=1"):
        fastvec.train([*lines, "the " * 100_000], dim=4, threads=4, deterministic=True, backend="numba")


@pytest.mark.parametrize("name", ["training.word2vec", "search.search"])
def test_numba_needs_no_folder_for_its_cache(monkeypatch, name):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", read_only)
    spec = importlib.util.find_spec(f"fastvec._kernels.{name}_numba")
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
    doubled = _kernels.jit()(lambda x: 2 * x)
    assert doubled(4) == 8 and doubled.stats.cache_path is None


def test_one_long_row_of_counts_can_be_interrupted():
    text, places = np.zeros(100_002, np.uint32), np.empty(100_001, np.uint32)
    text[0] = text[-1] = LINE_END
    indexes = np.empty((1, 3), np.uint32)
    index_places(text, 1, 100_001, np.zeros(1, np.uint32), places, indexes[0])
    windows = Windows(text, places, indexes, np.zeros(1, np.int64), np.ones(1001, np.uint64), 1000, 1000, sys.exit)
    store = RowStore(np.full((1, 2), -1, np.int64), np.zeros(1, np.uint32))
    with pytest.raises(SystemExit):
        PairCounter(1).count(windows, 0, 1, np.empty(2, ENTRY), 1, store, 0)


def test_stored_counts_open_where_rows_times_words_pass_32_bits(tmp_path, monkeypatch):
    from scipy import sparse

    size, arange = 70_000, np.arange
    matrix = sparse.diags([np.ones(size)], [0])
    fastvec.Cooccurrence.from_scipy(matrix, map(str, range(size))).save(tmp_path / "counts")
    monkeypatch.setattr(np, "arange", lambda *span, dtype=np.int32: arange(*span, dtype=dtype))
    assert len(fastvec.Cooccurrence.load(tmp_path / "counts")) == size


def test_ranks_shift_a_large_array_in_chunks(ranks):
    script = """
import numpy as np
from fastvec._parallel import _communicator

class Small:
    def Sendrecv(self, sent, *rest, **more):
        assert sent.size <= 7
        world.Sendrecv(sent, *rest, **more)

comm, _communicator._MESSAGE_ITEMS = _communicator.MpiCommunicator(), 7
world, comm._world = comm._world, Small()
values, received = np.arange(30.0).reshape(5, 6), np.zeros((5, 6))
comm.shift(values + comm.rank, received)
assert np.array_equal(received, values + 1 - comm.rank)
"""
    run = ranks(2, "-c", script)
    assert run.returncode == 0, run.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux: a limit on the address space")
def test_too_many_threads_for_a_limit_of_memory_are_named():
    script = """if True:
        import resource, fastvec
        text = [[f"w{word}" for word in range(20_000)], ["the"] * 20_000]
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        try:
            fastvec.train(text, threads=1024, min_count=1, epochs=1)
        except fastvec.OptionError as error:
            print(error)
    """
    assert "not enough memory for threads=1024" in subprocess.check_output([sys.executable, "-c", script], text=True)
