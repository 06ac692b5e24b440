import numpy as np
import pytest

import fastvec


@pytest.fixture
def vectors():
    words = ["the", "café", "日本", "42", "</s>", "naïve's", *(f"w{i}" for i in range(200))]
    rng = np.random.default_rng(0)
    return fastvec.Vectors(words, rng.normal(size=(len(words), 7)) * 10.0 ** rng.integers(-8, 8, (len(words), 1)))
