import numpy as np
from numpy.typing import NDArray

def hash_ngrams(
    text: bytes, bounds: NDArray[np.int64], min_n: int, max_n: int, buckets: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
