from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def train(
    rows: NDArray[np.float32], biases: NDArray[np.float32], records: NDArray[np.uint32], dim: int, rate: float
) -> float: ...

class Schedule:
    threads: int
    def __init__(
        self,
        rows: NDArray[np.float32],
        biases: NDArray[np.float32],
        dim: int,
        rate: float,
        backend: Callable[..., float] | None,
        tiles: Any,
        own: range,
        start: int,
        threads: int,
        loss_step: float,
    ) -> None: ...
    def allow(self, diagonals: int) -> int: ...
    def arrive(self) -> None: ...
    def close(self) -> None: ...
    def serve(self, worker: int) -> None: ...
    def reach(self, blocks: int, diagonals: int) -> bool: ...
    def collect(self) -> tuple[int, float]: ...
