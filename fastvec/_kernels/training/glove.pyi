import numpy as np
from numpy.typing import NDArray

def train(
    rows: NDArray[np.float32], biases: NDArray[np.float32], records: NDArray[np.uint32], dim: int, rate: float
) -> float: ...
