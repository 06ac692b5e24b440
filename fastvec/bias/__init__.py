"""Find a concept's direction in word vectors, and measure how far words lean along it."""

from fastvec.bias._analogies import Analogies, Analogy, analogies
from fastvec.bias._concept import Concept, ConceptLike, WeatTest, load_concept
from fastvec.bias._definitional import definitional_words, grow_seed
from fastvec.bias._direction import direction, explained_variance, subspace
from fastvec.bias._located import WORDS_PER_SIDE, LocatedConcept, split_side
from fastvec.bias._lookup import Lookup, Tuples, Words, as_words, name_some
from fastvec.bias._projection import direct_bias, extremes, mean_lean, project
from fastvec.bias._weat import WeatResult, measure_weat, weat

__all__ = [
    "Analogies",
    "Analogy",
    "Concept",
    "WeatResult",
    "WeatTest",
    "analogies",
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
