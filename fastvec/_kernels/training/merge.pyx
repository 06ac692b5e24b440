"""Merges copies of a matrix row by row; merge.h gives the rule. All matrices have the same width."""

import numpy as np

from fastvec._kernels.isa cimport selected

cdef extern from "merge.h" nogil:
    ctypedef struct merge_kernels:
        void (*collect)(float*, const float*, float**, int, size_t, int) noexcept nogil
        void (*apply)(const float*, float*, float**, int, size_t, int) noexcept nogil
    const merge_kernels* merge_for(int isa)

cdef enum:
    MAX_COPIES = 64


def merge_rows(float[:, ::1] base, list copies, Py_ssize_t start, Py_ssize_t stop):
    """Merge rows [start, stop) of copies in this process."""
    cdef const merge_kernels* kernels = merge_for(selected())
    cdef int count = len(copies), width = base.shape[1]
    cdef float[::1] change = np.empty(width + 1, np.float32)
    cdef float[:, ::1] copy
    cdef float* pointers[MAX_COPIES]
    cdef Py_ssize_t row
    if count > MAX_COPIES:
        raise ValueError("too many copies")
    for row, copy in enumerate(copies):
        pointers[row] = &copy[0, 0]
    with nogil:
        for row in range(start, stop):
            kernels.collect(&change[0], &base[0, 0], pointers, count, row * width, width)
            kernels.apply(&change[0], &base[0, 0], pointers, count, row * width, width)


def collect_changes(float[:, ::1] changes, float[:, ::1] base, float[:, ::1] copy):
    """Write what one copy adds to each row of `changes`, which has dim + 1 columns."""
    cdef const merge_kernels* kernels = merge_for(selected())
    cdef float* pointer = &copy[0, 0]
    cdef Py_ssize_t row
    with nogil:
        for row in range(changes.shape[0]):
            kernels.collect(&changes[row, 0], &base[0, 0], &pointer, 1, row * base.shape[1], changes.shape[1] - 1)


def apply_changes(float[:, ::1] changes, float[:, ::1] base, float[:, ::1] copy):
    """Apply the sum of all copies' `changes` to the base and to this copy."""
    cdef const merge_kernels* kernels = merge_for(selected())
    cdef float* pointer = &copy[0, 0]
    cdef Py_ssize_t row
    with nogil:
        for row in range(changes.shape[0]):
            kernels.apply(&changes[row, 0], &base[0, 0], &pointer, 1, row * base.shape[1], changes.shape[1] - 1)
