"""The quality of vectors: word similarity and analogies, always with coverage."""

from fastvec.evaluate._analogies import AnalogyResult, analogies, answer
from fastvec.evaluate._comparison import holds_vectors, score, side_by_side
from fastvec.evaluate._lookup import Lookup
from fastvec.evaluate._sets import NAMED, Pairs, Questions, read_set
from fastvec.evaluate._similarity import SimilarityResult, correlate, similarity

__all__ = ["AnalogyResult", "SimilarityResult", "analogies", "similarity"]
