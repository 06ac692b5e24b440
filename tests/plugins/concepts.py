import json
import shutil

import numpy as np
import pytest

import fastvec
from fastvec import bias


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    """An empty data cache, so that no test depends on what this machine has fetched."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FASTVEC_DATA", str(folder))
    return folder


@pytest.fixture(scope="session")
def news(real_data):
    return fastvec.load(real_data("vectors/googlenews-26k.bin"))


@pytest.fixture
def published(real_data, empty_cache):
    for file in real_data("bias").glob("*.json"):
        shutil.copyfile(file, empty_cache / file.name)
    return bias.load_concept("gender-published")


@pytest.fixture(scope="session")
def weat_sets(real_data):
    return json.loads(real_data("bias/WEAT.json").read_bytes())


@pytest.fixture(scope="session")
def toy():
    """Axis 0 separates she from he, and the other words fall in two clumps along it."""
    random = np.random.default_rng(0)
    words = ["she", "he", "woman", "man", "new_york", "<script>", "$x$", "<b>&amp;", "zero"]
    words += [f"w{i}" for i in range(500)]
    matrix = random.normal(size=(len(words), 12))
    matrix[[1, 3]] = matrix[[0, 2]] + random.normal(0, 0.1, (2, 12))
    matrix[:, 0] += np.resize([3, -3], len(words))
    matrix[8] = 0
    return fastvec.Vectors(words, matrix)


@pytest.fixture(scope="session")
def concept():
    pairs = [("she", "he"), ("woman", "man")]
    return bias.Concept(groups=pairs, equalize=pairs, keep=["w0"], probes=["<script>", "$x$", "<b>&amp;", "w1"])
