# cython: language_level=3, boundscheck=False, wraparound=False
"""Parsing and writing the rows of vector files; see vector_rows.h.

`spans` has a row (start, word end, end, line) for each row of the file, and is filled only by this module.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy


cdef extern from "vector_rows.h" nogil:
    const int DECIMAL_MAX_BYTES

    ctypedef struct Span:
        pass

    ctypedef struct Progress:
        int64_t rows
        int64_t bytes
        int64_t lines

    Progress find_text_rows(const uint8_t*, int64_t, Span*, int64_t)
    int64_t parse_text_rows(const uint8_t*, int64_t, Span*, int64_t, float*, int64_t)
    Progress parse_binary_rows(const uint8_t*, int64_t, Span*, int64_t, float*, int64_t)
    int64_t join_words(const uint8_t*, const Span*, int64_t, uint8_t*)
    int64_t format_numbers(const float*, int64_t, uint8_t, uint8_t*)


cdef Span* as_spans(int64_t[:, ::1] spans, Py_ssize_t room) except? NULL:
    if spans.shape[1] != 4 or spans.shape[0] > room:
        raise ValueError("spans must have four columns, and no more rows than the matrix")
    return <Span*>&spans[0, 0]


def find_text(const uint8_t[::1] data, int64_t[:, ::1] spans):
    cdef Span* found = as_spans(spans, spans.shape[0])
    cdef Progress done
    with nogil:
        done = find_text_rows(&data[0], data.shape[0], found, spans.shape[0])
    return done.rows, done.bytes, done.lines


def parse_text(const uint8_t[::1] data, int64_t[:, ::1] spans, float[:, ::1] matrix):
    cdef Span* found = as_spans(spans, matrix.shape[0])
    cdef int64_t good
    with nogil:
        good = parse_text_rows(&data[0], data.shape[0], found, spans.shape[0], &matrix[0, 0], matrix.shape[1])
    return good


def parse_binary(const uint8_t[::1] data, int64_t[:, ::1] spans, float[:, ::1] matrix):
    cdef Span* found = as_spans(spans, matrix.shape[0])
    cdef Progress done
    with nogil:
        done = parse_binary_rows(&data[0], data.shape[0], found, spans.shape[0], &matrix[0, 0], matrix.shape[1])
    return done.rows, done.bytes


def words(const uint8_t[::1] data, int64_t[:, ::1] spans):
    cdef Span* found = as_spans(spans, spans.shape[0])
    cdef Py_ssize_t i, size = 0
    for i in range(spans.shape[0]):
        size += spans[i, 1] - spans[i, 0] + 1
    cdef bytearray joined = bytearray(size)
    join_words(&data[0], found, spans.shape[0], <uint8_t*><char*>joined)
    return bytes(joined)


def format_text(const uint8_t[::1] prefixes, const float[:, ::1] matrix, uint8_t separator):
    cdef Py_ssize_t row, start, stop = 0, size = 0, dim = matrix.shape[1]
    cdef bytearray text = bytearray(prefixes.shape[0] + matrix.shape[0] * (dim * (DECIMAL_MAX_BYTES + 1) + 1))
    cdef uint8_t* out = <uint8_t*><char*>text
    with nogil:
        for row in range(matrix.shape[0]):
            start = stop
            while stop < prefixes.shape[0] and prefixes[stop] != 10:
                stop += 1
            if stop < prefixes.shape[0]:
                memcpy(out + size, &prefixes[start], stop - start)
                size += stop - start
                stop += 1
            size += format_numbers(&matrix[row, 0], dim, separator, out + size)
            out[size] = 10
            size += 1
    return memoryview(text)[:size]
