"""Checks of the words and arrays that callers pass."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastvec.errors import OptionError

_HUGE_PAGE_BYTES = 1 << 21
_VALUES_AT_ONCE = 1 << 17  # Half a megabyte of float32, so that later passes over a block hit the cache.


def row_blocks(matrix: NDArray[Any]) -> Iterator[slice]:
    """Slices of rows small enough that a temporary copy of one costs little."""
    step = max(64, _VALUES_AT_ONCE // matrix.shape[1])
    return (slice(start, start + step) for start in range(0, len(matrix), step))


def check_words(name: str, words: object) -> list[str]:
    if isinstance(words, str):
        raise OptionError(f"{name} must be a list of words, not one str; write [{reprlib.repr(words)}]")
    if not isinstance(words, Iterable):
        raise OptionError(f"{name} must be a list of words, not {reprlib.repr(words)}")
    listed = list(words)
    if set(map(type, listed)) <= {str}:
        return listed
    for word in listed:
        if not isinstance(word, str):
            raise OptionError(f"{name} must hold only str, not {reprlib.repr(word)}")
    return list(map(str.__str__, listed))


def check_vocabulary(words: object) -> list[str]:
    if isinstance(words, set | frozenset):
        raise OptionError(f"words must be in the order of the rows, so pass a list, not a {type(words).__name__}")
    listed = check_words("words", words)
    if len(set(listed)) < len(listed):
        word, times = Counter(listed).most_common(1)[0]
        raise OptionError(f"words must be distinct, but {word!r} occurs {times} times")
    return listed


def first_not_finite(matrix: NDArray[Any]) -> int | None:
    for block in row_blocks(matrix):
        finite = np.isfinite(matrix[block])
        if not finite.all():
            return int(block.start + finite.all(axis=1).argmin())
    return None


def _check_numbers(name: str, values: object) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as cause:
        raise OptionError(f"{name} must be a rectangular array of numbers ({cause})") from cause
    if array.dtype.kind not in "fiub":
        raise OptionError(f"{name} must be an array of real numbers, not {reprlib.repr(values)}")
    return array


def check_matrix(matrix: ArrayLike, words: list[str], copy: bool) -> NDArray[np.float32]:
    array = _check_numbers("matrix", matrix)
    if array.ndim != 2 or len(array) != len(words) or array.shape[1] == 0:
        raise OptionError(
            f"matrix must have a row for each of the {len(words):,} words and at least one column, "
            f"but its shape is {array.shape}"
        )
    with np.errstate(over="ignore"):
        array = np.array(array, np.float32, order="C") if copy else np.require(array, np.float32, ["C", "A"])
    if (row := first_not_finite(array)) is not None:
        raise OptionError(f"the vector of {words[row]!r} (row {row}) holds NaN, infinity or a value beyond float32")
    return array


def check_counts(counts: ArrayLike, size: int) -> NDArray[np.int64]:
    array = _check_numbers("counts", counts)
    if array.shape != (size,):
        raise OptionError(f"counts must have an entry for each of the {size:,} words, but its shape is {array.shape}")
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int64)
    if (whole != array).any() or (whole < 0).any():
        raise OptionError("counts must be whole numbers of at least 0")
    return whole


def check_queries(name: str, queries: object, dim: int) -> NDArray[Any]:
    """Finite vectors as `(n, dim)`; a single vector counts as one row."""
    array = _check_numbers(name, queries)
    if array.ndim not in (1, 2) or array.shape[-1] != dim:
        raise OptionError(f"{name} must have {dim} dimensions, as these vectors do, but its shape is {array.shape}")
    array = array.reshape(-1, dim)
    if array.itemsize > 8:  # Search works in float64.
        with np.errstate(over="ignore"):
            array = array.astype(np.float64)
    if (row := first_not_finite(array)) is not None:
        raise OptionError(f"{name} must be finite, but row {row} holds NaN or infinity")
    return array


def aligned_matrix(rows: int, width: int) -> NDArray[np.float32]:
    """A zero matrix that starts on a cache line or, if large, on a huge page (NumPy asks the system for those)."""
    size_bytes = rows * width * 4
    alignment = _HUGE_PAGE_BYTES if size_bytes >= _HUGE_PAGE_BYTES else 64
    raw = np.zeros(size_bytes + alignment, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + size_bytes].view(np.float32).reshape(rows, width)
