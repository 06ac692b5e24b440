"""GloVe."""

from fastvec.models._glove._model import GloVe
from fastvec.models._glove._options import GloVeOptions
