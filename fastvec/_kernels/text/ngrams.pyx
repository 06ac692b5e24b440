"""Character n-grams, hashed exactly as fastText hashes them."""

import numpy as np


cdef Py_ssize_t hash_word(
    const uint8_t* word, Py_ssize_t size, int64_t min_n, int64_t max_n, int64_t buckets, int64_t* out
) noexcept nogil:
    """Count the n-grams of "<word>", and write their buckets unless `out` is null."""
    cdef Py_ssize_t i, count = 0
    for i in range(size):
        count += hash_ngrams_at(word, size, i, min_n, max_n, out + count if out else NULL)
    for i in range(count if out else 0):
        out[i] = <uint32_t>out[i] % buckets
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
