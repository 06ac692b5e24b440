"""Word vectors: look-up, exact search and embedding of texts."""

from fastvec.vectors._load import load
from fastvec.vectors._vectors import Vectors

__all__ = ["Vectors", "load"]
