"""Skip-gram, CBOW and GloVe."""

from fastvec.models._api import load_model, train
from fastvec.models._glove import GloVe
from fastvec.models._word2vec import CBOW, SkipGram

__all__ = ["CBOW", "GloVe", "SkipGram", "load_model", "train"]
