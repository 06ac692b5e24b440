"""Skip-gram and CBOW."""

from fastvec.models._word2vec._model import CBOW, SkipGram
from fastvec.models._word2vec._options import CBOWOptions, Word2VecOptions
