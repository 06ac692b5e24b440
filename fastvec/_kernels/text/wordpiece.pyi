from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text.textrows import RowReader

MAX_VOCABULARY_BYTES: int

class WordPieceReader(RowReader):
    def use_pieces(
        self,
        packed: bytes,
        items: NDArray[np.int32],
        prefix: bytes,
        unknown: int,
        longest_word: int,
        lowers: bool,
        added: Iterable[bytes],
    ) -> None: ...

def round_to_half(values: NDArray[np.float32]) -> None: ...
