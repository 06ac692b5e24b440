import numpy as np
from numpy.typing import NDArray

def split_strips(lengths: NDArray[np.uint32], max_rows: int, max_records: int) -> NDArray[np.int64]: ...
def deal(
    entries: NDArray[np.void],
    lengths: NDArray[np.uint32],
    strips: NDArray[np.int64],
    first_slot: int,
    blocks: int,
    block_rows: int,
    unit: float,
    x_max: float,
    alpha: float,
    seed: int,
    out: NDArray[np.uint32],
) -> tuple[NDArray[np.int64], int]: ...
