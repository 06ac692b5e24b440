"""Weights that threads prepare are the same as one thread's."""

import numpy as np
import pytest

from fastvec.models._base import random_rows, unpadded


@pytest.mark.parametrize("threads", [1, 7])
@pytest.mark.parametrize("skipped", [0, 5])
def test_random_rows_are_one_stream(threads, skipped):
    rows = np.zeros((9001, 16), np.float32)
    random_rows(rows[:, :3], 4, 0.5, threads, skipped)
    stream = np.random.default_rng(4).random(skipped + 9001 * 3, np.float32)[skipped:]
    assert np.array_equal(rows[:, :3].ravel(), (stream - 0.5) / 2)
    assert not rows[:, 3:].any()


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("dim", [1, 9, 15, 16])
def test_unpadded_keeps_every_row(dim, in_place):
    matrix = np.arange(60_001 * 16, dtype=np.float32).reshape(-1, 16)
    expected = matrix[:, :dim].copy()
    result = unpadded(matrix, dim, in_place, 16)
    assert np.array_equal(result, expected)
    assert result.flags.c_contiguous
    assert np.shares_memory(result, matrix) == in_place
