"""Loops over streams of provisional ids, in which 0 is a line end."""

from libc.stdint cimport int64_t, uint32_t, uint64_t

import numpy as np


cdef extern from "wordkeys.h" nogil:
    uint64_t mix "wk_mix"(uint64_t x)


cdef uint32_t MISSING = 0xFFFFFFFFu
cdef uint32_t LINE_END = 0xFFFFFFFFu


def fill_and_count(uint32_t[::1] ids, const uint32_t[::1] inserted, int64_t[::1] counts):
    """Put the inserted ids in the places of the missing ones, and count every id."""
    cdef Py_ssize_t i, used = 0
    with nogil:
        for i in range(ids.shape[0]):
            if ids[i] == MISSING:
                ids[i] = inserted[used]
                used += 1
            counts[ids[i]] += 1


def add_counts(const uint32_t[::1] ids, const int64_t[::1] amounts, int64_t[::1] counts):
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            counts[ids[i]] += amounts[i]


def renumber(uint32_t[::1] ids, const uint32_t[::1] final_ids, bint in_line):
    """Rewrite ids as final ones in place, without missing words and empty lines. Returns how many are left.

    `in_line` tells whether a word has been kept since the last line end.
    """
    cdef Py_ssize_t i, kept = 0, line_start = -1 if in_line else 0
    cdef uint32_t word
    with nogil:
        for i in range(ids.shape[0]):
            if ids[i]:
                word = final_ids[ids[i]]
                ids[kept] = word
                kept += word != MISSING
            elif kept != line_start:
                ids[kept] = LINE_END
                kept += 1
                line_start = kept
    return kept


def pair_keys(const uint32_t[::1] ids, const uint64_t[::1] names, uint64_t previous):
    """A key for each pair of neighbours in a line; `previous` is the name of the token before the first.

    The name of a line end is 0, of a frequent word a number below 2^31, of any other a hash with the top
    bit set. Two frequent words give first * 2^32 + second; other pairs a hash with the top bit set.
    """
    cdef uint64_t[::1] keys = np.empty(ids.shape[0], np.uint64)
    cdef Py_ssize_t i, total = 0
    cdef uint64_t name
    with nogil:
        for i in range(ids.shape[0]):
            name = names[ids[i]]
            keys[total] = mix(mix(previous) + name) | 1ULL << 63 if (previous | name) >> 63 else previous << 32 | name
            total += (previous != 0) & (name != 0)
            previous = name
    return keys.base[:total]


def join_pairs(
    const uint32_t[::1] ids,
    const uint32_t[::1] members,
    const int64_t[::1] rows,
    const uint32_t[::1] seconds,
    uint32_t pending,
    int64_t[::1] counts,
):
    """Join phrases from left to right, and count the ids that result. Returns those and the new `pending`.

    `members[id]` is the word's number among the words of all phrases, or missing. The phrases that begin
    with member m are rows[m] to rows[m + 1], sorted by `seconds`. After the given ids come ids for the
    members, then for the phrases. `pending` is a member that still waits for the token after it, or missing.
    """
    cdef uint32_t[::1] out = np.empty(ids.shape[0] + 1, np.uint32)
    cdef Py_ssize_t i, total = 0, first_member = members.shape[0], first_phrase = first_member + rows.shape[0] - 1
    cdef int64_t low, span, half
    cdef uint32_t member
    with nogil:
        for i in range(ids.shape[0]):
            member = members[ids[i]]
            if pending != MISSING:
                low = rows[pending]
                span = rows[pending + 1] - low
                while span > 1:
                    half = span >> 1
                    low += half if seconds[low + half] <= member else 0
                    span -= half
                if seconds[low] == member:
                    out[total] = first_phrase + low
                    total += 1
                    pending = MISSING
                    continue
                out[total] = first_member + pending
                total += 1
            if member != MISSING and rows[member] != rows[member + 1]:
                pending = member
            else:
                out[total] = ids[i]
                total += 1
                pending = MISSING
        for i in range(total):
            counts[out[i]] += 1
    return out.base[:total], pending
