"""The text classifier, and fastText's models of any kind."""

from fastvec.models._classifier._evaluation import Evaluation, LabelScores
from fastvec.models._classifier._files import check_suffix as check_classifier_suffix
from fastvec.models._classifier._model import Classifier, load_network
from fastvec.models._classifier._network import Network
from fastvec.models._classifier._words import WordFeatures, from_word2vec
