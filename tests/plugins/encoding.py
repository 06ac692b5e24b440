from collections import Counter

import pytest

from fastvec.corpus import LINE_END, CorpusOptions, encode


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
