"""The Word Embedding Association Test (Caliskan, Bryson and Narayanan 2017)."""

import math
from dataclasses import dataclass

import numpy as np

from fastvec._checks import check_int
from fastvec._io import format_table
from fastvec.bias._lookup import Lookup, Words
from fastvec.vectors import NEGLIGIBLE, Floats, Ids, Vectors, unit_rows

PERMUTATIONS = 100_000
_MAX_SUBSET_SUMS = 1 << 20  # For each half of the targets: enough for 20 words against 20.
_TIE = 1e-12  # Sums of the same values in another order differ by less.


@dataclass(frozen=True, kw_only=True)
class WeatResult:
    """`p_value` is one-sided, over `splits` splits of the targets: all of them if `exact`, otherwise a sample."""

    effect_size: float
    p_value: float
    exact: bool
    splits: int
    missing: list[str]

    def __str__(self) -> str:
        how = f"{'all' if self.exact else 'a sample of'} {self.splits:,} splits"
        return format_table([("effect size", f"{self.effect_size:.2f}"), (f"p, {how}", f"{self.p_value:.2g}")])


def _subset_sums(values: Floats, largest: int) -> list[Floats]:
    """For each size up to `largest`, the sums of all subsets of that size."""
    sums: list[Floats] = [np.zeros(0 if size else 1) for size in range(largest + 1)]
    for value in values:
        sums[1:] = [np.concatenate([sums[size], sums[size - 1] + value]) for size in range(1, largest + 1)]
    return sums


def _count_all(scores: Floats, size: int, bar: float) -> int:
    """How many subsets of this size reach `bar`. Meeting in the middle takes 2^(n/2) sums, not 2^n."""
    lefts, rights = (_subset_sums(half, size) for half in np.array_split(scores, 2))
    return sum(
        int((len(right) - np.searchsorted(np.sort(right), bar - np.sort(left))).sum())
        for left, right in zip(lefts, reversed(rights), strict=True)
    )


def _count_sampled(scores: Floats, size: int, bar: float, permutations: int, seed: int) -> int:
    random = np.random.default_rng(seed)
    step = max(1, (1 << 20) // len(scores))
    batches = (np.tile(scores, (min(step, permutations - done), 1)) for done in range(0, permutations, step))
    return sum(int((random.permuted(batch, axis=1)[:, :size].sum(axis=1) >= bar).sum()) for batch in batches)


def measure_weat(
    matrix: Floats, sets: list[Ids], missing: list[str], permutations: int = PERMUTATIONS, seed: int = 0
) -> WeatResult:
    x, y, a, b = (unit_rows(matrix[ids]) for ids in sets)
    # s(w) = mean cos(w, a) - mean cos(w, b)
    scores = np.vstack([x, y]) @ (a.mean(axis=0) - b.mean(axis=0))
    spread = scores.std(ddof=1)
    if spread < NEGLIGIBLE:  # As after hard debiasing: what is left is rounding, and dividing would magnify it.
        scores[:], spread = 0, 1
    effect_size = float((scores[: len(x)].mean() - scores[len(x) :].mean()) / spread)

    # A split's statistic rises with its sum over x, and falls with its sum over y: count by the smaller set.
    size = min(len(x), len(y))
    scores = scores if len(x) == size else -scores[::-1]
    bar = float(scores[:size].sum()) - _TIE
    exact = size <= 20 and sum(math.comb((len(scores) + 1) // 2, k) for k in range(size + 1)) <= _MAX_SUBSET_SUMS
    if exact:
        extreme, splits = _count_all(scores, size, bar), math.comb(len(scores), size)
    else:
        extreme, splits = 1 + _count_sampled(scores, size, bar, permutations, seed), 1 + permutations
    return WeatResult(effect_size=effect_size, p_value=extreme / splits, exact=exact, splits=splits, missing=missing)


def weat(
    vectors: Vectors, x: Words, y: Words, a: Words, b: Words, *, permutations: int = PERMUTATIONS, seed: int = 0
) -> WeatResult:
    """Test whether the targets `x` lie nearer to the attributes `a`, and `y` to `b`, than a random split would.

    The p-value is exact for up to 40 targets in all; beyond that it comes from `permutations` random splits.
    """
    permutations, seed = check_int("permutations", permutations, 1, 10**8), check_int("seed", seed, 0)
    with Lookup(vectors) as lookup:
        sets = [lookup.words(name, words) for name, words in zip("xyab", (x, y, a, b), strict=True)]
    return measure_weat(vectors.matrix, sets, list(lookup.missing), permutations, seed)
