"""Find a concept's direction in word vectors, and measure how far words lean along it."""

from fastvec.bias._analogies import Analogies, Analogy, analogies
from fastvec.bias._concept import Concept, WeatTest, load_concept
from fastvec.bias._definitional import definitional_words
from fastvec.bias._direction import direction, explained_variance, subspace
from fastvec.bias._projection import direct_bias, extremes, project
from fastvec.bias._weat import WeatResult, weat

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
