import numpy as np
from numpy.typing import NDArray

def project(scores: NDArray[np.float32], inputs: NDArray[np.float32], outputs: NDArray[np.float32]) -> None: ...
