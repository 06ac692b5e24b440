# The k best (score, id) pairs, as a min-heap. An entry has the score's bits in an order-keeping form, and the id's
# complement. So a greater entry is a better one, ties go to the lower id, and zeros mark a free place.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

cdef struct Entry:
    uint64_t level, complement


cdef inline uint64_t level_of(float score) noexcept nogil:
    cdef uint32_t bits = 0
    if score != 0:  # -0 ties with 0.
        memcpy(&bits, &score, 4)
    bits = ~bits if bits >> 31 else bits | 0x80000000U
    return bits


cdef inline float score_of(Entry entry) noexcept nogil:
    cdef uint32_t bits = entry.level
    cdef float score = -INFINITY
    if bits:
        bits = bits & 0x7FFFFFFFU if bits >> 31 else ~bits
        memcpy(&score, &bits, 4)
    return score


cdef inline bint better(Entry a, Entry b) noexcept nogil:
    return a.level + (a.complement > b.complement) > b.level


cdef inline void replace_worst(Entry* heap, Py_ssize_t k, Entry entry) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < k:
        child += child + 1 < k and better(heap[child], heap[child + 1])
        if not better(entry, heap[child]):
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = entry
