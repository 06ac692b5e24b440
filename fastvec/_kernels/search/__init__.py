"""Exact top-k search, and the table of a collection's ids."""

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.search.ledger import Ledger
from fastvec._kernels.search.search import MAX_DIM, MAX_DOT, MAX_SKETCH_DIM, PANEL, Codes, Search

# Rows to search: a matrix and how many of its rows count; then, each optional, their ids, a bit for each row that may
# be an answer (in whole panels, lowest bit first), their 8-bit codes, and with those their sketch.
Part = tuple[NDArray[np.float32], int, NDArray[np.int64] | None, NDArray[np.uint8] | None, Codes | None, Codes | None]
