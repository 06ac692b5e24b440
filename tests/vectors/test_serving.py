import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastvec.vectors import _engine


def run(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_many_threads_search_cold_vectors_at_once(numbered, unit, monkeypatch):
    monkeypatch.setattr(_engine, "_THREAD_START_VALUES", 1)
    vectors = numbered(np.random.default_rng(0).normal(size=(20_000, 32)))
    units = unit(vectors.matrix)
    expected = [f"w{np.argsort(-units @ units[row])[1]}" for row in range(40)]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda word: vectors.most_similar(word, 1)[0][0], vectors.words[:40] * 5)
    assert list(answers) == expected * 5


FORK = """
import os, numpy as np, fastvec
matrix = np.random.default_rng(0).normal(size=(5000, 64))
vectors = fastvec.Vectors(map(str, range(5000)), matrix)
vectors.search(matrix[:50], among=4000, threads=2)
vectors._engine._building[os.getpid()].acquire()  # As if another thread were building codes.
if os.fork() == 0:
    print(vectors.search(matrix[-50:], 1, threads=2)[1].ravel().tolist() == list(range(4950, 5000)), flush=True)
    os._exit(0)
os.wait()
"""

if sys.platform != "win32":

    def test_a_forked_child_searches_even_if_its_parent_was_building_codes():
        assert run(FORK) == "True"


def test_ctrl_c_stops_a_batch_after_one_step(numbered, monkeypatch):
    steps = []

    class Interrupted(_engine.Search):
        def scan(self, start, stop):
            steps.append(stop - start)
            signal.raise_signal(signal.SIGINT)
            return super().scan(start, stop)

    monkeypatch.setattr(_engine, "Search", Interrupted)
    vectors = numbered(np.ones((100_000, 4)))
    with pytest.raises(KeyboardInterrupt):
        vectors.search(np.ones((5000, 4)), threads=2)
    assert len(steps) == 1 and steps[0] < 20_000
    monkeypatch.undo()
    assert vectors.most_similar("w0", 1) == [("w1", 1)]


LIGHT = """
import sys, fastvec
vectors = fastvec.load(sys.argv[1])
vectors.most_similar("king"), vectors.search(vectors.embed(["King", "queen"]))
print(sorted({"scipy", "sklearn", "numba", "tqdm", "typer", "smart_open", "requests", "torch"} & sys.modules.keys()))
"""


def test_loading_and_searching_import_nothing_heavy(royal, tmp_path):
    royal.save(tmp_path / "v.safetensors")
    assert run(LIGHT, str(tmp_path / "v.safetensors")) == "[]"
