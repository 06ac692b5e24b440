"""Builds the tables that word2vec samples and predicts with."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t


def alias_table(weights):
    """Walker's table, built as by Vose: draw a row, and take it if 32 random bits are below column 0, else column 1."""
    scaled = weights * (len(weights) / weights.sum())
    table = np.empty((len(weights), 2), np.uint32)
    table[:, 0], table[:, 1] = 0, np.where(weights > 0, np.arange(len(weights)), weights.argmax())
    cdef double[::1] mass = scaled
    cdef uint32_t[:, ::1] rows = table
    # The rows with too little mass, then those with too much. A donor that runs short joins the first kind.
    cdef int64_t[::1] order = np.argsort(scaled >= 1, kind="stable").astype(np.int64)
    cdef Py_ssize_t needy = 0, donor = np.count_nonzero(scaled < 1)
    with nogil:
        while needy < donor < order.shape[0]:
            rows[order[needy], 0] = <uint32_t>(max(mass[order[needy]], 0.0) * 4294967296.0)
            rows[order[needy], 1] = <uint32_t>order[donor]
            mass[order[donor]] -= 1 - mass[order[needy]]
            donor += mass[order[donor]] < 1
            needy += 1
    return table


def huffman_links(const int64_t[::1] counts, bint ties_take_leaf=True):
    """The Huffman tree over n counts in descending order, as 2 * parent + branch for each leaf and each inner node.

    The n - 1 inner nodes are numbered from the root, 0, by falling weight. The root's link is -1.
    """
    cdef Py_ssize_t n = counts.shape[0], leaf = n - 1, inner = n - 2, node, branch
    result = np.full(2 * n - 1, -1, np.int64)
    cdef int64_t[::1] links = result, weights = np.zeros(n, np.int64)
    with nogil:
        for node in range(n - 2, -1, -1):
            for branch in range(2):
                if leaf >= 0 and (inner == node or counts[leaf] < weights[inner] + ties_take_leaf):
                    links[leaf] = 2 * node + branch
                    weights[node] += counts[leaf]
                    leaf -= 1
                else:
                    links[n + inner] = 2 * node + branch
                    weights[node] += weights[inner]
                    inner -= 1
    return result
