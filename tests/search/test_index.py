import copy
import pickle
import weakref
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fastvec import FormatError, Index, OptionError
from fastvec.search import _blocks

DATA = Path(__file__).parents[1] / "data"
ROWS = {5: [1, 0, 0], 2**63 - 1: [0, 2, 0], 0: [3, 3, 0]}


def small(metric="dot"):
    index = Index(3, metric)
    index.add(ROWS, list(ROWS.values()))
    return index


def answers(index):
    return [part.tolist() for part in index.search(np.eye(index.dim), 1000)]


def test_add_replace_and_remove():
    index = small()
    assert (len(index), list(index), index.dim, index.metric) == (3, sorted(ROWS), 3, "dot")
    assert repr(index) == "<Index: 3 rows, 3 dimensions, dot>"
    assert [item in index for item in (5, np.uint8(0), 6, -1, 2**64, "5", 5.5, None)] == [True] * 2 + [False] * 6
    assert index.search([1, 0, 0], 2)[1].tolist() == [[0, 5]]
    assert small("cosine").search([1, 0, 0], 2)[1].tolist() == [[5, 0]]
    index.add(5, [9, 0, 0])
    assert [part.tolist() for part in index.search([[2, 0, 0], [0, 0, 0]], 2)] == [
        [[18, 6], [0, 0]],
        [[5, 0], [-1, -1]],
    ]
    assert index.remove([5, 5, 77]) == 1 and index.remove(5) == 0 and len(index) == 2
    index.add([], [])
    assert index.remove(index) == 2 and index.search([1, 0, 0])[1].shape == (1, 0)


@pytest.mark.parametrize("ids", [range(2), (i for i in (0, 1)), np.uint8([0, 1]), np.array([0, 1], object), {0, 1}])
def test_ids_come_in_any_collection_and_rows_are_copied(ids):
    index, rows = Index(2), np.eye(2, dtype=np.float32)
    index.add(ids, rows)
    rows[:] = 0
    assert answers(index) == [[[1, 0], [1, 0]], [[0, 1], [1, 0]]]


@pytest.mark.parametrize("metric", ["cosine", "dot"])
@pytest.mark.parametrize("count", [1, 60])
@pytest.mark.usefixtures("small_blocks")
def test_ties_go_to_the_lower_id_in_whatever_order_they_came(metric, count):
    index, ids = Index(40, metric), np.random.default_rng(0).permutation(3000) * 2**40
    index.add(ids, np.ones((3000, 40)))
    for threads in (1, 3):
        assert (index.search(np.ones((count, 40)), 3, threads=threads)[1] == [0, 2**40, 2**41]).all()


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 2])
@pytest.mark.usefixtures("small_blocks")
def test_among_limits_the_answers_and_skips_absent_ids(share, top):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(2000, 32)).astype(np.float32), random.normal(size=(4, 32))
    index = Index(32, "dot")
    index.add(range(2000), rows)
    index.remove(range(0, 2000, 20))
    among = random.integers(2100, size=int(2000 * share))
    present = np.array([i for i in np.unique(among) if i in index], int)
    for batch in (queries, queries[:1]):
        scores, ids = index.search(batch, 7, among=among)
        assert np.isin(ids, present).all() and ids.shape == (len(batch), min(7, len(present)))
        if len(present):
            top(scores, np.searchsorted(present, ids), batch @ rows[present].T, 7)


@pytest.mark.parametrize("column", [list, pa.array, lambda rows: pa.array(rows).to_pandas()])
def test_a_column_of_vectors_may_be_added_and_asked_even_if_it_is_empty(column):
    index, rows = Index(2, "dot"), column([[1.0, 0.0], [0.0, 2.0]])
    index.add([], rows[:0])
    index.add([4, 9], rows)
    assert [part.tolist() for part in index.search(rows, k=1)] == [[[1], [4]], [[4], [9]]]
    assert index.search(rows[:0], k=1)[1].shape == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.add([5, 7], [[1, 1, 1], [1, np.nan, 1]]), "row 1 holds NaN"),
        (lambda index: index.add([5], [[1, 1]]), "3 dimensions"),
        (lambda index: index.add([5, 7], [[1, 1, 1], [1, 1e16, 1]]), "row 1 has more"),
        (lambda index: Index(1).add([5], [[1e39]]), "row 0 has more"),
        (lambda index: index.add([5, -1], np.ones((2, 3))), "item 1 is -1"),
        (lambda index: index.add([5, 7, 5], np.ones((3, 3))), "5 is repeated"),
        (lambda index: index.add([5], np.ones((2, 3))), "2 rows and 1 ids"),
        (lambda index: index.add([5, 2**63], np.ones((2, 3))), "item 1"),
        (lambda index: index.add(np.uint64([5, 2**63]), np.ones((2, 3))), "item 1"),
        (lambda index: index.add(np.array([5.0]), np.ones(3)), "item 0 is 5.0"),
        (lambda index: index.add(pa.array([5, None]), np.ones((2, 3))), "item 1 is missing"),
        (lambda index: index.add([5, 7], pa.array([[1, 1, 1], None])), "rows must"),
        (lambda index: index.add([5], []), "0 rows and 1 ids"),
        (lambda index: index.add("doc", np.ones(3)), "whole numbers, as this index's ids are, but item 0 is 'doc'"),
        (lambda index: index.add([5], ["a text"]), "real numbers"),
        (lambda index: index.remove([5, -1]), "item 1"),
        (lambda index: index.remove(np.array([False, True])), "item 0 is False"),
        (lambda index: index.remove(np.array([[5]])), "flat list"),
        (lambda index: index.remove(None), "item 0 is None"),
        (lambda index: index.search([1, 1]), "3 dimensions"),
        (lambda index: index.search([1, 1, np.inf]), "finite"),
        (lambda index: index.search([1, 1, -1e300]), "scale them down"),
        (lambda index: index.search([1, 1, 1], 0), "k must"),
        (lambda index: index.search([1, 1, 1], among=5), "collection of ids"),
        (lambda index: index.search([1, 1, 1], threads=0), "threads must"),
        (lambda index: Index(0), "dim must"),
        (lambda index: Index(3, "l2"), "metric must"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    index = small()
    with pytest.raises(OptionError, match=message):
        call(index)
    assert answers(index) == answers(small())


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.usefixtures("small_blocks")
def test_an_add_that_is_cut_short_changes_nothing(error, monkeypatch, top):
    random = np.random.default_rng(0)
    rows, index = random.normal(size=(1000, 32)).astype(np.float32), Index(32, "dot")
    index.add(range(200), rows[:200])
    before, real = answers(index), _blocks.Block

    def no_further_block(*arguments):
        raise error

    monkeypatch.setattr(_blocks, "Block", no_further_block)
    with pytest.raises(error):
        index.add(range(100, 900), -rows[200:])
    assert answers(index) == before and 200 not in index
    monkeypatch.setattr(_blocks, "Block", real)
    index.add(range(200, 1000), rows[200:])
    for query in rows[200:260].astype(np.float64):
        top(*index.search(query, 1), query[None] @ rows.T, 1)


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
def test_removed_rows_give_their_memory_back(monkeypatch):
    held, allocate = weakref.WeakKeyDictionary(), _blocks.Engine

    def watched(matrix, *arguments):
        engine = allocate(matrix, *arguments)
        held[engine] = len(matrix)
        return engine

    monkeypatch.setattr(_blocks, "Engine", watched)
    random, index = np.random.default_rng(0), Index(32)
    index.add(range(5000), random.normal(size=(5000, 32)))
    for _ in range(200):
        index.add(random.choice(5000, 100, replace=False), random.normal(size=(100, 32)))
        assert 5000 <= sum(held.values()) < 6000
    for ids in np.split(random.permutation(5000)[:4500], 45):
        index.remove(ids)
    assert sum(held.values()) < 900
    index.remove(index)
    assert not held


def test_an_index_of_full_size_blocks_agrees_with_vectors(numbered):
    rows = np.random.default_rng(0).standard_normal((17_000, 256), np.float32)
    index = Index(256)
    index.add(range(len(rows)), rows)
    np.testing.assert_array_equal(index.search(rows[::999]), numbered(rows).search(rows[::999]))


@pytest.mark.parametrize("metric", ["cosine", "dot"])
def test_saved_pickled_and_copied_indexes_answer_alike_and_change_alone(metric, tmp_path):
    for index in (small(metric), Index(3, metric)):
        index.remove(5)
        expected = answers(index)
        index.save(tmp_path / "docs.index")
        for other in (
            Index.load(tmp_path / "docs.index").prepare(),
            pickle.loads(pickle.dumps(index)),
            copy.copy(index),
        ):
            assert (other.metric, answers(other)) == (metric, expected)
            other.add([0, 8], -np.ones((2, 3)))
            assert answers(other) != expected
        assert answers(index) == answers(Index.load(tmp_path / "docs.index")) == expected


@pytest.mark.slow
@pytest.mark.usefixtures("small_blocks")
def test_saving_and_loading_copy_no_more_than_a_block_of_rows(tmp_path, traced_peak):
    index = Index(1000)
    index.add(range(6000), np.ones((6000, 1000), np.float32))
    index.remove([3, 5000])
    with traced_peak() as peak:
        index.save(tmp_path / "docs.index")
        loaded = Index.load(tmp_path / "docs.index")
    assert len(loaded) == 5998 and peak.bytes < 6e6  # A quarter of the rows.


@pytest.mark.slow
def test_a_file_with_any_byte_changed_or_cut_off_never_gives_a_wrong_answer(tmp_path):
    small().save(tmp_path / "good.index")
    good, expected = (tmp_path / "good.index").read_bytes(), answers(small())
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(len(good))]
    refused = 0
    for number, data in enumerate([*flipped, *(good[:size] for size in range(0, len(good), 7))]):
        (path := tmp_path / f"{number}.index").write_bytes(data)
        try:
            assert answers(Index.load(path, mmap=False)) == expected
        except FormatError as error:
            assert path.name in str(error)
            refused += 1
    assert refused > len(good)


def test_damaged_rows_are_not_passed_on(tmp_path):
    small().save(path := tmp_path / "docs.index")
    path.write_bytes(path.read_bytes().replace(np.float32([3, 3]).tobytes(), np.float32([3, 4]).tobytes()))
    for use in (Index.prepare, pickle.dumps, lambda index: index.save(tmp_path / "copy.index")):
        with pytest.raises(FormatError, match=r"docs\.index is damaged"):
            use(Index.load(path))


def test_a_file_of_another_kind_is_named():
    with pytest.raises(FormatError, match="vectors file, not a fastvec index file; fastvec.load opens it"):
        Index.load(DATA / "vectors-v1.safetensors")


def test_the_first_format_and_its_pickle_still_open():
    for index in (Index.load(DATA / "index-v1.index"), pickle.loads((DATA / "index-v1.pickle").read_bytes())):
        assert answers(index) == answers(small())
