"""Loops over lists of words, where word i is text[offsets[i]:offsets[i + 1]]."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

import numpy as np


cdef struct Entry:
    int64_t count
    uint64_t prefix  # The first eight bytes, big-endian, which settle most comparisons.
    const uint8_t* word
    int64_t length
    int64_t index


cdef int compare(const void* first, const void* second) noexcept nogil:
    cdef const Entry* a = <const Entry*>first
    cdef const Entry* b = <const Entry*>second
    if a.count != b.count:
        return -1 if a.count > b.count else 1
    if a.prefix != b.prefix:
        return -1 if a.prefix < b.prefix else 1
    cdef int order = memcmp(a.word, b.word, min(a.length, b.length))
    return order if order else (a.length > b.length) - (a.length < b.length)


def rank_words(const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] counts):
    """The indices of the words by falling count, then by bytes."""
    cdef Py_ssize_t i, k, total = counts.shape[0]
    cdef int64_t[::1] order = np.empty(total, np.int64)
    cdef uint64_t[::1] room = np.empty(total * sizeof(Entry) // 8 + 1, np.uint64)
    cdef Entry* entries = <Entry*>&room[0]
    with nogil:
        for i in range(total):
            entries[i] = Entry(counts[i], 0, &text[offsets[i]], offsets[i + 1] - offsets[i], i)
            for k in range(min(8, entries[i].length)):
                entries[i].prefix |= <uint64_t>entries[i].word[k] << (56 - 8 * k)
        qsort(entries, total, sizeof(Entry), compare)
        for i in range(total):
            order[i] = entries[i].index
    return order.base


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
