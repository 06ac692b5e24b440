from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def index_places(
    ids: NDArray[np.uint32], start: int, stop: int, places: NDArray[np.uint32], words: int
) -> NDArray[np.int64]: ...

class Tally:
    def __init__(self, words: int) -> None: ...
    def count(
        self,
        rows: NDArray[np.int64],
        ids: NDArray[np.uint32],
        places: NDArray[np.uint32],
        bounds: NDArray[np.int64],
        weights: NDArray[np.uint64],
        left: int,
        right: int,
        out: NDArray[np.void],
        check: Callable[[], object] | None = None,
    ) -> NDArray[np.uint32]: ...
    def add(
        self, entries: NDArray[np.void], part_lengths: NDArray[np.uint32], fixed_point: bool, out: NDArray[np.void]
    ) -> NDArray[np.uint32]: ...
