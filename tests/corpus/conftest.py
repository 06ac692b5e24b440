from collections import Counter

import numpy as np
import pytest

from fastvec.corpus._encode import LINE_END, encode
from fastvec.corpus._options import CorpusOptions


@pytest.fixture(scope="session")
def encoded():
    """The (word, count) pairs and the lines of words that `encode` gives."""

    def run(corpus, *, known=None, given=None, **options):
        with encode(corpus, CorpusOptions(**{"min_count": 1, **options}), known=known, phrases=given) as result:
            lines = [[]]
            for word_id in result.ids.tolist():
                if word_id == LINE_END:
                    lines.append([])
                else:
                    lines[-1].append(result.words[word_id])
            assert lines.pop() == []
            return list(zip(result.words, result.counts.tolist(), strict=True)), lines

    return run


@pytest.fixture(scope="session")
def expected():
    """The same, worked out plainly from token lists."""

    def run(sentences, min_count=1, max_vocab=None):
        counts = Counter(token for sentence in sentences for token in sentence)
        frequent = [(word, count) for word, count in counts.items() if count >= min_count]
        vocabulary = sorted(frequent, key=lambda item: (-item[1], item[0].encode()))[:max_vocab]
        kept = dict(vocabulary)
        lines = [[token for token in sentence if token in kept] for sentence in sentences]
        return vocabulary, [line for line in lines if line]

    return run


@pytest.fixture(scope="session")
def sentences():
    """Several blocks of text, with short, long and non-ASCII words, and some collocations."""
    random = np.random.default_rng(0)
    stems = ["w", "é", "elevenbyt", "语", "a-word-too-long-for-its-slot-"]
    lines = []
    for length in random.integers(0, 60, 3000):
        line = []
        for rank in (random.zipf(1.15, length) % 9000).tolist():
            line += [f"{stems[rank % 5]}{rank}"] + ([f"after{rank}"] * (rank % 3) if rank % 7 == 6 else [])
        lines.append(line)
    return lines


@pytest.fixture(scope="session")
def text(sentences):
    return "".join(" ".join(sentence) + "\n" for sentence in sentences)


@pytest.fixture
def little_memory(monkeypatch):
    """Allows a `memory` so small that these texts spill."""
    monkeypatch.setattr("fastvec.corpus._options.MIN_MEMORY_BYTES", 1)
    monkeypatch.setattr("fastvec.corpus._textfiles.BLOCK_BYTES", 5000)
    monkeypatch.setattr("fastvec.corpus._blocks.BLOCK_BYTES", 5000)
    monkeypatch.setattr("fastvec.corpus._wordlist.PIECE_WORDS", 2000)
    monkeypatch.setattr("fastvec.corpus._tally._SPILL_FILES", 3)
