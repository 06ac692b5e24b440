import pytest

import fastvec


@pytest.fixture
def published_sets(real_data, monkeypatch):
    """Makes the real files the cache, so that nothing is downloaded."""
    files = [real_data(f"eval/{name}") for name in ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")]
    monkeypatch.setenv("FASTVEC_DATA", str(files[0].parent))


@pytest.fixture
def write(tmp_path):
    def save(text, name="set.txt"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture
def royals():
    rows = {
        "man": [1, 0, 1, 0],
        "woman": [0, 1, 1, 0],
        "King": [1, 0, 0, 1],
        "queen": [0, 1, 0.3, 1],
        "café": [-1, 0.2, 0, 0],
        "new_york": [-1, 0, 0.5, 0],
        "king": [0, 1, 0, 1],
    }
    return fastvec.Vectors(rows, list(rows.values()))
