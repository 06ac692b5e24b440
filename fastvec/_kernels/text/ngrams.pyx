"""Character n-grams, hashed exactly as fastText hashes them."""

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t

import numpy as np

cdef uint32_t FNV_OFFSET = 2166136261U, FNV_PRIME = 16777619U


cdef inline bint continues(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef Py_ssize_t hash_word(
    const uint8_t* word, Py_ssize_t size, int64_t min_n, int64_t max_n, int64_t buckets, int64_t* out
) noexcept nogil:
    """Count the n-grams of "<word>", and write their buckets unless `out` is null."""
    cdef Py_ssize_t start, end, n, count = 0
    cdef uint32_t state
    for start in range(size):
        if continues(word[start]):
            continue
        state, end, n = FNV_OFFSET, start, 0
        while end < size and n < max_n:
            state = (state ^ <uint32_t><int8_t>word[end]) * FNV_PRIME  # fastText sign-extends each byte.
            end += 1
            if end < size and continues(word[end]):
                continue
            n += 1
            if n >= min_n and not (n == 1 and (start == 0 or end == size)):  # A bracket alone is no n-gram.
                if out:
                    out[count] = state % buckets
                count += 1
    return count


def hash_ngrams(const uint8_t[::1] text, const int64_t[::1] bounds, int64_t min_n, int64_t max_n, int64_t buckets):
    """The offsets and buckets of the n-grams of each bracketed word `text[bounds[i]:bounds[i + 1]]`."""
    cdef Py_ssize_t i, count = bounds.shape[0] - 1
    offsets = np.zeros(count + 1, np.int64)
    cdef int64_t[::1] starts = offsets
    with nogil:
        for i in range(count):
            starts[i + 1] = starts[i] + hash_word(&text[bounds[i]], bounds[i + 1] - bounds[i], min_n, max_n, 1, NULL)
    ids = np.empty(starts[count], np.int64)
    cdef int64_t[::1] out = ids
    with nogil:
        for i in range(count):
            hash_word(&text[bounds[i]], bounds[i + 1] - bounds[i], min_n, max_n, buckets, &out[starts[i]])
    return offsets, ids
