"""Counts that are saved, or that come from elsewhere."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fastvec
from fastvec import Cooccurrence
from fastvec._io._store import open_store, save_store

DATA = Path(__file__).parents[2] / "data"
RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])


@pytest.fixture
def stanford(tmp_path):
    def write(records, vocabulary=b"a 3\nb 2\n", cut=0):
        data = np.array(records, RECORD).tobytes()
        (tmp_path / "cooccurrence.bin").write_bytes(data[: len(data) - cut])
        (tmp_path / "vocab.txt").write_bytes(vocabulary)
        return tmp_path / "cooccurrence.bin", tmp_path / "vocab.txt"

    return write


def test_every_form_of_the_counts_trains_like_the_text(lines, stanford, tmp_path):
    counts = fastvec.cooccurrence(lines)
    counts.save(tmp_path / "counts")
    cells = counts.to_scipy().tocoo()
    records = np.random.default_rng(0).permutation(
        np.rec.fromarrays([cells.row + 1, cells.col + 1, cells.data], RECORD)
    )
    vocabulary = "".join(f"{word} {n}\n" for word, n in zip(counts.words, counts.word_counts, strict=True))
    expected = fastvec.train(lines, "glove", dim=8, epochs=2)
    for form in (
        counts,
        counts,
        Cooccurrence.load(tmp_path / "counts"),
        Cooccurrence.from_scipy(cells, counts.words),
        Cooccurrence.from_stanford(*stanford(records, vocabulary.encode())),
    ):
        vectors = fastvec.train(form, "glove", dim=8, epochs=2)
        assert list(vectors.words) == list(expected.words) and np.array_equal(vectors.matrix, expected.matrix)


def test_saved_counts_keep_how_the_text_was_read(tmp_path):
    fastvec.cooccurrence(["The cat sat."] * 3, (2, 0), tokenizer="words", min_count=1).save(tmp_path / "counts")
    model = fastvec.GloVe(dim=4, epochs=1).fit(Cooccurrence.load(tmp_path / "counts"))
    assert (model.vectors.tokenizer, model.options["window"]) == ("words", (2, 0))
    vectors = model.update(["The DOG sat."]).vectors
    assert dict(zip(vectors.words, vectors.counts, strict=True)) == {"sat": 4, "the": 4, "cat": 3, "dog": 1}


def test_saved_bytes_do_not_depend_on_threads_or_memory(lines, tmp_path):
    fastvec.cooccurrence(lines, threads=1).save(tmp_path / "one")
    fastvec.cooccurrence(lines, threads=4, memory="16MB").save(tmp_path / "four")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "four").read_bytes()


def test_version_1_files_open(as_dict):
    counts = Cooccurrence.load(DATA / "cooccurrence-v1.safetensors")
    assert as_dict(counts) == {("a", "a"): 1, ("a", "b"): 2, ("b", "a"): 2}
    model = fastvec.load_model(DATA / "glove-v1.model")
    fitted = model.word_vectors["a"] @ model.context_vectors["b"] + model.biases[0] + model.context_biases[1]
    assert fitted == pytest.approx(np.log(2), abs=1e-3)
    assert list(model.update(["a c"]).vectors.words) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("columns", [0, 2, 0]),
        ("columns", [1, 1, 0]),
        ("counts", [1, -2, 2]),
        ("counts", [1, np.nan, 2]),
        ("counts", [1, 2]),
        ("lengths", [3]),
    ],
)
def test_damaged_counts_are_refused(tmp_path, name, values):
    with open_store(DATA / "cooccurrence-v1.safetensors", "cooccurrence", 1) as (metadata, arrays):
        save_store(tmp_path / "bad", "cooccurrence", 1, metadata, arrays | {name: np.array(values, arrays[name].dtype)})
    with pytest.raises(fastvec.FormatError, match="damaged"):
        Cooccurrence.load(tmp_path / "bad")


def test_cut_and_newer_files_are_refused(tmp_path):
    (tmp_path / "cut").write_bytes((DATA / "cooccurrence-v1.safetensors").read_bytes()[:-9])
    save_store(tmp_path / "newer", "cooccurrence", 3, {}, {})
    for name, message in (("cut", "cut short"), ("newer", "upgrade")):
        with pytest.raises(fastvec.FormatError, match=message):
            Cooccurrence.load(tmp_path / name)


def test_a_matrix_may_repeat_cells_and_hold_zeros(as_dict):
    matrix = sparse.coo_matrix(([1, 2, 0, 4], ([0, 0, 1, 2], [1, 1, 1, 0])), shape=(3, 3))
    for form in (matrix, matrix.tocsc(), matrix.toarray()):
        assert as_dict(Cooccurrence.from_scipy(form, np.array(["a", "b", "c"]))) == {("a", "b"): 3, ("c", "a"): 4}
    assert matrix.nnz == 4


@pytest.mark.parametrize(
    ("matrix", "words", "message"),
    [
        ([[0, -1], [1, 0]], ["a", "b"], r"\('a', 'b'\) is -1"),
        ([[0, 1], [np.nan, 0]], ["a", "b"], r"\('b', 'a'\) is nan"),
        ([[np.inf]], ["a"], "is inf"),
        ([[0, 0], [0, 0]], ["a", "b"], "no co-occurrences"),
        ([[1, 1], [1, 1]], ["a"], "shape"),
        ([[1, 1], [1, 1]], ["a", "a"], "occurs 2 times"),
        ([[1, 1], [1, 1]], "ab", "list"),
        ([[1j]], ["a"], "real"),
        ("counts.npz", ["a"], "matrix must"),
    ],
)
def test_a_bad_matrix_is_explained(matrix, words, message):
    with pytest.raises(fastvec.FastvecError, match=message):
        Cooccurrence.from_scipy(matrix, words)


@pytest.mark.parametrize("vocabulary", ["a 3\nb\xa0c 2\n", "\ufeffa 3\r\nb\xa0c 2\r\n\r\n", "a\t3 \n\nb\xa0c  2"])
def test_stanford_files_are_read(stanford, as_dict, vocabulary):
    counts = Cooccurrence.from_stanford(*stanford([(2, 1, 0.5), (1, 1, 0), (1, 2, 7)], vocabulary.encode()))
    assert as_dict(counts) == {("b\xa0c", "a"): 0.5, ("a", "b\xa0c"): 7}
    assert counts.word_counts.tolist() == [3, 2]


def test_stanford_records_beyond_memory_add_up(stanford, as_dict):
    records = np.tile(np.array([(1, 2, 0.25), (2, 2, 1)], RECORD), 250_000)
    counts = Cooccurrence.from_stanford(*stanford(records), memory="16MB")
    assert as_dict(counts) == {("a", "b"): 62_500, ("b", "b"): 250_000}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"records": [(1, 2, 1), (3, 1, 1)]}, "record 2: the ids 3 and 1"),
        ({"records": [(1, 0, 1)]}, "record 1: the ids 1 and 0"),
        ({"records": [(1, 2, -1)]}, "count is -1"),
        ({"records": [(1, 2, np.nan)]}, "count is nan"),
        ({"records": [(1, 2, 1), (2, 1, 1)], "cut": 3}, "cut short, inside record 2"),
        ({"records": []}, "no co-occurrences"),
        ({"records": [(1, 1, 1)], "vocabulary": b""}, "no words"),
        ({"records": [(1, 1, 1)], "vocabulary": b"a 1\nb\n"}, "line 2"),
        ({"records": [(1, 1, 1)], "vocabulary": b"a 1\na 1\n"}, "listed twice"),
        ({"records": [(1, 1, 1)], "vocabulary": b"caf\xe9 1\n"}, "encoding="),
    ],
)
def test_bad_stanford_files_are_explained(stanford, files, message):
    with pytest.raises(fastvec.FormatError, match=message):
        Cooccurrence.from_stanford(*stanford(**files))


def shouted(line):
    return line.upper().split()


def test_an_update_splits_text_with_the_function_that_made_the_counts():
    counts = fastvec.cooccurrence(["a b"], min_count=1, tokenizer=shouted)
    vectors = fastvec.GloVe(dim=2, epochs=1).fit(counts).update(["a c"]).vectors
    assert (list(vectors.words), vectors.tokenizer) == (["A", "B", "C"], None)


def test_a_function_that_a_file_lost_is_asked_for(tmp_path):
    counts = fastvec.cooccurrence(["a b"], min_count=1, tokenizer=shouted)
    counts.save(tmp_path / "counts")
    loaded, options = Cooccurrence.load(tmp_path / "counts"), {"dim": 2, "epochs": 1}
    fastvec.GloVe(**options, checkpoint=tmp_path / "run").fit(counts)
    model = fastvec.GloVe(**options, checkpoint=tmp_path / "run").fit(loaded)
    model.save(tmp_path / "model")
    for each in model, fastvec.load_model(tmp_path / "model"):
        with pytest.raises(fastvec.OptionError, match="pass tokenizer= again"):
            each.update(["a c"])
        assert list(each.update(["a c"], tokenizer=shouted).vectors.words) == ["A", "B", "C"]
    model = fastvec.GloVe(**options, tokenizer=shouted).fit(loaded)
    assert list(model.update(["a c"]).vectors.words) == ["A", "B", "C"]


def test_counts_from_elsewhere_take_a_tokenizer_only_if_one_is_named():
    counts = Cooccurrence.from_scipy([[0, 1], [1, 0]], ["a", "b"])
    assert fastvec.train(counts, "glove", dim=2, epochs=1, tokenizer="words").tokenizer == "words"
    assert fastvec.train(counts, "glove", dim=2, epochs=1).tokenizer is None


@pytest.mark.parametrize("option", [{"window": 2}, {"weighting": "flat"}, {"tokenizer": "words"}])
def test_an_update_with_counts_of_another_kind_is_pointed_out(option):
    model = fastvec.GloVe(dim=2, epochs=1, min_count=1).fit(["a b"])
    with pytest.warns(fastvec.FastvecWarning, match=f"made with {next(iter(option))}="):
        model.update(fastvec.cooccurrence(["a c"], min_count=1, **option))


def test_pickled_counts_train_like_the_original(lines):
    counts = fastvec.cooccurrence(lines, window=3, tokenizer="words")
    original, copied = (fastvec.GloVe(dim=4, epochs=1).fit(c) for c in (counts, pickle.loads(pickle.dumps(counts))))
    assert np.array_equal(original.vectors.matrix, copied.vectors.matrix) and original.options == copied.options
    assert np.array_equal(original.vectors.counts, copied.vectors.counts)


def test_the_path_of_saved_counts_stands_for_them(lines, cli, tmp_path):
    path, out = tmp_path / "counts.safetensors", tmp_path / "out.safetensors"
    fastvec.cooccurrence(lines, window=3).save(path)
    expected = fastvec.train(lines, "glove", dim=4, epochs=1, window=3).matrix
    assert np.array_equal(fastvec.train(str(path), "glove", dim=4, epochs=1).matrix, expected)
    run = cli("train", str(path), "-o", str(out), "--model", "glove", "--dim", "4", "--epochs", "1")
    assert run.code == 0 and "no effect" not in run.err
    assert np.array_equal(fastvec.load(out).matrix, expected)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
def test_a_bare_matrix_is_sent_to_from_scipy(form):
    with pytest.raises(fastvec.CorpusError, match="from_scipy"):
        fastvec.GloVe().fit(form(np.ones((2, 2))))


@pytest.mark.parametrize("matrix", [((0, 2), (3, 0)), np.float16([[0, 2], [3, 0]]), np.array([[0, 2], [3, 0]], ">f8")])
def test_any_dense_matrix_of_numbers_is_read(as_dict, matrix):
    assert as_dict(Cooccurrence.from_scipy(matrix, ["a", "b"])) == {("a", "b"): 2, ("b", "a"): 3}


def test_ids_and_counts_of_token_lists_train_with_no_known_tokenizer():
    walks, model = np.random.default_rng(0).integers(0, 60, (200, 9)), fastvec.GloVe(dim=4, epochs=1)
    expected = model.fit([" ".join(map(str, walk)) for walk in walks]).vectors
    for corpus in walks, fastvec.cooccurrence(walks.astype(str).tolist()):
        vectors = model.fit(corpus).vectors
        assert (vectors.tokenizer, vectors.matrix.tobytes()) == (None, expected.matrix.tobytes())
