import numpy as np
from numpy.typing import NDArray

def parse_entries(
    data: memoryview, limit: int
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.uint8], int]: ...
