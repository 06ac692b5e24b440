import gzip

import numpy as np
import pytest
from gensim import models
from gensim.models.word2vec import LineSentence, PathLineSentences

import fastvec
from fastvec.compat.gensim import FastText, Word2Vec
from fastvec.corpus import CorpusOptions

ODD_TEXT = "\ufeffa b\xa0c\rd\x1ce\r\n\n \nb\u2003é\0 \u2028a\x85b\n" + "long " * 20_001 + "\nno end"


class Uri(str):
    """As in rdflib, it never equals a plain string."""

    __hash__ = str.__hash__

    def __eq__(self, other):
        return type(other) is Uri and str(self) == str(other)


def counted(kind, **corpus):
    model = kind(min_count=1, vector_size=4)
    model.build_vocab(keep_raw_vocab=True, **corpus)
    tables = model.cum_table.tolist(), model.wv.expandos["sample_int"].tolist(), model.wv.vectors.tobytes()
    return list(model.raw_vocab.items()), model.wv.index_to_key, model.corpus_count, model.corpus_total_words, tables


@pytest.mark.parametrize(
    "corpus",
    [
        [["b", "a", "é"], [], ("a", "c d", "\n"), ["x"] * 5000],
        [[7, "7", "", "\0", "\x000", np.int64(7), -1, 2.5, (1, 2), b"7", "a\udc80", "a\0b", None]],
        [[Uri("a"), "a", Uri("é"), Uri("a"), np.str_("a"), np.str_("b"), "b"]],
        ["characters", "of text"],
        list(np.arange(12).reshape(3, 4) % 5),
    ],
    ids=["words", "any keys", "subclasses", "str", "arrays"],
)
def test_the_vocabulary_is_gensims(corpus):
    assert counted(Word2Vec, corpus_iterable=corpus) == counted(models.Word2Vec, corpus_iterable=corpus)


def test_the_vocabulary_of_a_file_is_gensims(tmp_path):
    (tmp_path / "a.txt").write_bytes(ODD_TEXT.encode())
    (tmp_path / "b.gz").write_bytes(gzip.compress(ODD_TEXT.encode()))
    path = str(tmp_path / "a.txt")
    readers = LineSentence(path, limit=1), LineSentence(path, 3), PathLineSentences(str(tmp_path))
    for corpus in {"corpus_file": path}, *({"corpus_iterable": reader} for reader in readers):
        assert counted(Word2Vec, **corpus) == counted(models.Word2Vec, **corpus)


def test_words_that_overflow_the_counting_table_are_still_exact(monkeypatch):
    monkeypatch.setattr(CorpusOptions, "memory_bytes", 16_000_000)
    corpus = [[f"w{n}", f"v{n % 7}"] for n in range(150_000)]
    model = Word2Vec(vector_size=4, sample=0)
    model.build_vocab(corpus, keep_raw_vocab=True)
    assert list(model.raw_vocab)[:4] == ["w0", "v0", "w1", "v1"]
    assert (len(model.raw_vocab), model.raw_vocab["v6"]) == (150_007, 21_428)
    assert model.train(corpus, total_examples=len(corpus), epochs=1) == (150_000, 300_000)


def test_max_vocab_size_is_counted_by_gensim_with_a_warning(sentences, gensims_epochs):
    with pytest.warns(fastvec.FastvecWarning, match="max_vocab_size"):
        ours = Word2Vec(sentences, max_vocab_size=60, vector_size=4, epochs=1)
    assert not gensims_epochs
    assert ours.wv.index_to_key == models.Word2Vec(sentences, max_vocab_size=60, epochs=1).wv.index_to_key


@pytest.mark.parametrize("more", [["é", "x" * 40, ""], [5]])
def test_fasttext_composes_the_bytes_that_gensim_does(sentences, more):
    wv = FastText([*sentences, more * 5], vector_size=7, bucket=500, min_n=1, epochs=1).wv
    vectors, buckets = wv.vectors, wv.buckets_word
    wv.recalc_char_ngram_buckets()
    wv.adjust_vectors()
    assert [rows.tobytes() for rows in buckets] == [rows.tobytes() for rows in wv.buckets_word]
    assert np.array_equal(vectors, wv.vectors)
