from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.search import Part

PANEL: int
MAX_DIM: int
MAX_SKETCH_DIM: int
MAX_DOT: float

class Codes:
    @property
    def rows(self) -> int: ...
    def __init__(
        self,
        matrix: NDArray[np.float32],
        dot: bool,
        allocate: Callable[[int], NDArray[np.uint8]],
        frame: NDArray[np.float32] | None = None,
    ) -> None: ...
    def encode(self, start: int, stop: int, threads: int) -> bool: ...

class Search:
    def __init__(
        self, parts: list[Part], queries: NDArray[np.float64], k: int, threads: int, multiply: bool, dot: bool
    ) -> None: ...
    def scan(self, start: int, stop: int) -> bool: ...
    def finish(self, scores: NDArray[np.float32], ids: NDArray[np.int64]) -> bool: ...
