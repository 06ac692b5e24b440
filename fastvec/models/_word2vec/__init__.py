"""Skip-gram and CBOW."""

from fastvec.models._word2vec._borrowed import BorrowedModel, BorrowedTrainer, Inputs, Noise, Tree
from fastvec.models._word2vec._borrowed_tables import cumulative_noise, word_means
from fastvec.models._word2vec._model import CBOW, SkipGram
from fastvec.models._word2vec._options import CBOWOptions, Word2VecOptions
