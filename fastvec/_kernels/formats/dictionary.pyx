"""The entries of fastText's dictionary: a name that ends in NUL, an int64 count, and 1 for a label or 0 for a word."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

import numpy as np


def parse_entries(const uint8_t[::1] data, Py_ssize_t limit):
    """Up to `limit` whole entries: their names with the NULs, their counts, their kinds, and the bytes they took."""
    cdef Py_ssize_t length, found = 0, used = 0, written = 0, size = data.shape[0]
    cdef const uint8_t* end
    limit = min(limit, size // 10)
    cdef uint8_t[::1] names = np.empty(size, np.uint8), kinds = np.empty(limit, np.uint8)
    cdef int64_t[::1] counts = np.empty(limit, np.int64)
    with nogil:
        while found < limit and size - used >= 10:
            end = <const uint8_t*>memchr(&data[used], 0, size - used - 9)
            if not end:
                break
            length = end + 1 - &data[used]
            memcpy(&names[written], &data[used], length)
            memcpy(&counts[found], end + 1, 8)
            kinds[found] = end[9]
            found, used, written = found + 1, used + length + 9, written + length
    return names.base[:written], counts.base[:found], kinds.base[:found], used
