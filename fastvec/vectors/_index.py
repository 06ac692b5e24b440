"""Exact top-k cosine search."""

import numpy as np

from fastvec.vectors._compose import lengths


class Index:
    def __init__(self, matrix):
        self._matrix = matrix

    def prepare(self):
        pass

    def search(self, queries, k, rows, threads=None, backend="native", multiply=False):
        rows = np.arange(rows) if isinstance(rows, int) else rows
        matrix, queries = self._matrix[rows].astype(np.float64), queries.astype(np.float64)
        scores = (queries / lengths(queries)) @ (matrix / lengths(matrix)).T
        if multiply:
            b, c, a = (1 + scores) / 2
            scores = (b * c / (a + 1e-6))[None]
        order = np.argsort(-scores.astype(np.float32), axis=1, kind="stable")[:, :k]
        return np.take_along_axis(scores, order, 1).astype(np.float32), rows[order]
