"""Counts pairs of words a row at a time.

Knowing where each word occurs, one row of the matrix is the sum of the windows round those places. It is summed
in a dense array that stays in cache, so no pair is ever hashed or sorted (Gustavson 1978).
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint32_t, uint64_t

cdef extern from "isa.h" nogil:
    void fv_prefetch(const void* address)

cdef extern from * nogil:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define lowest_bit(bits) __builtin_ctzll(bits)
    #else
    #include <intrin.h>
    static int lowest_bit(unsigned __int64 bits) { unsigned long at; _BitScanForward64(&at, bits); return (int)at; }
    #endif
    #define LINE_END 0xFFFFFFFFu
    """
    int lowest_bit(uint64_t bits)
    const uint32_t LINE_END

cdef enum:
    PLACES_AHEAD = 8
    STEPS_UNBROKEN = 1 << 22  # Some milliseconds, after which a long loop looks for Ctrl-C.


def index_places(const uint32_t[::1] ids, Py_ssize_t start, Py_ssize_t stop, uint32_t[::1] places, Py_ssize_t words):
    """Group the positions [start, stop) by word: word w is at `places[bounds[w]:bounds[w + 1]]`. Returns `bounds`."""
    result = np.zeros(words + 2, np.int64)
    cdef int64_t[::1] bounds = result
    cdef Py_ssize_t i, first
    cdef uint32_t word
    for first in range(start, stop, STEPS_UNBROKEN):
        PyErr_CheckSignals()
        with nogil:
            for i in range(first, min(first + STEPS_UNBROKEN, stop)):
                if ids[i] != LINE_END:
                    bounds[ids[i] + 2] += 1
    np.cumsum(result, out=result)
    for first in range(start, stop, STEPS_UNBROKEN):
        PyErr_CheckSignals()
        with nogil:
            for i in range(first, min(first + STEPS_UNBROKEN, stop)):
                word = ids[i]
                if word != LINE_END:
                    places[bounds[word + 1]] = <uint32_t>i
                    bounds[word + 1] += 1
    return result[:words + 1]


cdef class Tally:
    """One thread's sums for the row in hand. Its methods write rows to `out`, one after another, with rising
    columns, and return the rows' lengths."""

    cdef uint64_t[::1] sums
    cdef uint32_t[::1] touched  # The columns whose sum is not 0.
    cdef uint64_t[::1] marks, groups  # A bit for each column, and a bit for each 64 of those.

    def __init__(self, Py_ssize_t words):
        self.sums = np.zeros(words, np.uint64)
        self.touched = np.empty(words + 1, np.uint32)
        self.marks = np.zeros(words // 64 + 1, np.uint64)
        self.groups = np.zeros(words // 4096 + 1, np.uint64)

    def count(
        self,
        const int64_t[::1] rows,
        const uint32_t[::1] ids,
        const uint32_t[::1] places,
        const int64_t[::1] bounds,
        const uint64_t[::1] weights,
        int left,
        int right,
        Entry[::1] out,
        check=None,
    ):
        """Sum the windows of `rows`. A word at distance d adds `weights[d]`; `ids` starts and ends with LINE_END.

        One row can take seconds, so `check()` is called now and then. If it raises, this tally is spoilt.
        """
        result = np.empty(rows.shape[0], np.uint32)
        cdef uint32_t[::1] lengths = result
        cdef uint64_t* sums = &self.sums[0]
        cdef uint32_t* touched = &self.touched[0]
        cdef const uint32_t* centre
        cdef Py_ssize_t r, i, found, steps = 0, written = 0, last = bounds[bounds.shape[0] - 1] - 1
        with nogil:
            for r in range(rows.shape[0]):
                found = 0
                for i in range(bounds[rows[r]], bounds[rows[r] + 1]):
                    centre = &ids[places[min(i + PLACES_AHEAD, last)]]
                    fv_prefetch(centre - left)
                    fv_prefetch(centre)
                    fv_prefetch(centre + right)
                    centre = &ids[places[i]]
                    found = add_side(centre, -1, left, &weights[0], sums, touched, found)
                    found = add_side(centre, 1, right, &weights[0], sums, touched, found)
                    steps += left + right
                    if steps > STEPS_UNBROKEN:
                        steps = 0
                        with gil:
                            if check is not None:
                                check()
                self.drain(found, &out[written])
                lengths[r] = <uint32_t>found
                written += found
        return result

    def add(self, const Entry[::1] entries, const uint32_t[:, ::1] part_lengths, bint fixed_point, Entry[::1] out):
        """Add up several parts of the same rows. `entries` holds every row of the first part, then of the second."""
        result = np.empty(part_lengths.shape[1], np.uint32)
        totals = np.sum(part_lengths, axis=1, dtype=np.int64)
        cdef int64_t[::1] cursors = np.cumsum(totals) - totals
        cdef uint32_t[::1] lengths = result
        cdef uint64_t* sums = &self.sums[0]
        cdef uint32_t* touched = &self.touched[0]
        cdef Amount total, addend
        cdef uint32_t column
        cdef Py_ssize_t r, part, i, found, written = 0
        with nogil:
            for r in range(part_lengths.shape[1]):
                found = 0
                for part in range(part_lengths.shape[0]):
                    for i in range(cursors[part], cursors[part] + part_lengths[part, r]):
                        column = entries[i].column
                        total.fixed, addend.fixed = sums[column], entries[i].amount
                        touched[found] = column
                        found += total.fixed == 0
                        if fixed_point:
                            total.fixed += addend.fixed
                        else:
                            total.real += addend.real
                        sums[column] = total.fixed
                    cursors[part] += part_lengths[part, r]
                self.drain(found, &out[written])
                lengths[r] = <uint32_t>found
                written += found
        return result

    cdef void drain(self, Py_ssize_t found, Entry* out) noexcept nogil:
        """Move the row to `out`; the bits put its columns in order."""
        cdef uint64_t* sums = &self.sums[0]
        cdef uint64_t* marks = &self.marks[0]
        cdef uint64_t* groups = &self.groups[0]
        cdef uint64_t group_bits, bits, one = 1
        cdef Py_ssize_t i, mark, column
        if found == 0:
            return
        for i in range(found):
            column = self.touched[i]
            marks[column >> 6] |= one << (column & 63)
            groups[column >> 12] |= one << (column >> 6 & 63)
        for i in range(self.groups.shape[0]):
            group_bits, groups[i] = groups[i], 0
            while group_bits:
                mark = i * 64 + lowest_bit(group_bits)
                group_bits &= group_bits - 1
                bits, marks[mark] = marks[mark], 0
                while bits:
                    column = mark * 64 + lowest_bit(bits)
                    bits &= bits - 1
                    out.column, out.amount = <uint32_t>column, sums[column]
                    sums[column] = 0
                    out += 1


cdef inline Py_ssize_t add_side(
    const uint32_t* at, int direction, int reach, const uint64_t* weights, uint64_t* sums, uint32_t* touched,
    Py_ssize_t found,
) noexcept nogil:
    cdef Py_ssize_t distance
    cdef uint32_t column
    cdef uint64_t before
    for distance in range(1, reach + 1):
        column = at[direction * distance]
        if column == LINE_END:
            break
        before = sums[column]
        sums[column] = before + weights[distance]
        touched[found] = column  # Kept only if new, which spares a branch that could not be predicted.
        found += before == 0
    return found
