"""Find a concept's direction in word vectors, and measure how far words lean along it."""

from fastvec.bias._analogies import Analogies, Analogy, analogies
from fastvec.bias._concept import Concept, ConceptLike, WeatTest, load_concept
from fastvec.bias._counterfactual import CounterfactualResult, counterfactual, fill
from fastvec.bias._definitional import definitional_words, grow_seed
from fastvec.bias._direction import direction, explained_variance, subspace
from fastvec.bias._located import WORDS_PER_SIDE, LocatedConcept, split_side
from fastvec.bias._lookup import Lookup, Runs, Tuples, Words, as_runs, as_words
from fastvec.bias._permutation import permutation_test
from fastvec.bias._projection import direct_bias, extremes, leans, project
from fastvec.bias._uncertainty import Estimate, Interval, contrast, format_interval, keys_of, resample, too_few_words
from fastvec.bias._weat import WeatResult, associate, weat

__all__ = [
    "Analogies",
    "Analogy",
    "Concept",
    "CounterfactualResult",
    "WeatResult",
    "WeatTest",
    "analogies",
    "counterfactual",
    "definitional_words",
    "direct_bias",
    "direction",
    "explained_variance",
    "extremes",
    "load_concept",
    "project",
    "subspace",
    "weat",
]
