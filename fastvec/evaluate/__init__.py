"""The quality of vectors: word similarity and analogies, always with coverage; and shifts between two spaces."""

from fastvec.evaluate._analogies import AnalogyResult, analogies, answer
from fastvec.evaluate._comparison import Comparison, holds_vectors, score
from fastvec.evaluate._lookup import Lookup
from fastvec.evaluate._sets import NAMED, Pairs, Questions, read_set
from fastvec.evaluate._shifts import Shift, Shifts, shifts
from fastvec.evaluate._similarity import SimilarityResult, correlate, similarity

__all__ = ["AnalogyResult", "Shift", "Shifts", "SimilarityResult", "analogies", "shifts", "similarity"]
