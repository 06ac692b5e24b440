from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastvec._kernels.text.textrows import RowReader

MAX_VOCABULARY_BYTES: int
MAX_WORD_CHARACTERS: int

def character_entry(parts: list[tuple[int, str]]) -> int: ...

class WordPieceReader(RowReader):
    def use_pieces(
        self,
        packed: bytes,
        items: NDArray[np.int32],
        prefix: bytes,
        unknown: int,
        longest_word: int,
        characters: NDArray[np.uint64],
        added: Iterable[bytes],
    ) -> None: ...

def round_to_half(values: NDArray[np.float32]) -> None: ...
