import pytest

import fastvec

# A new trainer joins the contract suite by adding a line here.
TRAINERS = {
    "skipgram": ("SkipGram", {"sample": 0}),
    "cbow": ("CBOW", {"sample": 0}),
    "skipgram-numba": ("SkipGram", {"sample": 0, "backend": "numba"}),
    "cbow-numba": ("CBOW", {"sample": 0, "backend": "numba"}),
    "hierarchical": ("SkipGram", {"sample": 0, "loss": "hierarchical"}),
    "softmax": ("SkipGram", {"sample": 0, "loss": "softmax"}),
    "deterministic": ("SkipGram", {"sample": 0, "deterministic": True}),
    "glove": ("GloVe", {"epochs": 25}),
    "glove-numba": ("GloVe", {"epochs": 25, "backend": "numba"}),
}


@pytest.fixture(params=TRAINERS)
def make(request):
    """Builds a small model of each kind."""
    name, options = TRAINERS[request.param]
    return lambda **changes: getattr(fastvec, name)(**{"dim": 20, "epochs": 3, "threads": 1, **options, **changes})
