import pickle

import pytest
from gensim.models.phrases import Phrases as GensimPhrases

from fastvec._text._phrases import Phrases
from fastvec.corpus._encode import encode
from fastvec.corpus._options import CorpusOptions


@pytest.fixture(scope="module")
def gensim_phrases(sentences):
    return GensimPhrases(sentences).freeze()


def test_phrases_are_gensims(sentences, gensim_phrases):
    with encode(sentences, CorpusOptions(phrases=True)) as result:
        assert len(result.phrases) > 50
        assert {"_".join(pair) for pair in result.phrases.pairs} == set(gensim_phrases.phrasegrams)
        assert [result.phrases.join(line) for line in sentences] == [gensim_phrases[line] for line in sentences]
        assert result.raw_tokens == sum(map(len, sentences))


@pytest.mark.parametrize(("memory", "threads"), [("2GB", 1), ("2GB", 5), (200_000, 1), (200_000, 3)])
def test_joined_text_is_gensims(little_memory, memory, threads, sentences, gensim_phrases, encoded, expected):
    joined = [gensim_phrases[line] for line in sentences]
    assert encoded(sentences, phrases=True, min_count=5, memory=memory, threads=threads) == expected(joined, 5)


def test_phrases_of_real_text_are_gensims(real_data):
    lines = [line.split() for line in real_data("corpus/mix-small.txt").read_text("utf-8").splitlines()[:3000]]
    with encode(lines, CorpusOptions(phrases=True)) as result:
        assert {"_".join(pair) for pair in result.phrases.pairs} == set(GensimPhrases(lines).export_phrases())


def test_given_phrases_join_from_the_left_and_within_lines(encoded):
    phrases = Phrases.from_words(["a", "b", "b", "c", "x", "x"])
    words, lines = encoded(["a b c a", "b c a_b x x x"], given=phrases, phrases=True)
    assert lines == [["a_b", "c", "a"], ["b_c", "a_b", "x_x", "x"]]
    assert words[0] == ("a_b", 2)


def test_phrases_join_across_spills(little_memory, tmp_path, encoded, expected):
    line = [token for i in range(20_000) for token in ("new", "york", f"rare{i}")]
    phrases = Phrases.from_words(["new", "york"])
    (tmp_path / "a").write_text(" ".join(line))
    assert encoded(tmp_path / "a", given=phrases, min_count=2, memory=40_000) == expected([phrases.join(line)], 2)


@pytest.mark.parametrize("corpus", [["a b c"], ["a", "b"] * 9])
def test_a_text_without_phrases_is_unchanged(corpus, encoded):
    assert encoded(corpus, phrases=True) == encoded(corpus)


def test_phrases_survive_storing_and_pickling():
    phrases = Phrases.from_words(["new", "york", "a_b", "c d"])
    assert phrases.to_words() == ["a_b", "c d", "new", "york"]
    assert pickle.loads(pickle.dumps(phrases)) == Phrases.from_words(phrases.to_words()) == phrases
