import numpy as np
import pytest

TOPICS, TOPIC_WORDS = 6, 12


@pytest.fixture(scope="session")
def topic_lines():
    """Lines that each keep to one topic; the word t2w5 belongs to topic 2.

    One word in twenty strays, since GloVe learns only from pairs that occur, and would see no contrast otherwise.
    """

    def generate(count=1500, topics=range(TOPICS), seed=0):
        random = np.random.default_rng(seed)
        strays = random.random((count, 10)) < 0.05
        chosen = np.where(strays, random.choice(topics, (count, 10)), random.choice(topics, (count, 1)))
        return [" ".join(f"t{topic}w{random.integers(TOPIC_WORDS)}" for topic in line) for line in chosen]

    return generate


@pytest.fixture(scope="session")
def lines(topic_lines):
    return topic_lines()


@pytest.fixture(scope="session")
def text_file(lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def purity():
    """The share of words whose nearest neighbour has their topic; about 1/6 for untrained vectors."""

    def measure(vectors, words=None):
        return np.mean([vectors.most_similar(word, topn=1)[0][0][:2] == word[:2] for word in words or vectors.words])

    return measure
