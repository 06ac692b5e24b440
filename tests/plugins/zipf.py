from collections import Counter
from fractions import Fraction

import numpy as np
import pytest


@pytest.fixture(scope="session")
def zipf_lines():
    """Lines of 1 to 40 words, with the skewed frequencies of real text."""

    def generate(count, words=300, seed=0):
        random = np.random.default_rng(seed)
        ids = (words ** random.random(40 * count)).astype(int).reshape(count, 40)
        return [[f"w{word}" for word in line[: random.integers(1, 41)]] for line in ids.tolist()]

    return generate


@pytest.fixture(scope="session")
def plain_counts():
    """{(centre, neighbour): count}, summed exactly and then rounded once."""

    def count(lines, left, right, weighting="distance", min_count=1):
        frequency, seen, counts = Counter(word for line in lines for word in line), Counter(), Counter()
        for line in lines:
            kept = [word for word in line if frequency[word] >= min_count]
            for i, centre in enumerate(kept):
                for j in range(max(i - left, 0), min(i + right + 1, len(kept))):
                    if j != i:
                        seen[centre, kept[j], abs(i - j) if weighting == "distance" else 1] += 1
        for (centre, neighbour, divisor), times in seen.items():
            counts[centre, neighbour] += Fraction(times, divisor)
        return {pair: float(value) for pair, value in counts.items()}

    return count


@pytest.fixture(scope="session")
def as_dict():
    def convert(counts):
        cells, words = counts.to_scipy().tocoo(), counts.words
        assert cells.nnz == len(counts)
        return {(words[i], words[j]): x for i, j, x in zip(cells.row, cells.col, cells.data, strict=True)}

    return convert
