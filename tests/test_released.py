"""What programs import from a released version, and what they pickled with it, must go on working."""

import importlib
import pickle
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).parent / "data"
NAMES = dict(line.split(": ") for line in (DATA / "released-names.txt").read_text().splitlines())
# For each object: its pickle, an expression that uses it as x, and the value which that had when it was written.
PICKLES = pickle.loads((DATA / "objects-v1.pickle").read_bytes())


@pytest.mark.parametrize("module", NAMES)
def test_every_released_name_imports_from_where_it_did(module):
    imported = importlib.import_module(module)
    assert [name for name in NAMES[module].split() if name not in imported.__all__ or not getattr(imported, name)] == []


@pytest.mark.parametrize("name", PICKLES)
def test_a_released_pickle_opens_and_answers_as_it_did(name):
    data, expression, expected = PICKLES[name]
    opened = pickle.loads(data)
    for x in pickle.loads(pickle.dumps(opened)), opened:
        answer = eval(expression, {"x": x})
        if np.asarray(expected).dtype.kind == "f":
            np.testing.assert_allclose(answer, expected, rtol=1e-5, atol=1e-6)  # The rounding of float32.
        else:
            assert answer == expected
