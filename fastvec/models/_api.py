"""Models by name."""

from typing import Any

from fastvec._checks import check_choice
from fastvec._io import StrPath, open_store
from fastvec.models._base import MODEL_KIND, MODEL_VERSION, Model
from fastvec.models._glove import GloVe
from fastvec.models._word2vec import CBOW, SkipGram
from fastvec.vectors import Vectors

MODELS: dict[str, type[Model[Any]]] = {model._name: model for model in (SkipGram, CBOW, GloVe)}


def create_model(name: str, **options: Any) -> Model[Any]:
    return MODELS[check_choice("model", name, MODELS)](**options)


def train(corpus: Any, model: str = "skipgram", **options: Any) -> Vectors:
    """Train "skipgram", "cbow" or "glove" on a corpus, and return the word vectors."""
    return create_model(model, **options).fit(corpus).vectors


def load_model(path: StrPath) -> Model[Any]:
    """Open what `model.save` wrote."""
    with open_store(path, MODEL_KIND, MODEL_VERSION) as (metadata, arrays):
        return MODELS[metadata["model"]]._from_store(metadata, arrays)
