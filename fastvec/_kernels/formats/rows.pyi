import numpy as np
from numpy.typing import NDArray

_Data = bytes | bytearray | memoryview

def find_text(data: _Data, spans: NDArray[np.int64]) -> tuple[int, int, int]:
    """Fill `spans` with whole, non-blank lines. Returns the rows, bytes and lines consumed."""

def parse_text(data: _Data, spans: NDArray[np.int64], matrix: NDArray[np.float32]) -> int:
    """Parse those lines into `matrix`. Returns how many come before the first bad one."""

def parse_binary(data: _Data, spans: NDArray[np.int64], matrix: NDArray[np.float32]) -> tuple[int, int]:
    """Fill `spans` and `matrix` with whole word2vec binary rows. Returns the rows and bytes consumed."""

def words(data: _Data, spans: NDArray[np.int64]) -> bytes:
    """The words of parsed rows, each followed by a line feed."""

def format_text(prefixes: _Data, matrix: NDArray[np.float32], separator: int) -> memoryview:
    """A line for each row: its line of `prefixes`, if there is one, then its numbers."""
