"""Merging copies of rows, against plain float64 arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastvec._kernels.training import HotRows, apply_changes, collect_changes, merge_rows
from fastvec.models._base import padded


def merged(base, copies):
    d = np.array(copies, float) - base
    total = d.sum(0)
    return base + total * np.minimum(1, 1.9 * (d**2).sum((0, 2)) / np.maximum((total**2).sum(1), 1e-300))[:, None]


@given(dim=st.integers(1, 70), count=st.integers(1, 8), agreement=st.sampled_from([0, 1, 30]))
def test_merging_damps_changes_that_agree(isa, dim, count, agreement):
    random = np.random.default_rng(dim)
    base, copies = np.zeros((3, padded(dim)), np.float32), np.zeros((count, 3, padded(dim)), np.float32)
    base[:, :dim] = random.normal(size=(3, dim))
    copies[..., :dim] = base[:, :dim] + random.normal(size=(count, 3, dim)) + agreement * random.normal(size=(3, dim))
    expected = merged(base, copies)

    apart, going_on, changes = base.copy(), copies[0].copy(), np.empty((count, 3, dim + 1), np.float32)
    for change, copy in zip(changes, copies, strict=True):
        collect_changes(change, apart, copy)
    going_on[:, 0] += 5  # Learned while the ranks add up their changes.
    apply_changes(changes.sum(0), changes[0], apart, [going_on])
    going_on[:, 0] -= 5
    merge_rows(base, list(copies), 0, 3)
    for result in (apart, going_on, base, *copies):
        np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("threads", [1, 5])
def test_hot_rows_are_filled_and_merged_whole(threads):
    random = np.random.default_rng(0)
    bases = [random.normal(size=(rows, 16)).astype(np.float32) for rows in (700, 3)]
    copies = [[np.zeros_like(base) for base in bases] for _ in range(3)]
    rows = HotRows(bases, copies, 32, 100)
    rows.fill(threads)
    for copy in copies:
        assert all(map(np.array_equal, copy, bases))
        for matrix in copy:
            matrix += random.normal(size=matrix.shape)
    expected = [merged(base, own) for base, *own in zip(bases, *copies, strict=True)]
    rows.merge_all(threads)
    for matrices in (bases, *copies):
        np.testing.assert_allclose(np.vstack(matrices), np.vstack(expected), atol=1e-5)


def test_hotter_rows_are_merged_more_often():
    base, copy, merges = np.zeros((256, 16), np.float32), np.zeros((256, 16), np.float32), np.zeros(256)
    rows = HotRows([base], [[copy]], 32, 64)
    for work in range(8 * 64):
        copy += 1
        rows.merge_due(work, work + 1)
        merges += base[:, 0] == copy[:, 0]
    assert merges.tolist() == [8] * 64 + [4] * 64 + [2] * 128
