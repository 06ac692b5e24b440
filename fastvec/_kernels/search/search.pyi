import numpy as np
from numpy.typing import NDArray

PANEL: int
MAX_DIM: int

class Codes:
    @property
    def rows(self) -> int: ...
    @property
    def error(self) -> float: ...
    def __init__(self, matrix: NDArray[np.float32]) -> None: ...
    def encode(self, start: int, stop: int, threads: int) -> bool: ...

class Search:
    def __init__(
        self,
        matrix: NDArray[np.float32],
        codes: Codes | None,
        queries: NDArray[np.float64],
        k: int,
        threads: int,
        multiply: bool,
    ) -> None: ...
    def scan(self, start: int, stop: int) -> bool: ...
    def finish(self, scores: NDArray[np.float32], ids: NDArray[np.int64]) -> None: ...
