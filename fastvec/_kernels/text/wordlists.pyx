"""Loops over lists of words, where word i is text[offsets[i]:offsets[i + 1]]."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np


cdef struct Entry:
    int64_t count
    uint64_t prefix  # The first eight bytes, big-endian, which settle most ties.
    int64_t index


cdef inline bint precedes(Entry a, Entry b, const uint8_t* text, const int64_t* offsets) noexcept nogil:
    if a.count != b.count or a.prefix != b.prefix:
        return (a.count > b.count) | (a.count == b.count) & (a.prefix < b.prefix)
    cdef int64_t a_length = offsets[a.index + 1] - offsets[a.index], b_length = offsets[b.index + 1] - offsets[b.index]
    cdef int order = memcmp(text + offsets[a.index], text + offsets[b.index], min(a_length, b_length))
    return order < 0 if order else a_length < b_length


cdef Entry entry_of(int64_t i, const uint8_t* text, const int64_t* offsets, const int64_t* counts) noexcept nogil:
    cdef Entry entry = Entry(counts[i], 0, i)
    cdef int64_t k
    for k in range(min(8, offsets[i + 1] - offsets[i])):
        entry.prefix |= <uint64_t>text[offsets[i] + k] << (56 - 8 * k)
    return entry


def rank_words(const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] counts, int64_t[::1] order):
    """Sort these indices of words in place, by falling count and then by bytes."""
    cdef Py_ssize_t i, left, right, middle, end, width = 1, total = order.shape[0]
    cdef int64_t[:, :, ::1] room = np.empty((2, total + 1, 3), np.int64)
    cdef Entry* source = <Entry*>&room[0, 0, 0]
    cdef Entry* target = <Entry*>&room[1, 0, 0]
    cdef bint from_right
    with nogil:
        for i in range(total):
            source[i] = entry_of(order[i], &text[0], &offsets[0], &counts[0])
        while width < total:
            end = 0
            while end < total:
                left, middle, end = end, min(end + width, total), min(end + 2 * width, total)
                right = middle
                for i in range(left, end):
                    from_right = left == middle or (
                        right < end and precedes(source[right], source[left], &text[0], &offsets[0])
                    )
                    target[i] = source[right if from_right else left]
                    right += from_right
                    left += 1 - from_right
            source, target, width = target, source, 2 * width
        for i in range(total):
            order[i] = source[i].index


def find_parts(
    const uint8_t[::1] text,
    const int64_t[::1] offsets,
    const int64_t[::1] counts,
    const int64_t[::1] bounds,
    Py_ssize_t first,
    uint16_t[::1] parts,
):
    """For the words from `first` on, write how many of `bounds` precede each. Those are 2^k - 1 indices, in order."""
    cdef int64_t[:, ::1] room = np.empty((bounds.shape[0] + 1, 3), np.int64)
    cdef Entry* entries = <Entry*>&room[0, 0]
    cdef Entry word
    cdef Py_ssize_t i, part, step
    with nogil:
        for i in range(bounds.shape[0]):
            entries[i] = entry_of(bounds[i], &text[0], &offsets[0], &counts[0])
        for i in range(parts.shape[0]):
            word, part, step = entry_of(first + i, &text[0], &offsets[0], &counts[0]), 0, (bounds.shape[0] + 1) // 2
            while step:
                part += step * precedes(entries[part + step - 1], word, &text[0], &offsets[0])
                step //= 2
            parts[i] = part


def take_words(const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] chosen):
    """The text and offsets of the chosen words."""
    cdef Py_ssize_t i, total = chosen.shape[0]
    cdef int64_t[::1] places = np.zeros(total + 1, np.int64)
    with nogil:
        for i in range(total):
            places[i + 1] = places[i] + offsets[chosen[i] + 1] - offsets[chosen[i]]
    cdef uint8_t[::1] taken = np.empty(places[total], np.uint8)
    with nogil:
        for i in range(total):
            memcpy(&taken[places[i]], &text[offsets[chosen[i]]], places[i + 1] - places[i])
    return taken.base, places.base


def decode_words(const uint8_t[::1] text, const int64_t[::1] offsets):
    cdef Py_ssize_t i
    return [
        PyUnicode_DecodeUTF8(<const char*>&text[offsets[i]], offsets[i + 1] - offsets[i], NULL)
        for i in range(offsets.shape[0] - 1)
    ]
