import dataclasses
import errno
import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastvec
from fastvec.corpus import _scratch
from fastvec.corpus._cooccurrence import _windows
from fastvec.corpus._cooccurrence._budget import Budget
from fastvec.corpus._cooccurrence._merge import sum_runs
from fastvec.corpus._cooccurrence._sparse import ENTRY, SparseRows


@pytest.fixture(scope="session")
def lines(zipf_lines):
    return zipf_lines(400)


@pytest.fixture
def spills(monkeypatch):
    """Forces parts of the budget, and returns a list that gains an item for each segment counted."""

    def force(**limits):
        plan, count, segments = Budget.plan, _windows._count_segment, []
        monkeypatch.setattr(Budget, "plan", lambda *given: dataclasses.replace(plan(*given), **limits))
        monkeypatch.setattr(_windows, "_count_segment", lambda *given: segments.append(count(*given)))
        return segments

    return force


@pytest.mark.slow
@pytest.mark.parametrize("weighting", ["distance", "flat"])
@pytest.mark.parametrize("window", [(10, 10), (1, 1), (4, 0), (0, 3), (2, 5), (30, 30)])
def test_counts_equal_a_plain_counter(lines, plain_counts, as_dict, window, weighting):
    counts = fastvec.cooccurrence(lines[:150], window, weighting)
    assert as_dict(counts) == plain_counts(lines[:150], *window, weighting, min_count=5)


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=9), max_size=6), st.integers(0, 9), st.integers(1, 9))
def test_any_small_text_is_counted_exactly(plain_counts, as_dict, text, left, right):
    text = [["a", "a"], *text]
    assert as_dict(fastvec.cooccurrence(text, (left, right), min_count=1)) == plain_counts(text, left, right)


def test_a_window_too_wide_for_exact_fractions_is_still_close(lines, plain_counts, as_dict):
    text = [[word for line in lines[:15] for word in line]]
    counted = as_dict(fastvec.cooccurrence(text, 100, min_count=1))
    assert counted == pytest.approx(plain_counts(text, 100, 100), rel=1e-12)  # The unit is above 2^50.


def test_a_large_vocabulary_keeps_its_columns_in_order(plain_counts, as_dict):
    text = np.random.default_rng(0).integers(12_000, size=(2000, 10)).astype(str).tolist()
    counts = fastvec.cooccurrence(text, 2, min_count=1)
    assert len(counts.words) > 8192 and counts.to_scipy().has_canonical_format
    assert as_dict(counts) == plain_counts(text, 2, 2)


@pytest.mark.parametrize(("room", "segments"), [(1, 1), (0, 1), (-1, 2)])
def test_a_buffer_that_is_just_full_loses_nothing(lines, spills, plain_counts, as_dict, room, segments):
    text = lines[:50]
    counted = spills(segment_tokens=sum(map(len, text)) + len(text) + room)
    assert as_dict(fastvec.cooccurrence(text, min_count=1)) == plain_counts(text, 10, 10)
    assert len(counted) == segments


@pytest.mark.slow
@pytest.mark.parametrize(("fan_in", "threads"), [(2, 1), (8, 3)])
def test_hundreds_of_spills_need_few_open_files(lines, spills, plain_counts, as_dict, monkeypatch, fan_in, threads):
    files, create = [], tempfile.TemporaryFile

    def limited(*arguments, **options):
        if sum(not file.closed for file in files) >= 32:
            raise OSError(errno.EMFILE, "Too many open files")
        files.append(create(*arguments, **options))
        return files[-1]

    monkeypatch.setattr(tempfile, "TemporaryFile", limited)
    counted = spills(segment_tokens=7, chunk_entries=500, fan_in=fan_in, threads=threads)
    assert as_dict(fastvec.cooccurrence(lines[:120], min_count=1)) == plain_counts(lines[:120], 10, 10)
    assert len(files) > len(counted) > 300


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "segment_tokens"), [(2, 10**6), (64, 10**6), (20, 1500)])
def test_threads_share_the_rows_of_common_words(
    lines, spills, plain_counts, as_dict, monkeypatch, threads, segment_tokens
):
    monkeypatch.setattr(_windows, "_MIN_CHUNK_PAIRS", 1)
    monkeypatch.setattr(_windows, "_MIN_STRETCH_TOKENS", 1)
    spills(segment_tokens=segment_tokens, chunk_entries=300)
    counts = fastvec.cooccurrence(lines, min_count=1, threads=threads, memory="16MB")
    assert as_dict(counts) == plain_counts(lines, 10, 10)


def test_no_chunk_of_counting_is_much_more_than_a_threads_share():
    pairs = 10**9 // np.arange(1, 100_000)
    chunks = _windows._plan(pairs, 128, 128)
    sizes = [pairs[ranks].sum() * len(stretches) / 128 for ranks, stretches, _ in chunks]
    assert sum(sizes) == pytest.approx(pairs.sum()) and max(sizes) < pairs.sum() / 128 / 2
    assert Budget.plan(fastvec.corpus.CorpusOptions(threads=128, memory="16MB"), 10**6).threads == 128


LIMITED_RUN = """
import dataclasses, resource, sys, fastvec
from fastvec.corpus._cooccurrence._budget import Budget

text = [f"a{i % 7} b{i % 11} c" for i in range(600)]
expected, plan = fastvec.cooccurrence(text).to_scipy(), Budget.plan
Budget.plan = lambda *given: dataclasses.replace(plan(*given), segment_tokens=4)
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
print((fastvec.cooccurrence(text).to_scipy() != expected).nnz)
"""


@pytest.mark.slow
@pytest.mark.posix("a limit on open files")
def test_600_spills_fit_a_system_limit_of_64_files():
    run = subprocess.run([sys.executable, "-c", LIMITED_RUN], capture_output=True, text=True)
    assert run.stdout == "0\n", run.stderr


def test_a_pair_seen_billions_of_times_keeps_its_last_tenth(as_dict):
    window = _windows.Window((10, 10), "distance", max_occurrences=10**11)

    def run(amount):
        matrix = SparseRows(1, window.unit, None)
        matrix.write(np.array([0]), np.array([1]), np.array([(0, amount)], ENTRY))
        return matrix

    runs = [run(30_000_000_000 * int(window.weights[1])) for _ in range(3)] + [run(window.weights[10])]
    total = sum_runs(runs, Budget(1, 100, 2, 1))
    assert as_dict(fastvec.Cooccurrence._assemble(["a"], None, total)) == {("a", "a"): 90_000_000_000.1}


@pytest.mark.parametrize("reach", [1, 10, 22, 40, 10_000])
@pytest.mark.parametrize("occurrences", [1, 10**9, 10**12])
def test_the_commonest_word_cannot_overflow(reach, occurrences):
    window = _windows.Window((reach, reach), "distance", occurrences)
    assert 2 * sum(window.weights.tolist()) * occurrences < 2**64 and window.weights[1:].all()


def test_corpus_options_apply(as_dict):
    counts = fastvec.cooccurrence(["The cat, the dog.", "", "the CAT"], 1, tokenizer="words", min_count=2)
    assert (counts.words, counts.word_counts.tolist()) == (["the", "cat"], [3, 2])
    assert as_dict(counts) == {("the", "cat"): 3, ("cat", "the"): 3}
    assert repr(counts) == "Cooccurrence(2 words, 2 records)"


def test_no_co_occurrences_is_an_error():
    with pytest.raises(fastvec.CorpusError, match="no co-occurrences"):
        fastvec.cooccurrence(["alone"] * 9)


@pytest.mark.parametrize("option", [{"window": 0}, {"window": (0, 0)}, {"weighting": "harmonic"}, {"dim": 5}])
def test_bad_options_are_named(lines, option):
    with pytest.raises(fastvec.OptionError, match=next(iter(option))):
        fastvec.cooccurrence(lines, **option)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux: /dev/full")
@pytest.mark.parametrize("roomy_files", [0, 3, 9])
def test_a_full_disk_is_named_and_every_file_closed(lines, spills, tmp_path, monkeypatch, roomy_files):
    files, start = [], _scratch.ScratchFile.__init__

    def filling(self, *arguments):
        start(self, *arguments)
        files.append(self._file)
        if len(files) > roomy_files:
            with open("/dev/full", "r+b") as full:
                os.dup2(full.fileno(), self._file.fileno())

    monkeypatch.setattr(_scratch.ScratchFile, "__init__", filling)
    spills(segment_tokens=500, fan_in=3)
    with pytest.raises(OSError, match="No space left.*temp_dir") as caught:
        fastvec.cooccurrence(lines, temp_dir=tmp_path)
    assert isinstance(caught.value, fastvec.FastvecError) and caught.value.errno == errno.ENOSPC
    assert {file.closed for file in files} == {True}
