"""The quality of vectors: word similarity and analogies, always with coverage."""

from fastvec.evaluate._analogies import AnalogyResult, analogies
from fastvec.evaluate._similarity import SimilarityResult, similarity

__all__ = ["AnalogyResult", "SimilarityResult", "analogies", "similarity"]
