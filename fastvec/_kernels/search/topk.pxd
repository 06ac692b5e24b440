# The k best (score, row) pairs, as a min-heap of integers: the score's bits in an order-keeping form, above the
# row's complement. So a greater entry is a better one, ties go to the lower row, and 0 marks a free place.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t entry_of(float score, Py_ssize_t row) noexcept nogil:
    cdef uint32_t bits = 0
    if score != 0:  # -0 ties with 0.
        memcpy(&bits, &score, 4)
    bits = ~bits if bits >> 31 else bits | 0x80000000U
    return <uint64_t>bits << 32 | <uint32_t>~row


cdef inline float score_of(uint64_t entry) noexcept nogil:
    cdef uint32_t bits = entry >> 32
    cdef float score = -INFINITY
    if entry:
        bits = bits & 0x7FFFFFFFU if bits >> 31 else ~bits
        memcpy(&score, &bits, 4)
    return score


cdef inline int64_t row_of(uint64_t entry) noexcept nogil:
    return <uint32_t>~entry


cdef inline void replace_worst(uint64_t* heap, Py_ssize_t k, uint64_t entry) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < k:
        child += child + 1 < k and heap[child + 1] < heap[child]
        if heap[child] >= entry:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = entry
