import numpy as np
from numpy.typing import NDArray

def randomize_rows(
    rows: NDArray[np.float32], biases: NDArray[np.float32], dim: int, generator: np.random.PCG64, skip_one: bool
) -> None: ...
def cycle_path(blocks: int, block_rows: int) -> NDArray[np.int64]: ...
def swap_along(
    rows: NDArray[np.float32], path: NDArray[np.int64], sources: NDArray[np.int64], places: NDArray[np.int64]
) -> None: ...
