"""Word vectors: look-up, exact search and embedding of texts."""

from fastvec.vectors._compose import compose
from fastvec.vectors._index import Index
from fastvec.vectors._load import load
from fastvec.vectors._rows import NEGLIGIBLE, Floats, Ids, as_basis, as_direction, coordinates, lengths, unit_rows
from fastvec.vectors._vectors import Vectors, check_vectors

__all__ = ["Index", "Vectors", "load"]
