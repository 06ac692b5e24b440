import pytest

import fastvec
from fastvec.models._base._checkpoint import Checkpoint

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
    "doc2vec-dm": ("Doc2Vec", {"sample": 0, "mode": "dm"}),
    "doc2vec-words": ("Doc2Vec", {"sample": 0, "dbow_words": True}),
}
WITHOUT_WORD_ROWS = {"doc2vec": ("Doc2Vec", {})}


class TopicClassifier(fastvec.Classifier):
    """Fits on lines as the word models do: a line's label is the topic of its first word."""

    def fit(self, corpus):
        lines = corpus.read_text().splitlines() if hasattr(corpus, "read_text") else corpus
        return super().fit(lines, [line[:2] for line in lines])


def factory(kind):
    name, options = (TRAINERS | WITHOUT_WORD_ROWS).get(kind, (None, {}))
    model = getattr(fastvec, name) if name else TopicClassifier
    return lambda **changes: model(**{"dim": 20, "epochs": 3, "threads": 1, **options, **changes})


@pytest.fixture(params=TRAINERS)
def make(request):
    """Builds a small model of each kind that learns word vectors."""
    return factory(request.param)


@pytest.fixture(params=[*TRAINERS, *WITHOUT_WORD_ROWS, "classifier"])
def make_any(request):
    """The same for all that the runner trains."""
    return factory(request.param)


@pytest.fixture
def fit_until_crash(monkeypatch):
    """Ends a run, as a crash would, just after it has saved so many checkpoints."""

    def fit(model, corpus, saves):
        save, calls = Checkpoint.save, []

        def failing(*arguments):
            save(*arguments)
            calls.append(None)
            if len(calls) == saves:
                raise InterruptedError

        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr(Checkpoint, "save", failing)
            model.fit(corpus)

    return fit
