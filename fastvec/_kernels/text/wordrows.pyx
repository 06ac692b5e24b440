"""A fixed vocabulary as a hash table that threads share.

A word's hash ignores ASCII case, so one probe meets all its cases, in the order of their rows. A slot holds the row
plus one, with bits of the hash above that. At 4 bytes a slot, it is built far sooner than a dict.
"""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memset

import numpy as np

cdef extern from "wordkeys.h" nogil:
    uint64_t WK_HIGHS
    uint64_t wk_load(const uint8_t* bytes)
    uint64_t wk_between(uint64_t bytes, unsigned low, unsigned high)
    void wk_prefetch(const void* address)

cdef enum:
    AHEAD = 16


cdef inline uint64_t eight(const uint8_t* word, size_t start, size_t length) noexcept nogil:
    """The bytes from `start` on, with zeros for those beyond the end."""
    cdef uint64_t value = wk_load(word + start)
    return value if length - start >= 8 else value & ((<uint64_t>1 << 8 * (length - start)) - 1)


cdef inline uint64_t lowered(uint64_t value) noexcept nogil:
    return value | wk_between(value, 65, 90) >> 2


cdef inline uint64_t caseless_hash(const uint8_t* word, size_t length) noexcept nogil:
    cdef uint64_t state = length * 0x9E3779B97F4A7C15ULL
    cdef size_t start = 0
    while start < length:
        state = (state ^ lowered(eight(word, start, length))) * 0xBF58476D1CE4E5B9ULL
        state ^= state >> 32
        start += 8
    state *= 0x94D049BB133111EBULL
    return state ^ state >> 32


def pack_words(words):
    """Each word in UTF-8 and the byte 0xFF, then 8 zeros. Lone surrogates pass."""
    cdef fv_chars chars
    cdef Py_ssize_t size = 8
    cdef tuple held = tuple(words)
    for word in held:
        if not isinstance(word, str):
            raise TypeError(word)
        fv_chars_of(word, &chars)
        size += fv_most_bytes(&chars) + 1
    packed = PyBytes_FromStringAndSize(NULL, size)
    cdef uint8_t* start = <uint8_t*>PyBytes_AS_STRING(packed)
    cdef uint8_t* out = start
    for word in held:
        fv_chars_of(word, &chars)
        out = fv_put_utf8(out, &chars)
        out[0] = 0xFF
        out += 1
    memset(out, 0, 8)
    return packed[: out + 8 - start]


@cython.final
cdef class WordRows:
    """From words as `pack_words` gives them. `beyond_ascii` lists the rows of those that are not plain ASCII."""

    def __init__(self, bytes packed not None, Py_ssize_t size):
        if not 0 <= size < 2**31 - 1 or not packed.endswith(bytes(8)):
            raise ValueError("the words are too many, or not padded")
        cdef Py_ssize_t row, length, total = len(packed) - 8
        cdef const uint8_t* text = packed
        cdef const uint8_t* end
        cdef uint64_t hashes[AHEAD]
        cdef uint64_t high
        cdef size_t place
        cdef int64_t[::1] starts = np.zeros(size + 1, np.int64)
        cdef uint32_t[::1] slots = np.zeros(1 << int(size * 3 // 2 + 1).bit_length(), np.uint32)
        self.arrays, self.beyond_ascii, self.size = (packed, starts, slots), [], size
        self.text, self.starts, self.slots, self.mask = text, &starts[0], &slots[0], slots.shape[0] - 1
        self.row_bits = (1 << int(size).bit_length()) - 1
        for row in range(size + AHEAD):
            if row >= AHEAD:
                place = hashes[row % AHEAD] & self.mask
                while slots[place]:
                    place = (place + 1) & self.mask
                slots[place] = (hashes[row % AHEAD] >> 32) & ~self.row_bits | (row - AHEAD + 1)
            if row < size:
                end = <const uint8_t*>memchr(text + starts[row], 0xFF, total - starts[row])
                if not end:
                    raise ValueError("there are fewer words than were announced")
                starts[row + 1] = end - text + 1
                length, high = starts[row + 1] - 1 - starts[row], 0
                hashes[row % AHEAD] = caseless_hash(text + starts[row], length)
                wk_prefetch(&slots[hashes[row % AHEAD] & self.mask])
                for place in range(0, <size_t>length, 8):
                    high |= eight(text + starts[row], place, length)
                if high & WK_HIGHS:
                    self.beyond_ascii.append(row)

    cdef void prefetch(self, const uint8_t* word, size_t length) noexcept nogil:
        wk_prefetch(&self.slots[caseless_hash(word, length) & self.mask])

    cdef int32_t look_up(self, const uint8_t* word, size_t length, bint any_case) noexcept nogil:
        cdef uint64_t state = caseless_hash(word, length), asked, stored, exact, lower, caseless
        cdef uint32_t tag = (state >> 32) & ~self.row_bits, slot
        cdef size_t start, place = state & self.mask
        cdef int32_t row, best = -1
        while self.slots[place]:
            slot, place = self.slots[place], (place + 1) & self.mask
            row = (slot & self.row_bits) - 1
            if slot & ~self.row_bits != tag or <size_t>(self.starts[row + 1] - self.starts[row] - 1) != length:
                continue
            exact = lower = caseless = 0  # The bits that differ, in each sense.
            for start in range(0, length, 8):
                asked, stored = eight(word, start, length), eight(self.text + self.starts[row], start, length)
                exact |= asked ^ stored
                lower |= lowered(asked) ^ stored
                caseless |= lowered(asked) ^ lowered(stored)
            if not exact:
                return row
            if any_case and (not lower or (not caseless and best < 0)):
                best = row
        return best

    def find(self, str word not None, bint any_case=False):
        cdef fv_chars chars
        cdef uint8_t[256] small
        cdef uint8_t* start = small
        fv_chars_of(word, &chars)
        if fv_most_bytes(&chars) + 8 > 256:
            large = bytearray(fv_most_bytes(&chars) + 8)
            start = large
        cdef uint8_t* end = fv_put_utf8(start, &chars)
        memset(end, 0, 8)
        return self.look_up(start, end - start, any_case)
